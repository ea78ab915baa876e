"""A setting that does nothing is refused, and a refusal names the true place of its cause."""

import importlib
import json
import warnings

import pytest

from analysis import InputError, load_run
from experiment import play
from experiment.iterated import train
from experiment.iterated.resolve import resolve
from experiment.study import run_study
from experiment.study.design import read_design
from experiment.study.pipelines import NAMES, resolver
from tests.toy_talk import Lewis

SMOKE = {"preset": "smoke", "generations": 1, "report": False}
PART = f"{__name__}:idle_part"
SILENT = {"scenario": "tests.toy_envs:Recall"}


def idle_part(symbols, generator=None, x=0):
    """Stands for any part, since resolving checks only its parameters."""
    return symbols


@pytest.mark.parametrize(
    ("setting", "idle_with", "works_with"),
    [
        ({"entropy": 0.3}, {"continuous_actions": True}, {}),
        ({"symbol_entropy": 0.3}, {"continuous_actions": True}, {}),
        ({"teaching_updates": 3}, {}, {"ease_of_teaching": True}),
        ({"teacher_rate": 0.5}, {"self_play": 1}, {}),
        ({"wandb_project": "talk"}, {}, {"wandb": "offline"}),
        ({"language_imitation": 3}, {"same_agent": True}, {}),
        ({"imitation_rate": 0.5}, {"language_imitation": 0, "moving_imitation": 0}, {}),
        ({"early_evaluation_episodes": 50}, {"evaluation_episodes": 50}, {}),
        ({"workers": 2}, {"scenario": "signalling"}, {}),
        ({"vector": "pettingzoo"}, {"scenario": "signalling"}, {}),
        ({"clip": 0.1}, {"epochs": 1}, {}),
        *(({name: PART}, SILENT, {}) for name in ("channel", "never_seen", "reward")),
        ({"losses": [PART]}, SILENT, {}),
        ({"reward": PART}, {"feedback": "target"}, {"feedback": "target", "belief_credit": False}),
        ({"reward": PART}, {"scenario": "signalling", "feedback": "gumbel"}, {"scenario": "signalling"}),
        *(({f"{name}_args": {"x": 1}}, {}, {name: PART}) for name in ("reward", "channel", "hand_over")),
        *(({f"{name}_args": {"x": 1}}, {}, {name: [PART]}) for name in ("losses", "measures")),
        ({"never_seen_args": {"x": 1}}, {"never_seen": 1}, {"never_seen": PART}),
        ({"same_agent": True}, {"hand_over": PART}, {}),
        ({"renew": "speaker"}, {"hand_over": PART}, {}),
        ({"taught_kinds": 3}, {"hand_over": PART}, {}),
        ({"turnover": 0.5}, {"population": 2, "hand_over": PART}, {"population": 2}),
        ({"imitation_rate": 0.5}, {"same_agent": True}, {"hand_over": PART, "language_imitation": 3}),
    ],
    ids=str,
)
def test_a_setting_without_effect_is_refused(setting, idle_with, works_with):
    with pytest.raises(InputError, match=f"--{next(iter(setting)).replace('_', '-')} has no effect"):
        resolve(setting | idle_with)
    with warnings.catch_warnings(action="error"):
        resolve(setting | works_with)


def test_a_study_refuses_a_setting_that_no_condition_uses_but_not_one_that_a_control_shares(tmp_path):
    file, conditions = (
        tmp_path / "study.toml",
        "[conditions.pupils]\n[conditions.control]\nsame_agent = true\n",
    )
    file.write_text(f"seeds = [0]\n[grid]\nlanguage_imitation = [3, 4]\n{conditions}")
    run_study(file, dry_run=True)
    file.write_text(f"seeds = [0]\n[settings]\nlanguage_imitation = 3\n{conditions}language_imitation = 5")
    with pytest.raises(InputError, match=r"'control'.*--language-imitation has no effect"):
        run_study(file, dry_run=True)
    file.write_text("seeds = [0]\n[grid]\nteaching_updates = [3, 4]")
    with pytest.raises(InputError, match=r"'teaching_updates=3'.*--teaching-updates has no effect"):
        run_study(file, dry_run=True)


def test_a_stored_study_resumes_with_settings_that_a_new_one_is_refused(tmp_path):
    file, out = tmp_path / "study.toml", tmp_path / "out"
    old = "teaching_updates = 3\nbelief_credit = true\ndefaults = 2"
    file.write_text(f"seeds = [0]\n[conditions.a]\npreset = 'smoke'\ngenerations = 1\n{old}")
    with pytest.raises(InputError, match="Unknown setting 'defaults'"):
        run_study(file, out=out)
    conditions = [{"name": "a", "folder": "a", "settings": read_design(file).conditions[0].settings}]
    stored = {"format": 3, "module": "experiment.study", "name": "out", "command": "", "defaults": 3}
    out.mkdir()
    (out / "config.json").write_text(
        json.dumps(stored | {"conditions": conditions, "seeds": [0], "file_seeds": [0]})
    )
    run_study(file, out=out, resume=True, processes=1)
    found = load_run(out / "cells/a/seed-0").settings
    assert (found["feedback"], found["belief_loss"], found["defaults"]) == ("target", True, 2)


@pytest.mark.parametrize("pipeline", NAMES)
def test_every_command_names_the_file_and_refuses_what_cannot_be_stored(pipeline, tmp_path):
    command, out = importlib.import_module(f"experiment.{pipeline}"), tmp_path / "run"
    (file := tmp_path / "mine.toml").write_text("epochs = 0\nclip = 0.1")
    with pytest.raises(InputError, match=r"--epochs cannot be 0.*mine\.toml sets epochs\.$"):
        command.train(config=file, out=out)
    with pytest.raises(InputError, match=r"--epochs cannot be -1[^/]*$"):
        command.train(config=file, epochs=-1, out=out)
    with pytest.raises(InputError, match="--learning-rate cannot be"):
        command.train(learning_rate=1e38, out=out)
    with pytest.raises(InputError, match=r"--out .* is not valid UTF-8"):
        command.train(out=tmp_path / "caf\udce9")
    assert list(tmp_path.iterdir()) == [file] and resolver(pipeline).module == command.__name__


def test_a_value_that_is_refused_late_names_its_file_too(tmp_path):
    (file := tmp_path / "mine.toml").write_text('learner = "grue"')
    with pytest.raises(InputError, match=r"no learner 'grue'.*mine\.toml sets learner"):
        train(config=file, out=tmp_path / "run")


def test_a_number_past_32_bits_is_a_message(tmp_path):
    with pytest.raises(InputError, match="too large for 32-bit numbers"):
        train(out=tmp_path, clip=1e300, steps=2, **SMOKE)


def test_play_points_only_to_transcripts_that_exist(stored_run, tmp_path):
    with pytest.raises(InputError, match=r"are in .*generation-002\.episodes\.csv\.gz"):
        play.main([str(stored_run), "--out", str(tmp_path / "x.jsonl")])
    silent = train(out=tmp_path / "silent", scenario="tests.toy_envs:Recall", **SMOKE)
    with pytest.raises(InputError, match=r"takes a \.gif or \.mp4\.$"):
        play.main([str(silent), "--out", str(tmp_path / "x.jsonl"), "--allow-import"])


def test_a_smoke_run_takes_few_steps_of_an_outside_game(tmp_path, monkeypatch):
    steps, step = [], Lewis.step
    monkeypatch.setattr(Lewis, "step", lambda *arguments: steps.append(None) or step(*arguments))
    train(out=tmp_path, scenario="tests.toy_talk:Lewis", preset="smoke")
    assert 100 < len(steps) < 2000
