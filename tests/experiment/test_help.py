"""--help and --dry-run show the settings that a run really has, and flags are read as they were meant."""

import importlib
import re
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest

from analysis import InputError, load_run
from examples.conflict import Market
from experiment import iterated
from experiment.core.command import given_flags
from experiment.core.settings import build, declared, flatten
from experiment.iterated.lineage import Lineage
from experiment.iterated.planning import plan
from experiment.iterated.resolve import resolve
from experiment.iterated.settings import PARTS, Settings
from experiment.study.pipelines import NAMES, resolver

ROOT = Path(__file__).parents[2]


@pytest.fixture
def output(capsys):
    def run(words, command="iterated"):
        importlib.import_module(f"experiment.{command}").main(words.split())
        return capsys.readouterr().out

    return run


def shown(text):
    """Each setting in a help text, with the value that it is shown with."""
    lines = re.findall(r"^  --([\w-]+).*  \((?:default|given): (.*)\)$", text, re.MULTILINE)
    return {name.replace("-", "_"): value for name, value in lines}


def as_shown(settings, names):
    texts = {
        name: " ".join(map(str, value)) if isinstance(value, list | dict) else str(value)
        for name, value in settings.items()
    }
    return {name: texts[name] or "none" for name in names}


@pytest.mark.parametrize("learner", [None, *PARTS, "recurrent"])
@pytest.mark.parametrize("game", ["iterated", "full_ref", "complex_ref", "signalling"])
def test_every_default_in_the_help_is_the_one_that_a_run_stores(game, learner, output):
    flags = {"scenario": game} | ({"learner": learner} if learner else {})
    defaults = shown(output(" ".join(f"--{name} {value}" for name, value in flags.items()) + " --help"))
    stored = plan(Lineage(resolve(flags)), command="").settings
    assert len(defaults) > 50 and defaults == as_shown(stored, defaults)


def test_the_help_agrees_with_the_config_of_a_finished_run(output, tmp_path):
    words = f"--scenario signalling --generations 1 --first-updates 2 --no-report --out {tmp_path}"
    defaults = shown(output(f"{words} --help"))
    output(words)
    assert defaults == as_shown(load_run(tmp_path).settings, defaults)
    assert (defaults["later_updates"], defaults["worlds"]) == ("500", "512")


@pytest.mark.parametrize(
    ("command", "words", "name", "value"),
    [
        ("grid", "", "frames", "98304"),
        ("grid", "--env MiniGrid-MemoryS7-v0", "memory", "lstm"),
        ("llm", "--model drrn", "discount", "0.6"),
        ("social", "", "frames", "200000"),
        ("text_gym", "", "reward_scale", "0.02"),
    ],
)
def test_a_single_agents_help_has_its_real_defaults(command, words, name, value, output):
    defaults, resolve = shown(output(f"{words} --help", command)), resolver(command)
    settings = flatten(resolve(given_flags("test", resolve.kind, words.split())))
    assert defaults[name] == value and defaults == as_shown(settings, defaults)


@pytest.mark.parametrize(
    ("words", "present", "absent"),
    [
        ("", "landmarks discount speaker", "task repeats memory graph defaults"),
        ("--scenario signalling", "task repeats", "landmarks discount temperature image_model"),
        ("--scenario signalling --feedback gumbel", "temperature losses", "reward belief_loss"),
        ("--learner recurrent --population 2", "memory graph", "speaker islands teacher_rate"),
        ("--scenario tests.toy_envs:Recall", "max_steps", "landmarks task never_seen channel"),
        ("--scenario examples.conflict:Market", "vocabulary message_length", "landmarks max_steps"),
    ],
)
def test_the_help_shows_a_setting_only_with_its_part(words, present, absent, output):
    text = output(f"{words} --help")
    names = list(shown(text))
    assert {*present.split()} <= {*names} and not {*absent.split()} & {*names}
    assert names[:3] == ["scenario", "learner", "feedback"] and "Examples:" in text[:200]


