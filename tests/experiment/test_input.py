"""Settings from every source, and what is refused."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from analysis.core.errors import InputError
from experiment import bench, evaluate, iterated, play
from experiment.core.command import given_flags
from experiment.iterated.resolve import resolve
from experiment.iterated.settings import Settings
from scenarios.core.errors import WorldError

ROOT = Path(__file__).parents[2]


def settings_of(*flags):
    return resolve(given_flags("test", Settings, flags))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def test_flags_beat_the_file_which_beats_the_preset(tmp_path):
    file = tmp_path / "s.toml"
    file.write_text(
        "worlds = 7\ngenerations = 5\nfeedback = 'target'\nbelief_loss = false\nattributes = [4, 3]"
    )
    settings = settings_of("--preset", "smoke", "--config", str(file), "--generations=9", "--belief-loss")
    assert (settings.lineage.generations, settings.world.worlds, settings.lineage.first_updates) == (9, 7, 4)
    assert settings.pointing.belief_loss and settings.game.attributes == (4, 3) and settings.game.steps == 25


def test_game_switches_are_plain_flags():
    settings = settings_of("--continuous-actions", "--no-distinct-kinds", "--scenario", "complex_ref")
    assert (settings.game.continuous_actions, settings.game.distinct_kinds, settings.game.agents) == (
        True,
        False,
        4,
    )
    assert settings_of("--hard-distractors").game.hard_distractors


def test_the_published_preset():
    settings = settings_of("--preset", "published")
    assert settings.world.worlds * settings.lineage.later_updates == pytest.approx(2.5e6, rel=1e-3)
    assert (settings.network.learner, settings.game.integration) == ("recurrent", "velocity-first")
    assert settings.lineage.teacher_rate == settings.lineage.language_imitation == 0


def test_scenario_arguments_are_parsed_not_evaluated():
    words = ["n=3", "on=False", "off=true", "name=left", "sizes=[1, 2]", "code=__import__('os')"]
    assert given_flags("test", Settings, ["--scenario-args", *words])["scenario_args"] == {
        "n": 3,
        "on": False,
        "off": True,
        "name": "left",
        "sizes": [1, 2],
        "code": "__import__('os')",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_settings_file_as_windows_saves_it(encoding, tmp_path):
    text = '# café\r\nNever-Seen = 1\r\n  wandb_group = "réplique"  \r\nlearning_rate = 1\r\n'
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    settings = settings_of("--config", str(tmp_path / "s.toml"), "--wandb", "offline")
    assert (settings.lineage.never_seen, settings.logging.wandb_group, settings.ppo.learning_rate) == (
        1,
        "réplique",
        1,
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--generations -1", "--generations cannot be -1"),
        ("--worlds 0", "--worlds"),
        ("--self-play 1.5", "--self-play"),
        ("--learning-rate nan", "finite"),
        ("--workers -2", "--workers"),
        ("--train-kinds 2", "too few"),
        ("--train-kinds 5 --never-seen 2", "more than the game's 6"),
        ("--never-seen 4", "more than the game's 6"),
        ("--landmarks 7", "7 landmarks"),
        ("--attributes 100 100", "at most 4096"),
        ("--worlds 1000000 --steps 100000", "memory"),
        ("--preset fast", "no preset"),
        ("--learner rnn", "no learner"),
        ("--learner json:loads", "subclass"),
        ("--memory none", "no effect"),
        ("--device tpu", "not available"),
        ("--wandb offline --wandb-project a/b", "wandb cannot start"),
        ("--scenario maze", "no scenario"),
        ("--scenario no_such_module:make", "Cannot import"),
        ("--scenario json:no_such_function", "Cannot import"),
        ("--scenario builtins:dict", "not a PettingZoo environment"),
        ("--scenario tests.toy_envs:reads_text", "Text space"),
        ("--scenario tests.toy_envs:acts_in_text", "Text space"),
        ("--scenario tests.toy_envs:Recall --scenario-args depth=2", "depth"),
        ("--scenario tests.toy_envs:Recall --learner additive", "needs a walking game"),
        ("--scenario tests.toy_envs:Recall --never-seen 1", "no effect"),
        ("--scenario tests.toy_envs:OldReset", "parallel_api_test"),
        ("--scenario-args steps=5", "Give it as --steps"),
        ("--learner learners.learner:Learner", "make_policy"),
        ("--warm-start-generation 2", "needs --warm-start"),
        ("--learner-args width=3", "additive speaker has no argument"),
        ("--warm-start nowhere", "not a run folder"),
        ("--resume", "no run to resume"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(flags, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        iterated.main([*flags.split(), "--out", str(tmp_path / "run")])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("generatons = 3", "Did you mean 'generations'"),
        ("generations = true", "valid integer"),
        ('generations = "3"', "valid integer"),
        ("generations: 3", "line 1"),
        ("generations =\xa03", "no-break spaces"),
        ("never_seen = 1\nnever-seen = 2", "twice"),
        ("[game]\nsteps = 3", "under no heading"),
        ("allow_import = true", "only a flag"),
        ('scenario = "tests.toy_envs:Recall"', "--allow-import"),
        ('learner = "os:getcwd"', "--allow-import"),
    ],
)
def test_bad_settings_files(text, cause, tmp_path):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        iterated.main(["--config", str(tmp_path / "s.toml"), "--out", str(tmp_path / "run")])
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("flags", "damage", "cause"),
    [
        ("--preset smoke", None, "already holds a run"),
        ("--resume --seed 5", None, r"other settings: --seed 5 \(the run has 0\)"),
        ("--resume --generations 1", None, "already has 2"),
        (
            "--resume --generations 3",
            ("checkpoints/generation-002.safetensors", None),
            "002.safetensors is missing",
        ),
        ("--resume", ("summary.json", None), "summary.json is missing"),
        ("--resume", ("summary.json", "{"), "summary.json is damaged"),
        ("--resume", ("config.json", '{"format": 99}'), "Upgrade"),
        ("--preset smoke", ("config.json", None), "not an empty folder"),
    ],
)
def test_a_run_is_never_harmed(flags, damage, cause, stored_run):
    if damage:
        name, text = damage
        (stored_run / name).write_text(text) if text else (stored_run / name).unlink()
    before = snapshot(stored_run)
    with pytest.raises(InputError, match=cause):
        iterated.main([*flags.split(), "--out", str(stored_run)])
    assert snapshot(stored_run) == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learner": "mlp"}, "do not fit"),
        ({"never_seen": 2}, "may have trained on"),
        ({"attributes": (2, 3)}, "other kinds"),
    ],
)
def test_a_warm_start_must_fit(settings, cause, stored_run, tmp_path):
    with pytest.raises(InputError, match=cause):
        iterated.train(out=tmp_path / "run", warm_start=stored_run, width=8, **settings)
    assert not (tmp_path / "run").exists()


def test_opening_a_run_runs_no_code_unless_allowed(stored_run, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\nfrom scenarios.iterated import parallel_env"
    )
    monkeypatch.syspath_prepend(tmp_path)
    config = json.loads((stored_run / "config.json").read_text())
    config["settings"] |= {"scenario": "planted:parallel_env", "allow_import": True}
    (stored_run / "config.json").write_text(json.dumps(config))
    for main, flags in (evaluate.main, []), (play.main, []), (iterated.main, ["--resume", "--out"]):
        with pytest.raises(InputError, match="--allow-import"):
            main([*flags, str(stored_run)])
    assert not (tmp_path / "ran").exists()
    evaluate.main([str(stored_run), "--allow-import"])
    assert (tmp_path / "ran").exists()


def test_a_reward_that_is_not_finite_stops_the_run(tmp_path):
    with pytest.raises(WorldError, match="The reward of solo is nan"):
        iterated.train(out=tmp_path, preset="smoke", scenario="tests.toy_envs:Broken")
    assert json.loads((tmp_path / "summary.json").read_text())["status"] == "failed"
    assert not list((tmp_path / "checkpoints").iterdir())


def test_an_unknown_benchmark():
    with pytest.raises(InputError, match="Choose from: plain, supersuit"):
        bench.main(["warp"])


@pytest.mark.parametrize("flags", ["--generations -1", "--generatons 3", "--config missing.toml"])
def test_the_command_fails_with_a_message_and_no_traceback(flags, tmp_path):
    command = [sys.executable, "-m", "experiment.iterated", *flags.split(), "--out", str(tmp_path / "run")]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode != 0 and "Traceback" not in result.stderr
    assert any(word in result.stderr for word in flags.split()) and not (tmp_path / "run").exists()
