"""Conditions x seeds of a single agent."""

import json

import pandas as pd
import pytest

import analysis
from analysis import InputError
from analysis.report import write_study
from experiment.study import run_study
from tests.older_runs import forget_settings

STUDY = """
pipeline = "grid"
seeds = [0, 1]
[settings]
env = "MiniGrid-Empty-5x5-v0"
evaluation_envs = ["MiniGrid-Empty-6x6-v0"]
frames = 10240
worlds = 8
rollout_steps = 64
evaluate_every = 10
evaluation_episodes = 12
[conditions.trained]
[conditions.untrained]
frames = 0
[[claims]]
measure = "return"
higher = "trained"
lower = "untrained"
[[claims]]
measure = "MiniGrid-Empty-6x6-v0 success"
higher = "trained"
lower = "untrained"
"""


def test_agents_are_trained_compared_and_spared_damage(tmp_path):
    (file := tmp_path / "study.toml").write_text(STUDY)
    out = run_study(file, out=tmp_path / "out", processes=1)
    study = analysis.load_study(out)
    own = analysis.load_run(out / "cells/trained/seed-1")
    last = study.final.set_index(["condition", "seed"]).loc["trained", 1]
    assert last["return"] == own.final.loc["eval", "return"] > own.random["return"] + 0.3
    assert last["minigrid_empty_6x6_v0_success"] == own.final.loc["MiniGrid-Empty-6x6-v0", "success"]
    assert study.counts["at_chance"].tolist() == [0, 2] and study.summary()["measure"][0] == "success"
    claims = json.loads((out / "summary.json").read_text())["claims"]
    assert claims[0]["difference"] > 0.3 and claims[1]["measure"] == "minigrid_empty_6x6_v0_success"
    page = (out / "report.html").read_text()
    assert "4 of 4 agents finished" in page and "generation" not in page and "lineage" not in page
    assert (out / "figures/return.pdf").exists()

    (out / "cells/trained/seed-0/config.json").unlink()
    assert write_study(out).name == "report-with-gaps.html" and (out / "report.html").read_text() == page
    assert [len(pd.read_csv(out / f"results{end}.csv")) for end in ("", "-with-gaps")] == [6, 4]


def test_an_added_seed_has_the_defaults_that_its_condition_began_with(tmp_path):
    (file := tmp_path / "study.toml").write_text(
        'pipeline = "grid"\nseeds = [0]\n[settings]\npreset = "smoke"\nframes = 0\nevaluation_episodes = 1\n'
        '[conditions.plain]\n[conditions.curious]\nbonuses = ["rnd"]\n'
    )
    out = run_study(file, out=tmp_path / "out", processes=1)
    for cell in out.glob("cells/*/seed-0"):
        forget_settings(cell, "rnd_standardised")
    run_study(file, out=out, resume=True, seeds=[1], processes=1)
    added = [analysis.load_run(out / "cells" / name / "seed-1").settings for name in ("plain", "curious")]
    assert [settings["rnd_standardised"] for settings in added] == [True, False]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"grid"', '"gird"', "Choose from: iterated, grid"),
        ('"return"', '"topsim"', "no measure 'topsim'.*success, return"),
        ("v0 success", "v1 success", "needs a test set of that name"),
        ("frames = 0", "generations = 2", "Unknown setting 'generations'"),
        ("frames = 0", 'pipeline = "llm"', "Move it above"),
    ],
)
def test_a_fault_is_refused_before_any_cell_runs(old, new, cause, tmp_path):
    (file := tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(InputError, match=cause):
        run_study(file, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("pipeline", ["llm", "social", "text_gym"])
def test_every_pipeline_can_be_studied(pipeline, tmp_path, monkeypatch):
    from experiment.study.cells import run_batch

    def in_this_process(cells, *machine):
        yield from ([(cell, *run_batch((cell,)))] for cell in cells)

    monkeypatch.setattr("experiment.study.run_locally", in_this_process)
    monkeypatch.setattr("analysis.report.write_study", lambda path: path / "report.html")
    (file := tmp_path / "study.toml").write_text(
        f'pipeline = "{pipeline}"\nseeds = [3]\n[conditions.a]\npreset = "smoke"\nevaluate_every = 99'
    )
    study = analysis.load_study(run_study(file, out=tmp_path / "out"))
    run = analysis.load_run(study.cells["path"][0])
    assert study.results["return"].tolist() == run.scores.query("test == 'eval'")["return"].tolist() != []
