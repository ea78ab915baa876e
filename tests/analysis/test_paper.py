"""A paper's parts, from stored runs and studies."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import analysis
from analysis import paper
from analysis.report import markup, write_paper
from analysis.report.methods import study_methods

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAME = r"[50%] \input{x} & $a_b$ | <i>"


@pytest.mark.no_shortcuts
def test_a_studys_parts_hold_every_measure_and_keep_names_as_text(tmp_path, capsys):
    folder = shutil.copytree(FIXTURES / "study-format-1", tmp_path / "study")
    config = json.loads((folder / "config.json").read_text())
    config["conditions"][0]["name"] = NAME
    (folder / "config.json").write_text(json.dumps(config))
    assert paper.main([str(folder)]) == 0
    final, table = analysis.load_study(folder).final, pd.read_csv(folder / "paper/results.csv")
    assert table.set_index("measure").loc["posdis", "mean"] == pytest.approx(final["posdis"].mean())
    assert set(table["condition"]) == {f"'{NAME}"}
    texts = {path.name: path.read_text("utf-8") for path in (folder / "paper").glob("*.*")}
    for name in "methods.tex", "results.tex":
        assert r"{[}50\%{]} \textbackslash{}input\{x\} \& \$a\_b\$ \textbar{} \textless{}i" in texts[name]
        assert "the listener was told the answer" in texts[name]
    assert (
        f"Posdis & {final['posdis'].mean():.2f}" in texts["results.tex"]
        and r"\| \<i\>" in texts["results.md"]
    )
    figure = (folder / "paper/figures/posdis.pdf").read_bytes()
    assert figure.startswith(b"%PDF") and b"/FontFile2" in figure  # an embedded TrueType font

    (folder / "paper/methods.tex").write_text("edited")
    assert paper.main([str(folder)]) == 1 and "another --out" in capsys.readouterr().err
    assert (folder / "paper/methods.tex").read_text() == "edited"


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        (
            "population-format-2",
            ["population of 3", "star graph", "Gumbel-softmax", "2 of the 3 agents"],
        ),
        (
            "talk-format-2",
            ["the learner recurrent", "trained on 3 of the meanings, and we withheld 1 ", "reward alone"],
        ),
    ],
)
def test_a_runs_methods_come_from_its_settings(name, phrases, tmp_path):
    run, methods = analysis.load_run(FIXTURES / name), write_paper(FIXTURES / name, tmp_path) / "methods.md"
    phrases = [*phrases, f"torch {run.versions['torch']}", f"had {run.settings['first_updates']} updates"]
    assert [phrase for phrase in phrases if phrase not in methods.read_text("utf-8")] == []
    assert "None" not in methods.read_text("utf-8")


def test_a_condition_that_lacks_a_setting_is_said_to(tmp_path):
    folder = shutil.copytree(FIXTURES / "study-format-1", tmp_path / "study")
    config = json.loads((folder / "config.json").read_text())
    [first] = config["conditions"]
    config["conditions"].append(first | {"name": "control", "folder": "control"})
    (folder / "config.json").write_text(json.dumps(config))
    shutil.copytree(folder / "cells" / first["folder"], folder / "cells/control")
    for name, kinds in (first["folder"], 3), ("control", None):
        cell = json.loads((path := folder / "cells" / name / "seed-0/config.json").read_text())
        cell["settings"]["taught_kinds"] = kinds
        path.write_text(json.dumps(cell))
    assert (
        study_methods(analysis.load_study(folder))[-2]
        == "The condition control had instead: no taught_kinds."
    )


def test_a_wide_table_is_split_into_pages():
    table = pd.DataFrame("1", ["a"], list("wxyz"))
    assert markup.latex_table(table, "", "").count(r"\begin{tabular}") == 2
