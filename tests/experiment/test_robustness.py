"""A [vary] table, and the claims of a study judged again in set-ups drawn from it."""

import itertools
import json
import shutil
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis.core.errors import InputError
from analysis.metrics.dependence import depends_on
from analysis.report import write_study
from experiment.core.run_folder import RunFolder
from experiment.study import run_study
from experiment.study.design import SHIPPED, read_design
from experiment.study.draws import next_draw
from experiment.study.options import Options
from experiment.study.preparing import prepare
from experiment.study.robustness import prepare_set_ups

TINY = {"scenario": "signalling", "attributes": [3, 3], "preset": "smoke", "generations": 1}
STUDY = {
    "seeds": [1, 2, 3, 4],
    "settings": TINY | {"evaluation_episodes": 10},
    "conditions": {"long": {"first_updates": 3}, "short": {"first_updates": 2}, "other": {}},
    "claims": [{"measure": "step", "higher": "long", "lower": "short"}],
}


def erase(symbols, generator, rate=0.0):
    return symbols


def planned(tmp_path, vary, robustness=2, **changes):
    """The study's record of its set-ups, and those, as they would be run."""
    design, options = read_design(STUDY | changes | {"vary": vary}), Options(robustness=robustness)
    study = prepare(design, RunFolder(tmp_path / "out"), options, "")
    set_ups = prepare_set_ups(design, study, options)
    return study.config["robustness"], set_ups


def settings_of(set_up):
    return {condition["name"]: condition["settings"] for condition in set_up.config["conditions"]}


@pytest.mark.parametrize("sizes", [(2, 3, 3, 2, 2), (2, 3, 3, 3, 3), (4,) * 10, (5,)])
def test_draws_differ_and_cover_each_settings_values_evenly(sizes):
    taken = []
    while len(taken) < 24 and (draw := next_draw(sizes, taken)):
        taken.append(draw)
        for column, size in zip(zip(*taken, strict=True), sizes, strict=True):
            assert np.ptp(np.bincount(column, minlength=size)) <= 1
    assert len(set(taken)) == len(taken) == min(24, np.prod(sizes))


