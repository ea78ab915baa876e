"""A study's tables, against numbers worked by hand."""

import math

import numpy as np
import pytest
from scipy import stats

from analysis import figures, load_run, load_study
from analysis.core.errors import InputError
from analysis.metrics.intervals import estimate


def topsims(*values):
    return [{"topsim": value} for value in values]


def numbers(row):
    return pytest.approx(row.iloc[-6:].tolist(), nan_ok=True)


def test_results_have_a_row_per_finished_cell_and_generation(make_study):
    study = load_study(
        make_study({"z": [{"topsim": 0.7}, {"status": "running"}], "a": [None, {"generations": 1}]})
    )
    assert study.results.columns[:7].tolist() == [
        *("condition", "seed", "generation", "topsim"),
        *("seen_success", "held_out_success", "never_seen_success"),
    ]
    assert study.results.iloc[:, :3].to_numpy().tolist() == [["z", 0, 1], ["z", 0, 2], ["a", 1, 1]]
    assert study.final.iloc[0, :7].tolist() == ["z", 0, 2, 0.7, 0.9, 0.5, 0.5]
    assert study.results["with_teacher_success"].tolist() == pytest.approx(
        [math.nan, 0.25, 0.25], nan_ok=True
    )
    assert study.final["scrambled_success"].tolist() == [0.4, 0.4]


def test_the_summary_counts_what_is_undefined_and_leaves_it_out(make_study):
    cells = {
        "four": topsims(0, 0, 0, 0.8, None),
        "one": [*topsims(0.3), *[None] * 4],
        "none": topsims(*[None] * 5),
    }
    four, one, none = (row for _, row in load_study(make_study(cells)).summary(["topsim"]).iterrows())
    # The standard error is 0.2, and Student's t is 3.182446.
    assert numbers(four) == [4, 1, 0.2, 0.2 - 0.6364893, 0.2 + 0.6364893, 0]
    assert numbers(one) == [1, 0, 0.3, math.nan, math.nan, 0.3]
    assert numbers(none) == [0, 5, *[math.nan] * 4]


def test_the_interval_agrees_with_scipy_in_any_order():
    values = np.random.default_rng(1).exponential(size=30)
    theirs = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(values, "return")[3:5] == pytest.approx(list(theirs))
    assert estimate(values, "return") == estimate(values[::-1], "return")


def test_differences_pair_seeds_at_their_own_last_generation(make_study):
    longer = [{"topsim": value, "generations": 4} for value in (0.1, 0.7, 0.3, None)]
    study = load_study(make_study({"a": [None, *topsims(0.3, 0.9, 0.5, 0.5)], "b": [{}, *longer]}))
    # The seeds vary widely, but each of the three pairs differs by 0.2.
    assert numbers(study.differences(["topsim"]).iloc[0]) == [3, 1, 0.2, 0.2, 0.2, 0.2]
    assert study.differences(["topsim"], "b").loc[0, ["other", "mean"]].tolist() == ["a", pytest.approx(-0.2)]


def test_the_two_kinds_of_failure_are_counted_apart(make_study):
    # Over 200 episodes, three standard errors above the scrambled score of 0.4 is 0.549.
    finished = [{"seen": 0.555}, {"seen": 0.545}, {"seen": None, "chance": None}]
    others = [{"status": "interrupted"}, {"status": "failed"}, None, None, {}]
    folder = make_study({"a": finished + others}, [{"condition": "a", "seed": 5, "error": "no memory"}])
    (folder / "cells/c0/seed-7/summary.json").write_text("{")
    study = load_study(folder)
    statuses = [*["finished"] * 3, "unfinished", "failed", "failed", "not started", "damaged"]
    assert study.cells["status"].tolist() == statuses
    assert study.cells["error"][5] == "no memory" and "seed-7/summary.json" in study.cells["error"][7]
    assert study.counts.loc["a"].to_dict() == {"finished": 3, "not_finished": 5, "at_chance": 1}
    assert study.summary(["seen_success"])["mean"][0] == pytest.approx(0.55)


@pytest.mark.parametrize("name", ["..", "../c0", "/c0", "a\\b", "C:", "", "c1"])
def test_a_folder_outside_cells_or_used_twice_is_refused(make_study, editing, name):
    folder = make_study({"a": [{}], "b": [{}]})
    with editing(folder / "config.json") as config:
        config["conditions"][0]["folder"] = name
    with pytest.raises(InputError, match=r"config\.json (gives the|lists a) folder"):
        load_study(folder)


def test_a_cell_that_cannot_be_looked_for_is_damaged(make_study, editing):
    folder = make_study({"a": [{}], "b": [{}]})
    with editing(folder / "config.json") as config:
        config["conditions"][0]["folder"] = "x" * 300
    assert load_study(folder).cells["status"].tolist() == ["damaged", "finished"]


def test_mistakes_are_named(make_study, folder):
    study = load_study(make_study({"a": [{}]}))
    for mistake, message in (
        (lambda: load_study(folder), "load_run"),
        (lambda: load_run(study.path), "load_study"),
        (lambda: load_study(folder / "nowhere"), "no config.json"),
        (lambda: study.summary(["topsym"]), "no measure 'topsym'"),
        (lambda: study.differences(condition="b"), "no condition 'b'"),
        (lambda: figures.conditions(study, names=["b"]), "no condition 'b'"),
        (lambda: figures.conditions(load_run(folder)), "not a study"),
        (lambda: figures.scores(study), "not a lineage's run"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()


def test_the_figure_has_each_seed_the_mean_its_interval_and_chance(make_study):
    cells = {"_a": [{"seen": 0.6}, {"seen": 0.8}], "$b$": [{"chance": 0.5, "generations": 1}, None]}
    figure = figures.conditions(load_study(make_study(cells)), "seen_success")
    seeds, mean, *_, measured, known, _ = (list(line.get_ydata()) for line in figure.axes[0].lines)
    assert seeds == pytest.approx([0.1, 0.6, math.nan, 0.1, 0.8, math.nan], nan_ok=True)
    assert [*mean, measured[1], known[0]] == pytest.approx([0.1, 0.7, 0.4, 0.5])
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert sorted(set(band[band[:, 0] == 2, 1])) == [0, 1]  # 0.7 ± 1.27, within the bounds of a success
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["_a", "$b$", "baseline"]
