"""Code from a dict, a script or a notebook reaches the processes of a study, and its results."""

import json
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import analysis
from analysis.core.errors import InputError
from experiment.study import run_study
from experiment.study.design import read_design
from tests.experiment.test_own_code import SPEAKER, TINY, erase, eraser, first, second, words

ROOT = Path(__file__).parents[2]
SHARED = {name: value for name, value in TINY.items() if name != "report"}
FACTOR = 1


def constant(value):
    def level(generation):
        return value

    return level


def scaled(generation):
    return FACTOR


def run_script(path, source=None):
    if source:
        path.write_text(source)
    paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])}
    done = subprocess.run(
        [sys.executable, path.name], cwd=path.parent, env=os.environ | paths, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_grid_names_objects_and_sweeps_their_arguments():
    def conditions(grid, **settings):
        return {c.name: c.settings for c in read_design({"settings": settings, "grid": grid}).conditions}

    names = ["None", "erase", "erase(rate=0.1)", "<lambda> 1", "<lambda> 2"]
    found = conditions({"channel": [None, erase, partial(erase, rate=0.1), eraser(0.1), eraser(0.2)]})
    assert list(found) == [f"channel={name}" for name in names]
    assert list(conditions({"losses": [[], [first, second]]})) == ["losses=[]", "losses=[first, second]"]
    for grid in {"losses_args.first.weight": [2]}, {"losses_args": {"first": {"weight": [2]}}}:
        (found,) = conditions(grid, losses_args={"first": {"power": 3, "weight": 1}}).values()
        assert found["losses_args"] == {"first": {"power": 3, "weight": 2}}


def test_closures_stay_apart_and_a_resumed_study_needs_the_same(tmp_path):
    def study(high=2):
        return {
            "seeds": range(3),
            "settings": SHARED,
            "conditions": {"high": {"measures": constant(high)}, "low": {"measures": [constant(1)]}},
            "claims": [{"measure": "level", "higher": "high", "lower": "low"}],
        }

    out = run_study(study(), out=tmp_path / "out", processes=1)
    assert pd.read_csv(out / "results.csv").groupby("condition")["level"].mean().to_dict() == {
        "high": 2,
        "low": 1,
    }
    assert analysis.load_study(out).claims.loc[0, "difference"] == 1 and (out / "figures/level.svg").exists()
    assert not any(b"cloudpickle" in path.read_bytes() for path in out.rglob("*") if path.is_file())

    resume = partial(run_study, out=out, resume=True, seeds=[3], processes=1)
    with pytest.raises(InputError, match=r"'high'.*level has changed.*the value of value"):
        resume(study(5))
    with pytest.raises(InputError, match=r"'high'.*its --measures is level"):
        resume(study() | {"conditions": {"high": {}, "low": {"measures": constant(1)}}})
    resume(study(5), allow_changed_code=True)
    assert analysis.load_study(out).final["level"].tolist() == [2, 2, 2, 5, 1, 1, 1, 1]
    assert "The code of level was changed after the study began." in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("condition", "measure", "cause"),
    [
        ({"measures": words}, "wrods", "no measure 'wrods'.*such as words"),
        ({}, "words", "'b' does not have words among its measures"),
        ({"measures": words, "measures_args": {"scal": 2}}, "words", "Condition 'b'.*Nothing uses"),
        ({"measures": [words, constant(threading.Lock())]}, "words", "'b' cannot be sent"),
    ],
)
def test_a_study_that_cannot_work_is_refused_before_a_folder_is_made(condition, measure, cause, tmp_path):
    study = {"seeds": [0], "settings": SHARED, "conditions": {"a": {"measures": words}, "b": condition}}
    with pytest.raises(InputError, match=cause):
        run_study(study | {"claims": {"measure": measure, "higher": "a", "lower": "b"}}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_grid_sweeps_an_argument_that_a_control_has_no_use_for(tmp_path):
    study = {
        "seeds": [0],
        "settings": SHARED,
        "conditions": {"control": {}, "measured": {"measures": words}},
        "grid": {"measures_args.scale": [0, -1]},
    }
    found = analysis.load_study(run_study(study, out=tmp_path, processes=1))
    *controls, zero, negative = found.final["words"]
    assert pd.isna(controls).all() and zero == 0 > negative


def test_a_held_out_claim_is_refused_where_a_hand_over_kept_its_networks(tmp_path):
    hand_overs = {
        "kept": lambda lineage: lineage.agent(lineage.number - 1),
        "new": lambda lineage: lineage.new_agent(),
        "ours": None,
    }
    study = {
        "seeds": [0],
        "settings": SHARED | {"generations": 2},
        "conditions": {name: {"hand_over": each} for name, each in hand_overs.items()},
        "claims": [
            {"measure": "held_out_success", "higher": name, "lower": "ours"} for name in ("kept", "new")
        ],
    }
    found = analysis.load_study(run_study(study, out=tmp_path, processes=1))
    assert found.claims["verdict"].tolist() == ["refused", "unclear"]
    assert "In kept, networks lived on" in (tmp_path / "report.html").read_text()


def test_a_patch_to_a_module_does_not_vanish_in_a_worker(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "FACTOR", 2)
    study = {"seeds": [0], "settings": SHARED, "conditions": {"a": {"measures": scaled}}}
    with pytest.raises(InputError, match="1 of 1 cells failed"):
        run_study(study, out=tmp_path, processes=1)
    assert (
        "the value of FACTOR" in json.loads((tmp_path / "summary.json").read_text())["failures"][0]["error"]
    )


def test_a_script_without_a_main_guard_sends_its_game_to_every_kind_of_worker(tmp_path, generations):
    calls = """
from experiment.iterated import train
from experiment.study import run_study
from tests import toy_talk

class Lewis(toy_talk.Lewis):
    def __init__(self):
        super().__init__(values=(2, 3))

settings = dict(scenario=Lewis, generations=1, first_updates=2, worlds=4, evaluation_episodes=10, workers=1)
settings |= dict(later_updates=2, language_imitation=2, moving_imitation=2, measure_episodes=2)
train(out="run", report=False, **settings)
run_study({"seeds": [0], "conditions": {"a": settings}}, out="study", processes=1)
train(out="run", resume=True, generations=2, allow_import=True)
"""
    run_script(tmp_path / "script.py", calls)
    (cell,), (alone, _) = generations(tmp_path / "study/cells/a/seed-0"), generations(tmp_path / "run")
    assert cell["step"] == alone["step"] and cell["topsim"] == alone["topsim"]
    (part,) = analysis.Run(tmp_path / "study/cells/a/seed-0").parts
    assert part["reference"] == "__main__:Lewis" and part["source"].startswith("class Lewis(")


def test_a_notebook_trains_and_studies_its_own_classes_and_functions(tmp_path):
    cells = [
        SPEAKER,
        "def level(generation):\n    return 1",
        "old = level",
        "def level(generation):\n    return 2",
        f"""
import experiment
from experiment.iterated import train
from experiment.study import run_study

settings = {SHARED} | dict(speaker=Speaker)
conditions = dict(old=dict(measures=old), new=dict(measures=level))
run_study(dict(seeds=[0], settings=settings, conditions=conditions), out="study", processes=1)
run = train(out="run", measures=old, report=False, **settings)
""",
        "# Defined again, with a comment.\n" + SPEAKER,
        """
import pytest

with pytest.raises(ValueError, match="level has changed"):
    train(resume=True, out=run, speaker=Speaker, measures=level)
train(resume=True, out=run, generations=2, speaker=Speaker, measures=old)
train(resume=True, out="study/cells/old/seed-0", generations=2, speaker=Speaker, measures=old)
assert len(experiment.load_agent(run, speaker=Speaker).speak([(0, 0)])) == 1
""",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert analysis.load_study(tmp_path / "study").final["level"].tolist() == [1, 2]
    for folder in "run", "study/cells/old/seed-0":
        run = analysis.Run(tmp_path / folder)
        speaker, measure = run.parts
        assert speaker["source"].startswith("class Speaker(") and measure["source"].endswith("return 1\n")
        assert run.generations["level"].tolist() == [1, 1]


def test_the_example_takes_its_measure_to_a_verdict_a_figure_and_a_table(tmp_path):
    said = run_script(tmp_path / "own_measure.py", (ROOT / "examples/own_measure.py").read_text())
    (out,) = (tmp_path / "runs").iterdir()
    study = analysis.load_study(out)
    assert "Held: the claim that homonymy is higher in few_symbols" in " ".join(said.split())
    for cell in study.cells.itertuples():
        shared = analysis.Run(cell.path).words()["word"].duplicated(keep=False).mean()
        assert (
            study.final.set_index(["condition", "seed"]).loc[(cell.condition, cell.seed), "homonymy"]
            == shared
        )
    mean = study.summary(["homonymy"])["mean"][0]
    assert f"| Homonymy | {mean:.2f} (" in (out / "paper/results.md").read_text()
    assert "homonymy" in (out / "paper/figures/homonymy.svg").read_text()
    assert 'alt="Homonymy"' in (out / "report.html").read_text()
    assert "also measured by homonymy" in (out / "paper/methods.md").read_text()
