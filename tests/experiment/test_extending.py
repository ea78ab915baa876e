"""The examples in docs/extending.md, run as they are printed."""

import re
from pathlib import Path

import pytest

from experiment.iterated import train
from tests.experiment.test_parts import TINY

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"```python\n# (\w+\.py)\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture(autouse=True)
def saved_examples(tmp_path, monkeypatch):
    for name, code in EXAMPLES.items():
        (tmp_path / name).write_text(code, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)


def test_a_game_that_talks(tmp_path, generations):
    settings = {
        "generations": 1,
        "first_updates": 60,
        "train_kinds": 4,
        "evaluation_episodes": 100,
        "report": False,
    }
    (found,) = generations(train(out=tmp_path / "run", scenario="lewis:Lewis", worlds=32, **settings))
    assert found["seen"]["success"] > 0.7 and found["scrambled"]["success"] < 0.4


def test_add_a_game(tmp_path, generations):
    assert len(EXAMPLES["earshot.py"].splitlines()) < 80
    settings = {"generations": 1, "first_updates": 60, "worlds": 128, "evaluation_episodes": 300}
    run = train(out=tmp_path / "run", scenario="earshot:parallel_env", feedback="target", **settings)
    (found,) = generations(run)
    assert found["seen"]["success"] > 0.7 and found["scrambled"]["success"] < 0.45
    assert None not in [found[name] for name in ("held_out", "topsim", "posdis", "causal_influence")]
    assert (run / "transcripts/cross-play.json").exists() and (run / "report.html").exists()

    out_of_earshot = {"scenario": "earshot:parallel_env", "scenario_args": {"earshot": 0.0}, "report": False}
    (deaf,) = generations(
        train(out=tmp_path / "deaf", preset="smoke", steps=5, generations=1, **out_of_earshot)
    )
    assert deaf["causal_influence_uniform"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("feedback", "updates"), [("reward", 200), ("target", 100)])
def test_add_a_speaker_and_a_listener(feedback, updates, tmp_path, generations):
    parts = {"speaker": "elman:Speaker", "listener": "elman:Listener", "speaker_args": {"width": 16}}
    length = {"generations": 2, "first_updates": updates, "later_updates": 1, "language_imitation": 150}
    run = train(out=tmp_path / "run", feedback=feedback, **TINY | parts | length)
    first, second = generations(run)
    assert first["seen"]["success"] > 0.9 and first["scrambled"]["success"] < 0.6
    assert second["with_teacher"]["decoded"] == 1 and second["causal_influence_uniform"] > 0.01


def test_add_a_learner(tmp_path, generations):
    settings = {"learner": "reflex:ReflexLearner", "generations": 2, "worlds": 32, "evaluation_episodes": 100}
    run = train(
        out=tmp_path / "toy", scenario="tests.toy_envs:Uneven", first_updates=40, later_updates=2, **settings
    )
    assert [found["seen"]["return"] > 3 for found in generations(run)] == [True, True]

    run = train(out=tmp_path / "game", preset="smoke", steps=5, **settings)
    assert generations(run)[1]["held_out"]["episodes"] == 100 and (run / "report.html").exists()


def test_an_mpe_scenario_from_its_name_to_its_report(tmp_path, generations):
    settings = {
        "scenario": "mpe2.simple_speaker_listener_v4:parallel_env",
        "scenario_args": {"max_cycles": 5},
        "epochs": 1,
    }
    run = train(out=tmp_path / "run", preset="smoke", continuous_actions=True, **settings)
    assert generations(run)[1]["step"] == (4 + 2) * 16 * 5
    assert "data:image/gif" in (run / "report.html").read_text(encoding="utf-8")
