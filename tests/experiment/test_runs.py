"""The run folder, its logs, and resuming."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from analysis.core.errors import InputError
from experiment import evaluate, iterated
from experiment.core.checkpoints import load_checkpoint
from experiment.iterated import train
from experiment.iterated.splits import Splits
from scenarios.iterated import parallel_env
from tests import wandb_files

SMOKE = {"preset": "smoke", "steps": 6, "report": False}
ROOT = Path(__file__).parents[2]


def rows(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def untimed(run):
    return [
        {name: value for name, value in row.items() if name not in ("charts/SPS", "charts/duration")}
        for row in rows(run)
    ]


def returns(run):
    return [(row["step"], row["charts/episodic_return"]) for row in rows(run) if "charts/SPS" in row]


def tensorboard(folder):
    return EventAccumulator(str(folder)).Reload()


def tensorboard_returns(run):
    return [(e.step, e.value) for e in tensorboard(run / "tensorboard").Scalars("charts/episodic_return")]


def wandb_rows(run):
    (path,) = run.glob("wandb/offline-run-*/*.wandb")
    return next(each.run for each in wandb_files.records(path) if each.HasField("run")), wandb_files.history(
        path
    )


@pytest.mark.quick
def test_the_run_folder(tmp_path):
    run = train(out=tmp_path / "run", preset="smoke", never_seen=1, evaluate_every=2)
    expected = {"config.json", "metrics.jsonl", "metrics.csv", "summary.json", "report.html"}
    assert expected | {"tensorboard", "checkpoints", "transcripts", "media"} <= {
        p.name for p in run.iterdir()
    }
    assert not list(run.rglob("*.partial"))

    summary = json.loads((run / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["format"], summary["status"], summary["chance"]) == (3, "finished", 1 / 3)
    first, second = summary["generations"]
    assert (first["agents"], first["episodes"], first["with_teacher"]) == ([0, 1], 4 * 16, None)
    for condition in ("seen", "held_out", "held_out_hard", "all", "scrambled", "never_seen", "with_teacher"):
        assert {"success", "return", "normalised_return", "symbols", "episodes"} <= second[condition].keys()

    assert [step for step, _ in returns(run)] == [400 * update for update in range(1, 7)]
    assert [row["step"] for row in rows(run) if "success/seen" in row] == [800, 1600, 2400]
    with (run / "metrics.csv").open(newline="") as file:
        table = [{name: float(cell) for name, cell in row.items() if cell} for row in csv.DictReader(file)]
    assert table == rows(run)


def test_one_seed_gives_one_result_by_any_route(tmp_path, generations):
    reference = generations(train(out=tmp_path / "a", seed=1, **SMOKE))
    assert (
        generations(train(out=tmp_path / "b", seed=1, vector="pettingzoo", workers=2, **SMOKE)) == reference
    )
    assert generations(train(out=tmp_path / "c", seed=2, **SMOKE))[0]["all"] != reference[0]["all"]


def test_two_runs_in_one_process_log_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    tags = {
        "wandb": "offline",
        "wandb_project": "p",
        "wandb_entity": "e",
        "wandb_group": "g",
        "wandb_tags": ["t"],
    }
    runs = [train(out=tmp_path / str(seed), seed=seed, preset="smoke", steps=4, **tags) for seed in (1, 2)]
    assert returns(runs[0]) != returns(runs[1])
    for run in runs:
        assert np.allclose(tensorboard_returns(run), returns(run))
        about, history = wandb_rows(run)
        assert [(r["step"], r["charts/episodic_return"]) for r in history if "charts/SPS" in r] == returns(
            run
        )
        assert (about.project, about.entity, about.run_group, list(about.tags)) == ("p", "e", "g", ["t"])
        assert [r["generation"] for r in history if "success/seen" in r] == [1, 2]
        media = {"dictionary", "raster", "clips/generation_1", "clips/generation_2"}
        assert media <= {name for row in history for name in row}

        board = tensorboard(run / "tensorboard")
        assert set(board.Tags()["images"]) == media - {"dictionary"}
        assert set(board.Tags()["tensors"]) == {"settings", "dictionary"}
        by_generation = tensorboard(run / "tensorboard/by_generation").Scalars("by_generation/success/seen")
        assert [event.step for event in by_generation] == [1, 2]
    assert not [
        path
        for path in (tmp_path / "home").rglob("*")
        if path.is_file() and "wandb" in str(path.relative_to(tmp_path))
    ]


@pytest.mark.no_shortcuts
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_scores_of_an_unbroken_one(stop, tmp_path, generations):
    flags = ["--preset", "smoke", "--generations", "3", "--later-updates", "15", "--no-report"]
    flags += [
        "--checkpoint-seconds",
        "0.1",
        "--steps",
        "10",
        "--workers",
        "1" if stop == signal.SIGKILL else "0",
    ]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    iterated.main([*flags, "--out", str(whole)])

    command = [sys.executable, "-m", "experiment.iterated", *flags, "--out", str(broken)]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        log = broken / "metrics.jsonl"
        while process.poll() is None and not (log.exists() and log.read_text().count("\n") > 14):
            time.sleep(0.01)
        with pytest.raises(InputError, match="in use"):
            train(out=broken, resume=True)
        process.send_signal(stop)
        said, errors = process.communicate()  # returns only once the workers have gone too
    assert len(generations(broken)) < 3
    if stop == signal.SIGINT:
        assert process.returncode == 130 and "--resume" in said and "Traceback" not in errors

    iterated.main(["--resume", "--out", str(broken), "--workers", "0"])
    assert generations(broken) == generations(whole)
    assert untimed(broken) == untimed(whole)
    assert np.allclose(tensorboard_returns(broken), returns(whole))


@pytest.mark.parametrize(
    "settings",
    [{"steps": 6}, {"steps": 6, "learner": "recurrent"}, {"scenario": "tests.toy_envs:Uneven"}],
    ids=str,
)
def test_a_resume_within_a_generation_repeats_no_update(settings, tmp_path, generations, interrupt_update):
    settings = settings | {"preset": "smoke", "report": False, "later_updates": 4, "checkpoint_seconds": 0}
    whole = train(out=tmp_path / "whole", **settings)
    calls = interrupt_update(7)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "broken", **settings)
    with (tmp_path / "broken/metrics.jsonl").open("a") as log:
        log.write('{"step": 99999, "gener')
    broken = train(out=tmp_path / "broken", resume=True, **settings)
    assert len(calls) == 8 + 1
    assert generations(broken) == generations(whole) and untimed(broken) == untimed(whole)


@pytest.mark.parametrize(
    "settings",
    [
        {"scenario": "tests.toy_envs:BadDrawing"},
        {"distinct_kinds": False, "landmarks": 7, "steps": 4},
        {"scenario": "full_ref", "agents": 3, "worlds": 3, "steps": 1, "self_play": 0.0},
    ],
    ids=str,
)
def test_odd_runs_still_end_with_a_report(settings, tmp_path, generations):
    run = train(out=tmp_path, preset="smoke", **settings)
    assert generations(run)[1]["held_out_hard"] is None and (run / "report.html").exists()


def test_a_moved_run_can_be_extended(tmp_path, generations):
    whole = train(out=tmp_path / "whole", generations=3, **SMOKE)
    moved = train(out=tmp_path / "short", **SMOKE).rename(tmp_path / "moved")
    assert generations(train(out=moved, resume=True, generations=3)) == generations(whole)


def test_evaluate_repeats_the_summary_and_changes_nothing(tmp_path, capsys):
    run = train(out=tmp_path, never_seen=1, **SMOKE)
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    capsys.readouterr()
    evaluate.main([str(run), "--json"])
    assert json.loads(capsys.readouterr().out) == json.loads((run / "summary.json").read_text())

    evaluate.main([str(run), "--json", "--generation", "2", "--evaluation-episodes", "30", "--sampled"])
    (record,) = json.loads(capsys.readouterr().out)["generations"]
    assert (record["generation"], record["seen"]["episodes"]) == (2, 30)
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_a_stored_run_of_format_1_scores_as_it_did_and_extends(stored_run, generations, capsys):
    stored = generations(stored_run)
    evaluate.main([str(stored_run), "--json"])
    for before, now in zip(stored, json.loads(capsys.readouterr().out)["generations"], strict=True):
        for condition in "all", "scrambled", "held_out_hard":
            assert {name: now[condition][name] for name in before[condition]} == pytest.approx(
                before[condition], abs=1e-3
            )
    extended = generations(train(out=stored_run, resume=True, generations=3, report=False))
    assert extended[:2] == stored and len(extended) == 3


def test_an_unfinished_run_of_format_1_resumes_where_it_stopped(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/unfinished-format-1", tmp_path / "run")
    stopped_at = rows(run)[-1]["step"]
    train(out=run, resume=True)
    assert json.loads((run / "config.json").read_text())["resumed"][0]["step"] == stopped_at
    assert [step for step, _ in returns(run)] == [400 * update for update in range(1, 7)]


def test_a_population_that_was_stored_network_by_network_resumes_as_stacks(tmp_path, monkeypatch):
    run = shutil.copytree(ROOT / "tests/fixtures/unfinished-population-format-2", tmp_path / "run")
    stored = load_checkpoint(run / "checkpoints/unfinished.safetensors")[0]
    monkeypatch.setattr("learners.core.optimiser.Optimiser.descend", lambda optimiser: None)
    train(out=run, resume=True)
    ended = load_checkpoint(run / "checkpoints/generation-001.safetensors")[0]
    for member, role in enumerate(["pupil", "pupil-1", "pupil-2"]):
        assert ended[f"{role}.0.mover.0.weight"].equal(stored[f"weights.{member}.mover.0.weight"])


@pytest.mark.parametrize("vector", ["blocks", "pettingzoo"])
def test_a_withheld_kind_never_appears_in_training(vector, tmp_path, monkeypatch):
    game, met = parallel_env(attributes=(4, 4)).game, []

    def watching(collect):
        def watched(*arguments, **keywords):
            rollout = collect(*arguments, **keywords)
            parts = [rollout.observations[..., game.columns[name]] for name in ("goal", "landmark_kinds")]
            features = np.concatenate([part.reshape(-1, 8) for part in parts])
            met.append(set((features @ game.kinds.features.T).argmax(1).tolist()))
            return rollout

        return watched

    # It collects both play and demonstrations.
    monkeypatch.setattr(
        "learners.core.episode_trainer.collect", watching(sys.modules["learners.core.rollout"].collect)
    )
    run = train(out=tmp_path, attributes=(4, 4), never_seen=3, hard_distractors=True, vector=vector, **SMOKE)
    summary = json.loads((run / "summary.json").read_text())
    assert len(met) == 4 + 1 + 2 and len(summary["never_seen_kinds"]) == 3
    for record, rollouts in zip(summary["generations"], (met[:4], met[4:]), strict=True):
        assert set().union(*rollouts) == set(record["train_kinds"])
        assert set(record["train_kinds"]).isdisjoint(record["held_out_kinds"] + summary["never_seen_kinds"])


def test_without_the_cover_a_fifth_of_the_generations_lose_a_colour():
    kinds = parallel_env(attributes=(3, 2)).game.kinds
    drawn = [Splits(kinds, 4, 0, 0, covers=False).training(generation) for generation in range(600)]
    assert len(set(map(tuple, drawn))) == 15
    assert sum(not kinds.features[each].any(0).all() for each in drawn) / 600 == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    ("attributes", "train_kinds", "never"),
    [((3, 2), 4, 0), ((3, 2), 3, 3), ((5, 5), 17, 5), ((10, 10), 10, 90), ((4, 3, 2), 5, 6)],
)
def test_training_kinds_cover_every_attribute_value(attributes, train_kinds, never):
    game = parallel_env(attributes=attributes).game
    for seed in range(3):
        splits = Splits(game.kinds, train_kinds, never, seed)
        drawn = [splits.training(generation) for generation in range(1, 8)]
        for kinds in drawn:
            assert len(set(kinds)) == train_kinds and set(kinds).isdisjoint(splits.never_seen)
            assert game.kinds.features[kinds].any(0).all()
        assert len(set(map(tuple, drawn))) > 1 or train_kinds + never == len(game.kinds)