def test_the_help_has_the_rules_that_a_users_game_chose(output):
    game, words = Market(), "--scenario examples.conflict:Market"
    expected = {"vocabulary": game.vocabulary, "message_length": game.length, "task": game.task}
    expected["attributes"] = list(game.kinds.attributes)
    assert as_shown(expected, expected).items() <= shown(output(f"{words} --help")).items()
    assert shown(output(f"{words} --vocabulary 7 --help"))["vocabulary"] == "7"
    text = output(f"{words} --dry-run")
    assert f"# vocabulary: {game.vocabulary}\n" in text and "vocabulary" not in tomllib.loads(text)


@pytest.mark.parametrize(
    ("command", "run", "present", "absent"),
    [
        ("iterated", "parts-format-2", "generations speaker", "islands memory max_steps"),
        ("iterated", "population-format-2", "graph", "teacher_rate max_steps"),
        ("grid", "grid-format-1", "frames", "freeze_formula goal_capacity"),
        ("llm", "llm-format-1", "frames", "replay_size"),
        ("social", "social-format-1", "frames", "wandb_project"),
        ("text_gym", "text-gym-format-1", "frames", "cache_mb"),
    ],
)
def test_a_dry_run_of_a_resume_leaves_out_what_has_no_effect(command, run, present, absent, output):
    names = tomllib.loads(output(f"--resume --out {ROOT / 'tests/fixtures' / run} --dry-run", command)).keys()
    assert {*present.split()} <= names and not {*absent.split()} & names


def test_the_help_spells_a_list_of_meanings_as_one_word(output):
    assert "--never-seen N|LIST|NAME " in output("--help")


def test_the_help_of_a_run_that_cannot_start_claims_no_defaults(output):
    text = output("--scenario maze --help")
    assert not shown(text) and "--temperature" in text and "no scenario 'maze'" in text


