import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from analysis.core.errors import InputError
from experiment import study
from experiment.iterated import train
from experiment.study.design import read_design

ROOT = Path(__file__).parents[2]
SMALL = """
seeds = [1, 2]
[settings]
preset = "smoke"
early_evaluation_episodes = 10
steps = 8
[conditions.iterated]
[conditions."=same/agent"]
same_agent = true
"""


def saved(tmp_path, text):
    (tmp_path / "study.toml").write_text(text)
    return str(tmp_path / "study.toml")


def finished_cells(out):
    """When each finished cell last wrote its summary."""
    summaries = out.glob("cells/*/*/summary.json")
    return {path: path.stat().st_mtime_ns for path in summaries if '"finished"' in path.read_text()}


def test_conditions_cross_a_grid(tmp_path, capsys):
    file = saved(tmp_path, SMALL + "[grid]\nvocabulary = [2, 3]\nattributes = [[3, 3]]")
    conditions = read_design(file).conditions
    assert conditions[1].name == "iterated, vocabulary=3, attributes=[3, 3]"
    assert conditions[3].settings.items() >= {"preset": "smoke", "same_agent": True, "vocabulary": 3}.items()
    assert len({condition.folder for condition in conditions}) == 4

    study.main([file, "--dry-run", "--seeds", "4", "5", "6", "--out", str(tmp_path / "out")])
    assert capsys.readouterr().out.count("to run") == 12 and not (tmp_path / "out").exists()


def test_time_left_counts_the_whole_batch_that_ended(tmp_path, capsys):
    study.run_study(saved(tmp_path, SMALL), out=tmp_path / "out", processes=1)
    left = [line.split()[1] for line in capsys.readouterr().out.splitlines() if " left] " in line]
    assert left[0] == left[1] and left[2:] == ["0:00:00"] * 2


@pytest.mark.no_shortcuts
def test_a_killed_study_finishes_every_cell_and_repeats_none(tmp_path, generations, capsys):
    out, file = tmp_path / "out", saved(tmp_path, SMALL)
    command = [sys.executable, "-m", "experiment.study", file, "--out", str(out), "--processes", "1"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not finished_cells(out):
            time.sleep(0.01)
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.communicate()  # returns only once the workers have gone too
    done = finished_cells(out)
    assert workers and 1 <= len(done) < 4

    with pytest.raises(InputError, match="already holds"):
        study.run_study(file, out=out)
    study.run_study(file, out=out, resume=True, seeds=[3], processes=1, wandb="offline")
    assert len(finished_cells(out)) == 6 and done.items() <= finished_cells(out).items()
    assert (out / "report.html").exists() and not list(out.glob("cells/*/*/report.html"))

    alone = generations(
        train(
            out=tmp_path / "alone",
            seed=2,
            preset="smoke",
            early_evaluation_episodes=10,
            steps=8,
            report=False,
        )
    )
    in_batch = pd.json_normalize(generations(out / "cells/iterated/seed-2"))
    pd.testing.assert_frame_equal(in_batch, pd.json_normalize(alone), rtol=0, atol=1e-5)  # up to rounding
    assert [record["seen"]["episodes"] for record in alone] == [10, 100]
    results = pd.read_csv(out / "results.csv").set_index(["condition", "seed", "generation"])
    assert len(results) == 12 and results.seen_success["iterated", 2, 2] == pytest.approx(
        alone[1]["seen"]["success"]
    )
    groups = {
        json.loads(path.read_text())["settings"]["wandb_group"] for path in out.glob("cells/*/*/config.json")
    }
    assert groups == {"out"} and list(out.glob("cells/iterated/seed-3/wandb/offline-run-*"))

    capsys.readouterr()
    study.run_study(saved(tmp_path, SMALL.replace("[1, 2]", "[1, 2, 7]")), out=out, resume=True, dry_run=True)
    assert [line for line in capsys.readouterr().out.splitlines() if "to run" in line] == [
        "iterated, seed 7: to run",
        "=same/agent, seed 7: to run",
    ]
    with pytest.raises(InputError, match="changed or lost the condition '=same/agent'"):
        study.run_study(saved(tmp_path, SMALL + "worlds = 4"), out=out, resume=True)


@pytest.mark.quick
def test_a_failed_cell_and_a_dead_worker_do_not_stop_the_rest(tmp_path):
    text = f"""
    seeds = [0]
    [settings]
    preset = "smoke"
    [conditions.broken]
    scenario = "tests.toy_envs:Broken"
    [conditions.dies_once]
    scenario = "tests.toy_envs:Fatal"
    scenario_args = {{ marker = '{tmp_path / "died"}' }}
    """
    with pytest.raises(InputError, match="1 of 2 cells failed"):
        study.run_study(saved(tmp_path, text), out=tmp_path / "out", allow_import=True, processes=1)
    (failure,) = json.loads((tmp_path / "out/summary.json").read_text())["failures"]
    assert failure["condition"] == "broken" and "The reward of solo is nan" in failure["error"]
    assert (tmp_path / "died").exists()
    assert set(pd.read_csv(tmp_path / "out/results.csv").condition) == {"dies_once"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SMALL + "wordls = 3", r"'wordls' in \[conditions.=same/agent\].*'worlds'"),
        ("generations = 3\n" + SMALL, "Unknown key 'generations'"),
        (SMALL + "[conditions.iterated]", "line 10"),
        (SMALL + "[conditions.Iterated]", "repeated"),
        (SMALL + "[grid]\nworlds = [5, 5]", "repeated"),
        (SMALL + "[grid]\nworlds = 5", "must be a list"),
        (SMALL + "[grid]\nsame_agent = [true]", "in both"),
        (SMALL + "[conditions.big]\nnever_seen = 5", "Condition 'big'.*more than the game's 6"),
        (SMALL + "seed = 3", "the study chooses"),
        (SMALL + 'scenario = "os:getcwd"', "--allow-import"),
        (SMALL.replace("[1, 2]", "[1, 1]"), "different whole numbers"),
        (SMALL.replace("[1, 2]", "8"), "must list"),
        (SMALL.replace("[1, 2]", "[]"), "No seeds"),
        ("seeds = [1]", "1 to 1000 conditions"),
        ("seeds = [1]\n[[conditions]]\nsteps = 3", "must be a table"),
    ],
)
def test_a_bad_study_is_refused_before_any_cell_runs(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        study.main([saved(tmp_path, text), "--out", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()
