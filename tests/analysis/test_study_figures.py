"""A study's figures fit its design, and its page and paper say what it varied."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from analysis import InputError, figures, load_study
from analysis.report import write_paper, write_report
from analysis.report.manipulations import channel_sentences, manipulation_sentences
from analysis.report.methods import study_methods
from analysis.report.study import study_page
from analysis.report.study_figures import exported_figures

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def make_sweep(make_study, editing):
    """`make_sweep(points)` is a study with two seeds at each point of a grid, or None where both failed.

    A point is its settings and its mean topsim. Its `name` is that of a named condition.
    """

    def make(points, generations=1):
        cells, settings = {}, []
        for point, topsim in points:
            name = ", ".join(value if key == "name" else f"{key}={value}" for key, value in point.items())
            scores = [] if topsim is None else [topsim - 0.01, topsim + 0.01]
            cells[name] = [{"topsim": each, "generations": generations} for each in scores] or [None, None]
            settings.append({key: value for key, value in point.items() if key != "name"})
        folder = make_study(cells)
        with editing(folder / "config.json") as config:
            for condition, own in zip(config["conditions"], settings, strict=True):
                condition["settings"] = own
        return load_study(folder)

    return make


def stems(study):
    return [stem for stem, _ in exported_figures(study, ["topsim"])]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_numeric_grid_gives_a_curve_in_order_with_the_summarys_intervals(make_sweep):
    points = [
        ({"name": name, "rate": rate}, 0.2 + rate + lift)
        for name, lift in (("a", 0), ("$b$", 0.1))
        for rate in (0.4, 0, 0.1)
    ]
    study = make_sweep(points, generations=2)
    figure = figures.dose_response(study)
    [axes], summary = figure.axes, study.summary(["topsim"])
    seeds, _, mean = axes.lines[:3]
    assert mean.get_xydata() == pytest.approx(np.array([[0, 0.2], [0.1, 0.3], [0.4, 0.6]]))
    assert sorted(seeds.get_ydata()) == pytest.approx([0.19, 0.21, 0.29, 0.31, 0.59, 0.61])
    bars = np.array(axes.collections[1].get_segments())[:, :, 1]
    assert bars == pytest.approx(summary.loc[[1, 2, 0], ["low", "high"]].to_numpy())
    assert (axes.get_xlabel(), axes.get_xscale(), legend(figure)) == ("rate", "linear", ["a", "$b$"])
    assert stems(study) == ["topsim", "topsim-by-generation"]


@pytest.mark.parametrize(("doses", "scale"), [((2, 8, 32), "log"), ((0, 0.01, 0.1, 1), "symlog")])
def test_doses_that_multiply_are_evenly_spaced(make_sweep, doses, scale):
    [axes] = figures.dose_response(make_sweep([({"rate": dose}, 0.5) for dose in doses])).axes
    assert axes.get_xscale() == scale and axes.get_xticks().tolist() == list(doses)


def test_two_numeric_settings_give_a_heat_map_with_a_gap_for_what_failed(make_sweep):
    means = {(a, b): None if (a, b) == (2, 30) else a / 10 + b / 100 for a in (2, 1) for b in (10, 20, 30)}
    study = make_sweep([({"a": a, "b": b}, mean) for (a, b), mean in means.items()])
    axes = figures.heat_map(study).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("b", "a")
    assert [text.get_text() for text in axes.texts] == ["0.20", "0.30", "0.40", "0.30", "0.40", "\N{EN DASH}"]
    assert stems(study) == ["topsim", "topsim-curves"]


def test_one_generation_gives_a_dot_for_each_seed(make_sweep):
    study = make_sweep([({"learner": "mlp"}, 0.3), ({"learner": "gru"}, None), ({"learner": "lstm"}, 0.6)])
    [axes] = figures.conditions(study).axes
    assert axes.lines[0].get_xdata() == pytest.approx([0.29, 0.31, 0.59, 0.61])
    assert axes.lines[0].get_ydata().round().tolist() == [0, 0, 2, 2]
    assert [label.get_text() for label in axes.get_yticklabels()] == study.conditions
    assert [text.get_text() for text in axes.texts] == ["no result"]
    for mistake, message in (
        (lambda: figures.dose_response(study), "sweeps no numeric setting"),
        (lambda: figures.dose_response(study, setting="learner"), "not a numeric setting"),
        (lambda: figures.heat_map(study), "fewer than two"),
        (lambda: figures.heat_map(study, settings="ab"), "two different settings"),
        (lambda: figures.dot_plot(study, "topsym"), "no measure"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()


def test_the_page_opens_with_one_table_and_the_main_figure(make_sweep):
    page = study_page(make_sweep([({"rate": 0}, 0.3), ({"rate": 1}, None), ({"rate": 2}, 0.6)]))
    assert page["overview"]["Finished"].tolist() == ["2 of 2", "0 of 2", "2 of 2"]
    assert page["overview"]["Topsim"].iloc[2].startswith("0.60 (")
    assert (page["main_figure"]["form"], page["main_figure"]["caption"]) == ("curve", "Topsim")
    assert [section["heading"] for section in page["figure_sections"]] == ["By rate"]


def test_a_runs_page_opens_with_verdicts_and_a_table(folder, editing):
    with editing(folder / "summary.json") as summary:
        summary["generations"][-1]["seen"]["success"] = 0.95
        summary["generations"][-1]["scrambled"]["success"] = 0.34
    header = write_report([folder]).read_text("utf-8").partition("<header>")[2].partition("</header>")[0]
    verdicts = re.search('class="findings">(.*?)<', header)[1]
    assert verdicts.startswith("Generation 2 beat its baseline") and "%" not in verdicts
    assert "Success on seen kinds</th><td>95%</td><td>34% with scrambled messages; chance is 33.3%" in header


def test_the_methods_define_the_noise_and_name_the_channel_of_the_scores(tmp_path):
    folder = shutil.copytree(FIXTURES / "study-format-2", tmp_path / "study")
    assert channel_sentences(load_study(folder))[0].startswith("No noise was added")
    config = json.loads((folder / "config.json").read_text())
    for condition, noise in zip(config["conditions"], (0, 0.25), strict=True):
        condition["settings"]["channel_noise"] = noise
        cell = folder / "cells" / condition["folder"] / "seed-0"
        own = json.loads((cell / "config.json").read_text())
        own["settings"]["channel_noise"] = noise
        (cell / "config.json").write_text(json.dumps(own))
        (cell / "checksums.json").unlink()
    (folder / "config.json").write_text(json.dumps(config | {"definitions": {"same_agent": "The control"}}))
    (folder / "checksums.json").unlink()
    methods = " ".join(study_methods(load_study(folder)))
    assert re.search(r"channel_noise \(the probability that each symbol .*\) over 0 and 0.25\.", methods)
    assert "same_agent (the control) over true and false." in methods
    assert "scored through its own channel" in methods and "decoded was scored without the noise" in methods
    assert "left out" not in methods and not re.search(r"\b0 (run|meaning)|withheld none", methods)


def test_an_argument_is_defined_by_its_owner(make_sweep):
    study = make_sweep([({"losses_args.brevity.weight": weight}, 0.5) for weight in (1, 0.5)])
    [sentence] = manipulation_sentences(study)
    assert sentence.endswith("(the argument weight of brevity) over 0.5 and 1.")


def test_a_varied_setting_that_is_not_defined_is_still_named(make_sweep):
    study = make_sweep([(dict.fromkeys("abc", value), 0.5) for value in (1, 2)])
    assert manipulation_sentences(study, 1) == ["We varied a over 1 and 2.", "We also varied b and c."]


def test_single_agents_have_a_papers_parts(make_agent, tmp_path):
    conditions = [{"name": name, "folder": name, "settings": {"memory": name}} for name in ("lstm", "none")]
    for name, success in ("lstm", 0.9), ("none", 0.1):
        for seed in range(2):
            make_agent(f"study/cells/{name}/seed-{seed}", [0, success], memory=name, seed=seed)
    config = {"module": "experiment.study", "name": "", "command": "", "pipeline": "grid", "seeds": [0, 1]}
    (tmp_path / "study/config.json").write_text(json.dumps({"format": 3, "conditions": conditions, **config}))
    paper = write_paper(tmp_path / "study")
    text = " ".join((paper / name).read_text("utf-8") for name in ("methods.md", "results.md"))
    for phrase in "We varied memory over lstm and none", "in Maze-v0, for 2,000 frames", "| Success | 0.90":
        assert phrase in text
    assert not re.search("generation|baseline|None", text) and (paper / "figures/return.pdf").exists()
    alone = write_paper(tmp_path / "study/cells/lstm/seed-0")
    assert "Random policy & 0.10" in (alone / "results.tex").read_text("utf-8")