@pytest.mark.parametrize(
    ("command", "words", "recipe"),
    [
        (
            "iterated",
            "--scenario signalling --attributes 10 10 10 --population 3",
            "signalling-many-meanings",
        ),
        ("iterated", "--learner gru --speaker-args width=8 --feedback target", "walking-sequences"),
        ("iterated", "--learner recurrent --no-entities", "walking-recurrent"),
        ("iterated", "--preset original --never-seen [[0,1]]", "original"),
        ("grid", "--algorithm a2c", "a2c"),
        ("llm", "--model tiny", "tiny"),
        ("social", "--preset published", "published"),
        ("text_gym", "", "cart-pole"),
    ],
)
def test_a_dry_run_writes_nothing_and_prints_a_file_of_its_settings(command, words, recipe, output, tmp_path):
    words += f" --out {tmp_path / 'run'}"
    text, resolve = output(f"{words} --dry-run", command), resolver(command)
    assert not list(tmp_path.iterdir()) and recipe in re.search("Recipes applied: (.*)", text)[1].split(", ")
    (file := tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    expected = flatten(resolve(given_flags("test", resolve.kind, words.split())))
    assert flatten(resolve({"config": file})) == expected | {"config": str(file)}
    assert tomllib.loads(text).items() <= expected.items()


def test_another_learner_is_not_silently_overruled_by_a_dry_runs_file(output, tmp_path):
    (file := tmp_path / "mine.toml").write_text(output("--dry-run"), encoding="utf-8")
    with pytest.raises(InputError, match=r"--learner has no effect.*mine\.toml sets speaker, listener"):
        output(f"--config {file} --learner gru --dry-run")


def test_a_dry_run_refuses_what_could_not_start():
    with pytest.raises(InputError, match="no learner 'rnn'"):
        iterated.main(["--learner", "rnn", "--dry-run"])


def test_a_recipe_can_be_copied_whole_and_edited(tmp_path):
    recipes = (ROOT / "experiment/iterated/recipes.toml").read_text("utf-8")
    copied = re.search(r"^\[signalling\]\n.*?\n\n", recipes, re.MULTILINE | re.DOTALL)[0]
    (file := tmp_path / "mine.toml").write_text(copied.replace("512", "64"))
    ours, mine = (flatten(resolve({"scenario": "signalling", "config": each})) for each in (None, file))
    assert {name: value for name, value in mine.items() if value != ours[name]} == {
        "worlds": 64,
        "config": str(file),
    }
    file.write_text(f"first-updates = 7\n{copied}")
    assert flatten(resolve({"scenario": "signalling", "config": file}))["first_updates"] == 7
    file.write_text("[many-agents]\nscaled.worlds = { factor = 2, at_most = 9 }")
    with pytest.raises(InputError, match="changes `scaled`"):
        resolve({"population": 4, "config": file})


@pytest.mark.parametrize("command", NAMES)
def test_recipes_hold_valid_settings_and_ship_with_the_package(command):
    resolve = resolver(command)
    for name, recipe in resolve.recipes.items():
        build(resolve.kind, recipe.settings)
        assert name not in declared(resolve.kind)  # or a copy of it would pass for that setting
    shipped = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]["*"]
    (file,) = (ROOT / "experiment" / command).glob("*.toml")
    assert any(fnmatch(file.name, pattern) for pattern in shipped)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "--losses a:b c:d --losses-args weight=0.1",
            {"losses": ["a:b", "c:d"], "losses_args": {"weight": 0.1}},
        ),
        ("--losses=a:b --attributes 5", {"losses": ["a:b"], "attributes": [5]}),
        ("--never-seen 2", {"never_seen": 2}),
        ("--never-seen a:b", {"never_seen": "a:b"}),
        ("--never-seen [[0,1],[2,2]]", {"never_seen": [[0, 1], [2, 2]]}),
        ("--never-seen (0,1) (2,2)", {"never_seen": [[0, 1], [2, 2]]}),
        ("--edges 0 1 1 2", {"edges": [[0, 1], [1, 2]]}),
        ("--out 2024 --wandb-tags 1 b --seed 007", {"out": "2024", "wandb_tags": ["1", "b"], "seed": 7}),
        (
            "--no-report --same_agent --learning-rate 1e-3",
            {"report": False, "same_agent": True, "learning_rate": 1e-3},
        ),
    ],
)
def test_flags_are_read_by_their_settings_types(words, expected):
    assert given_flags("test", Settings, words.split()) == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--generatons 3", "Did you mean --generations"),
        ("--defaults 1", "Unknown setting --defaults"),
        ("--no-worlds", "Unknown setting --no-worlds"),
        ("--worlds", "--worlds needs a value"),
        ("--worlds 3 4", "--worlds cannot be"),
        ("--worlds.a=3", "Cannot read --worlds.a"),
        ("runs/first", "follows no flag"),
        ("--losses-args weight", "NAME=VALUE"),
        ("--losses json.dumps", "module:name"),
        ("--never-seen -1", "--never-seen cannot be -1"),
        ("--never-seen 0 1", "--never-seen cannot be"),
    ],
)
def test_flags_that_cannot_be_read(words, message):
    with pytest.raises(InputError, match=message):
        resolve(given_flags("test", Settings, words.split()))


@pytest.mark.parametrize("rows", [np.array([[0, 1], [2, 0]]), [np.array([0, 1]), (np.int64(2), 0)]])
def test_never_seen_takes_numpy_rows(rows):
    assert resolve({"never_seen": rows}).lineage.never_seen == ((0, 1), (2, 0))


def test_a_new_run_cannot_have_old_defaults(tmp_path):
    (file := tmp_path / "mine.toml").write_text("defaults = 1")
    for flags in {"defaults": 1}, {"config": file}:
        with pytest.raises(InputError, match="Unknown setting 'defaults'"):
            resolve(flags)