def test_no_two_settings_change_in_step():
    taken = []
    for _ in range(12):
        taken.append(next_draw((2, 3, 3, 2, 2), taken))
    for first, second in itertools.combinations(zip(*taken, strict=True), 2):
        assert len(set(zip(first, second, strict=True))) >= 0.85 * len(set(first)) * len(set(second))


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"widht": [8, 16]}, "Unknown setting 'widht' in .vary.*Did you mean 'width'"),
        ({"budget": {"short": {"updates": 1}}}, "Unknown setting 'updates'"),
        ({"budget": [{"first_updates": 1}]}, "budget.short = "),
        ({"width": 8}, "must be a list"),
        ({"width": []}, "must be a list"),
        ({"width": [8, 8]}, "Give each once"),
        ({"seed": [1, 2]}, "the study chooses"),
        ({"width": [8, 16], "size": {"small": {"width": 4}}}, "in both width and size"),
        ({"width": [8, -1]}, "width=-1 in .vary.*cannot be used"),
        ({"learner": ["mlp", "grue"]}, "learner=grue in .vary.*cannot be used"),
        ({"threads": [1, 2]}, "no effect"),
        ({"islands": [2, 3]}, "no effect.*--population above 1"),
        ({"later_updates": [1, 2]}, "no effect.*--generations above 1"),
        ({"first_updates": [1, 2]}, "no effect, since every condition that is judged sets it"),
    ],
)
def test_a_faulty_table_is_refused_before_anything_runs(tmp_path, vary, message):
    with pytest.raises(InputError, match=message):
        run_study(STUDY | {"vary": vary}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"vary": {}}, {"robustness": 2}, "needs a .vary. table"),
        ({"claims": []}, {"robustness": 2}, "has none"),
        ({}, {"robustness": 0}, "from 1 to 1,000"),
        ({}, {"robustness_seeds": 3}, "no effect without --robustness"),
        ({}, {"robustness": 2, "robustness_seeds": 5}, "above the study's 4 seeds"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        run_study(STUDY | {"vary": {"width": [8, 16]}} | changes, dry_run=True, **options)


def test_code_in_a_files_table_needs_permission(tmp_path):
    (file := tmp_path / "study.toml").write_text('seeds = [0]\n[conditions.a]\n[vary]\nchannel = ["no:name"]')
    with pytest.raises(InputError, match="--allow-import"):
        run_study(file, dry_run=True)


def test_a_draw_replaces_shared_settings_but_never_a_conditions_own(tmp_path):
    conditions = {"long": {"width": 5, "channel": partial(erase, rate=0.5)}, "short": {}, "other": {}}
    vary = {"width": [8, 16], "channel_args.rate": [0.1, 0.2]}
    shared = TINY | {"width": 6, "channel": erase}
    record, set_ups = planned(tmp_path, vary, conditions=conditions, settings=shared)
    found = [
        {name: (own["width"], own["channel_args"]["rate"]) for name, own in settings_of(each).items()}
        for each in set_ups
    ]
    drawn = [(int(e["values"]["width"]), float(e["values"]["channel_args.rate"])) for e in record["set_ups"]]
    assert found == [{"long": (5, 0.5), "short": values} for values in drawn]
    assert record["kept_by"] == {"width": ["long"], "channel_args.rate": ["long"]}


def test_a_combination_that_cannot_run_is_passed_over_and_an_idle_setting_is_left_out(tmp_path):
    vary = {"train_kinds": [6, 9], "never_seen": [0, 2], "population": [1, 3]}
    record, set_ups = planned(tmp_path, vary, 9, settings=TINY | {"population": 3, "graph": "ring"})
    assert len(set_ups) == 6 and len(record["passed_over"]) == 2
    for passed in record["passed_over"]:
        assert passed["values"].items() > {"train_kinds": "9", "never_seen": "2"}.items()
        assert "--train-kinds" in passed["error"]
    for own in (settings_of(each)["long"] for each in set_ups):
        assert ("graph" in own) == (own["population"] == 3)


def test_set_ups_keep_the_size_that_a_condition_without_a_claim_gave_the_study(tmp_path):
    conditions = STUDY["conditions"] | {"other": {"attributes": [11, 11]}}
    _, (set_up,) = planned(tmp_path, {"vocabulary": [20]}, conditions=conditions)
    assert {cell.settings["width"] for cell in set_up.cells} == {256}  # that of over 100 meanings


def test_a_trend_trains_the_conditions_of_its_series(tmp_path):
    changes = {"conditions": {}, "grid": {"first_updates": [1, 2, 3]}}
    claims = [{"measure": "step", "rises_with": "first_updates"}]
    _, set_ups = planned(tmp_path, {"width": [8, 16]}, claims=claims, **changes)
    assert [own["first_updates"] for own in settings_of(set_ups[1]).values()] == [1, 2, 3]


def test_the_shipped_tables_vary_what_a_reviewer_would_ask_about():
    tables = [vary for name in SHIPPED if (vary := read_design(name).vary)]
    assert len(tables) >= 8
    for vary in tables:
        assert vary.keys() >= {"learner", "width", "vocabulary", "message_length", "budget"}
        assert vary["learner"].keys() >= {"mlp", "gru"}


def test_a_copy_of_a_shipped_study_resumes_without_a_claim_that_came_later(tmp_path, monkeypatch, capsys):
    before = 'seeds = [0]\n[settings]\nscenario = "signalling"\n[conditions.a]\n[conditions.b]\nwidth = 8\n'
    (file := tmp_path / "shipped.toml").write_text(before)
    (folder := RunFolder(tmp_path / "out")).path.mkdir()
    folder.write_json("config.json", prepare(read_design(file), folder, Options(), "").config)
    file.write_text(before + '[[claims]]\nmeasure = "topsim"\nhigher = "a"\nlower = "b"')
    with pytest.raises(InputError, match="has changed its claims"):
        run_study(file, out=folder.path, resume=True, dry_run=True)
    monkeypatch.setitem(SHIPPED, "shipped", file)
    run_study("shipped", out=folder.path, resume=True, dry_run=True)
    assert capsys.readouterr().out.count("to run") == 2


def test_dependence_is_found_where_there_is_one_and_seldom_elsewhere():
    taken, rng = [], np.random.default_rng(0)
    for _ in range(12):
        taken.append(next_draw((2, 3, 3, 2, 2), taken))
    settings = pd.DataFrame(taken, columns=list("abcde"))
    assert depends_on(4 * settings["a"] + (settings["b"] == 1) + rng.normal(0, 0.05, 12), settings) == [
        "a",
        "b",
    ]
    assert depends_on(np.ones(12), settings) == []
    assert sum(bool(depends_on(rng.normal(size=12), settings)) for _ in range(200)) <= 16


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A study that finished, and gained two set-ups and then a third; and its cells' times before that."""

    def signed(generation, by=0):
        return by * (1 if len(generation.words[0]) == 2 else -1)

    out = tmp_path_factory.mktemp("robustness") / "out"
    study = {
        "seeds": [1, 2, 3, 4],
        "settings": TINY
        | {"attributes": [2, 2], "train_kinds": 4, "learner": "mlp", "feedback": "gumbel"}
        | {"first_updates": 25, "width": 16, "worlds": 64, "message_length": 2, "measures": [signed]},
        "conditions": {"ahead": {"measures_args": {"by": 1}}, "behind": {}, "other": {}},
        "claims": [{"measure": "signed", "higher": "ahead", "lower": "behind"}],
    }
    kinds = {"two": {"width": 24}, "three": {"message_length": 3}, "idle": {"learning_rate": 1e-9}}
    with mock.patch("analysis.report.write_study", lambda path: path):  # only the last page is read
        run_study(study, out=out, processes=1)
        study["vary"] = {"kind": kinds}
        run_study(study, out=out, processes=1, resume=True, robustness=2, robustness_seeds=3)
    written = {path: path.stat().st_mtime_ns for path in out.glob("**/seed-*/summary.json")}
    run_study(study, out=out, processes=1, resume=True, robustness=3)
    return study, out, written


def test_more_set_ups_keep_what_is_done_and_train_only_claimed_conditions(finished):
    _, out, written = finished
    now = {path: path.stat().st_mtime_ns for path in out.glob("**/seed-*/summary.json")}
    assert len(written) == 12 + 12 and len(now) == 12 + 18 and written.items() <= now.items()
    studies = analysis.load_robustness(out).studies.values()
    assert [each.seeds for each in studies] == [[1, 2, 3], [4, 1, 2], [3, 4, 1]]
    assert all(each.conditions == ["ahead", "behind"] and each.status == "finished" for each in studies)


def test_the_share_leaves_out_set_ups_in_which_nothing_was_learnt(finished):
    (claim,) = json.loads((finished[1] / "summary.json").read_text())["claims"]
    tally = {"held": 1, "reversed": 1, "unclear": 0, "nothing_learnt": 1, "not_judged": 0}
    assert claim.items() >= ({"verdict": "held", "held_share": 0.5, "median_difference": 0} | tally).items()
    by_value = analysis.load_robustness(finished[1]).by_value.set_index("value")
    assert by_value["median_difference"].dropna().to_dict() == {"two": 1, "three": -1}
    page = (finished[1] / "report.html").read_text()
    assert "Held in 1 of 2 set-ups" in page and "1 set-up in which nothing was learnt" in page
    assert (finished[1] / "figures" / "robustness-claim-1.pdf").exists()


def test_the_table_and_the_seeds_are_fixed_once_set_ups_are_drawn(finished):
    study, out, _ = finished
    with pytest.raises(InputError, match=r"has changed its .vary. table"):
        run_study(study | {"vary": {"width": [8]}}, out=out, resume=True)
    with pytest.raises(InputError, match="have 3 seeds"):
        run_study(study, out=out, resume=True, robustness_seeds=4)


def test_set_ups_that_are_unfinished_or_damaged_are_not_judged(finished, tmp_path, capsys):
    study, out = finished[0], shutil.copytree(finished[1], tmp_path / "out")
    shutil.rmtree(out / "robustness/set-up-1")
    shutil.rmtree(out / "robustness/set-up-2/cells/ahead/seed-4")
    run_study(study, out=out, resume=True, dry_run=True)
    assert capsys.readouterr().out.count("to run") == 7
    (out / "robustness/set-up-3/config.json").write_text("{")
    (claim,) = analysis.load_robustness(out).claims.itertuples()
    assert claim.not_judged == 3 and np.isnan(claim.held_share)
    page = write_study(out).read_text()
    assert "Judged in no set-up" in page and "set-up-3" in page


TREND = {"measure": "topsim", "rises_with": "vocabulary"}
DOSES = {"low": {"vocabulary": 4}, "mid": {"vocabulary": 8}, "high": {"vocabulary": 16}}


@pytest.mark.parametrize(
    ("conditions", "claim", "vary", "message"),
    [
        (
            {"a": {}, "b": {"same_agent": True}},
            None,
            {"generations": [1, 3]},
            "same_agent of 'b' would have no",
        ),
        ({"a": {"width": 8}, "b": {"width": 16}}, None, {"learner_args": {"width": [4, 32]}}, "overrides it"),
        (DOSES | {"low": {}}, TREND, {"vocabulary": [4, 40]}, "trend in vocabulary, so"),
        (
            DOSES | {"high": {"vocabulary": 16, "channel_noise": 0}},
            TREND,
            {},
            "would leave out vocabulary = 16",
        ),
    ],
)
def test_a_design_that_would_judge_another_contrast_is_refused(conditions, claim, vary, message):
    claims = [claim or {"measure": "topsim", "higher": "a", "lower": "b"}]
    settings = {"scenario": "signalling", "vocabulary": 4}
    design = {"seeds": [0], "settings": settings, "conditions": conditions, "claims": claims, "vary": vary}
    with pytest.raises(InputError, match=message):
        run_study(design, dry_run=True)
