"""A study varies only what its file varies, and all its cells get the same files."""

import shutil

import numpy as np
import pytest

import analysis
from analysis.core.errors import InputError
from analysis.report import write_paper
from experiment.core.run_folder import RunFolder
from experiment.core.settings import flatten
from experiment.iterated.resolve import resolve
from experiment.study import run_study
from experiment.study.cluster import _run_elsewhere
from experiment.study.design import read_design
from experiment.study.options import Options
from experiment.study.planning import plan_cells

TINY = 'seeds = [0]\n[settings]\nscenario = "signalling"\npreset = "smoke"\ngenerations = 1\n'


def planned(tmp_path, text):
    (tmp_path / "study.toml").write_text(text)
    config = {"name": "", "seeds": [0], "defaults": 3}
    return plan_cells(read_design(tmp_path / "study.toml"), config, RunFolder(tmp_path / "out"), Options())[0]


def differing(conditions):
    return {name for name in conditions[0] if any(each[name] != conditions[0][name] for each in conditions)}


@pytest.mark.parametrize(
    ("shared", "name", "values"),
    [
        ('scenario = "signalling"', "attributes", [[10, 10], [11, 10], [3, 3, 3, 3, 3], [30, 2]]),
        ('scenario = "signalling"\ntask = "discriminate"\nlearner = "gru"', "attributes", [[2, 3], [20, 20]]),
        ('scenario = "signalling"\nfeedback = "gumbel"', "vocabulary", [3, 40]),
        ('scenario = "signalling"\nlearner = "recurrent"', "message_length", [2, 12]),
        ('scenario = "signalling"', "referents", ["few.npy", "many.npy"]),
        ('scenario = "full_ref"', "agents", [2, 3]),
        ('feedback = "target"\ncontinuous_actions = true', "agents", [2, 4]),
        ("population = 4", "steps", [20, 30]),
    ],
)
def test_defaults_do_not_follow_the_size_of_a_condition(shared, name, values, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file, count in ("few.npy", 8), ("many.npy", 120):
        np.save(file, np.random.default_rng(0).standard_normal((count, 4)))
    cells = planned(tmp_path, f"[settings]\n{shared}\n[grid]\n{name} = {values}")
    assert differing([flatten(resolve(cell.settings)) for cell in cells]) == {name}
    alone = [planned(tmp_path, f"[settings]\n{shared}\n[grid]\n{name} = {[value]}")[0] for value in values]
    assert differing([flatten(resolve(cell.settings)) for cell in alone]) > {name}


def test_what_differs_is_listed_and_an_added_condition_gets_the_same_defaults(tmp_path):
    conditions = (
        "[conditions.a]\nattributes = [3, 3]\n[conditions.b]\nattributes = [4, 3]\nfeedback = 'gumbel'\n"
    )
    (file := tmp_path / "study.toml").write_text(TINY + conditions)
    out = run_study(file, out=tmp_path / "out", processes=1)
    file.write_text(f"{TINY}{conditions}[conditions.c]\nattributes = [20, 10]\n")
    run_study(file, out=out, resume=True, processes=1)
    a, b, c = (analysis.Run(out / "cells" / name / "seed-0").settings for name in "abc")
    assert differing([a, c]) == {"attributes", "out"}
    file.write_text(file.read_text() + "[conditions.d]\nattributes = [8, 8, 8, 8]\n")
    with pytest.raises(InputError, match=r"'d'.* need 4 symbols, and the study began with 2"):
        run_study(file, out=out, resume=True)
    page, methods = (
        path.read_text("utf-8") for path in (out / "report.html", write_paper(out) / "methods.md")
    )
    table = page.partition("Settings that differ")[2].partition("</section>")[0]
    assert {"repeats", "symbol_entropy"} <= (names := differing([a, b]) - {"out"})
    assert all(f">{name}<" in table and name in methods.replace("\\", "") for name in names)


def test_a_stored_study_can_be_told_how_to_read_a_file_that_is_now_in_doubt(tmp_path):
    (edges := tmp_path / "ring.csv").write_text("0,1\n1,2\n2,0\n")
    shared, conditions = f"{TINY}population = 3\ngraph = '{edges}'\n", "[conditions.a]\n[conditions.b]\n"
    (file := tmp_path / "study.toml").write_text(shared + "graph_header = false\n" + conditions)
    out = run_study(file, out=tmp_path / "out", processes=1)
    shutil.rmtree(out / "cells/b")
    config = RunFolder(out).read_json("config.json")
    for condition in config["conditions"]:
        del condition["settings"]["graph_header"]
    RunFolder(out).write_json("config.json", config)
    study = analysis.load_study(run_study(file, out=out, resume=True, processes=1))
    assert study.counts["finished"].tolist() == [1, 1]
    assert [each.get("graph_header") for each in study.settings.values()] == [None, False]


def test_a_cell_on_another_machine_needs_no_file(tmp_path):
    np.save(vectors := tmp_path / "vectors.npy", np.random.default_rng(0).standard_normal((12, 4)))
    (edges := tmp_path / "edges.txt").write_text("0 1\n1 2\n")
    (cell,) = planned(
        tmp_path, f"{TINY}[conditions.a]\nreferents = '{vectors}'\npopulation = 3\ngraph = '{edges}'"
    )
    vectors.unlink(), edges.unlink()
    ((files, error),) = _run_elsewhere((cell,), [{}])
    assert error is None and "referents.npz" in files and vectors.name.encode() in files["config.json"]
