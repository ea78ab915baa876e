"""A study's results have the settings that vary and every measure, and no empty column."""

import io
import math
import shutil
from pathlib import Path

import pandas as pd
import pytest

import analysis
from analysis import load_study
from analysis.report import write_paper, write_study
from analysis.report.spreadsheet import results_csv
from analysis.runs.study import unread_files
from analysis.runs.study_settings import varied_settings
from experiment.study import run_study

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def make_design(make_study, editing):
    """`make_design({condition: settings})` writes a study of two seeds."""

    def make(conditions):
        folder = make_study({name: [{}, {}] for name in conditions})
        with editing(folder / "config.json") as config:
            for condition in config["conditions"]:
                condition["settings"] = conditions[condition["name"]]
        return folder

    return make


def test_results_have_the_settings_that_vary_and_no_empty_column(make_design):
    folder = make_design(
        {
            f"{name}, channel_noise={noise}": {"width": 8, "channel_noise": noise, **own}
            for name, own in {
                "a": {"ease_of_teaching": True, "learner_args": {"name": "=1+1"}},
                "b": {"ease_of_teaching": False, "learner_args": {"name": "plain"}},
            }.items()
            for noise in (0, 0.5)
        }
    )
    study = load_study(folder)
    assert study.final.columns[3:7].tolist() == [
        *("channel_noise", "ease_of_teaching_setting", "learner_args.name", "topsim")
    ]
    assert study.final["channel_noise"].tolist() == [0, 0, 0.5, 0.5] * 2
    assert study.results.notna().any().all() and "synchrony" not in study.results
    assert study.summary(["synchrony"])["undefined"].tolist() == [2] * 4
    table = pd.read_csv(io.BytesIO(results_csv(study.results)))
    assert table["learner_args.name"].unique().tolist() == ["'=1+1", "plain"]


def test_a_setting_that_a_condition_leaves_out_has_the_value_that_its_cells_used():
    given = {"noisy": {"channel_noise": 0.2, "attributes": [3, 3]}, "control": {}}
    used = given | {"control": {"channel_noise": 0.0, "attributes": [3, 3], "width": 4}}
    assert varied_settings(given, used).to_dict("list") == {"channel_noise": [0.2, 0.0]}


def test_code_in_a_grid_has_its_label_and_a_grid_of_one_value_is_kept():
    given = {
        f"channel=erase(rate={rate}, width=2), steps=5": {"steps": 5, "channel": f"__main__:erase#{rate}"}
        for rate in (1, 2)
    }
    assert varied_settings(given, given).to_dict("list") == {
        "channel": ["erase(rate=1, width=2)", "erase(rate=2, width=2)"],
        "steps": [5, 5],
    }


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(FIXTURES / "study-format-2", tmp_path / "stored"))


def word_count(generation):
    return len(set(generation.words))


def test_the_measures_of_a_runs_report_are_columns_and_can_be_claimed(stored, editing):
    with editing(stored / "config.json") as config:
        config["claims"] = [{"measure": "context_independence", "higher": "small", "lower": "large"}]
    (stored / "checksums.json").unlink()
    study, run = load_study(stored), analysis.Run(stored / "cells/small/seed-0")
    words, first = run.words(1)["symbols"], study.results.iloc[0]
    assert first["word_entropy"] == analysis.message_entropy(words)
    assert first["bits_on_attribute_2"] == analysis.attribute_information(run.kinds, words)[1]
    assert first["context_independence"] == pytest.approx(analysis.context_independence(run.kinds, words))
    assert study.final["grammar_coverage"][0] == run.grammar().coverage
    small, large = study.final["context_independence"]
    assert study.claims["difference"].item() == pytest.approx(small - large)
    assert "speaker_consistency" not in study.results
    assert "speaker_consistency" in load_study(FIXTURES / "study-format-1").results


def test_a_measure_is_added_from_stored_words_and_stays(stored):
    study = load_study(stored)
    before = study.results
    study.add_measure(word_count)
    study.add_measure(lambda now: now.previous and sum(now.meanings[-1]), name="last_meaning")
    for results in study.results, load_study(stored).results:
        assert results["word_count"].equals(before["distinct_words"])
        assert results["last_meaning"].fillna(-1).tolist() == [-1, 4, -1, 19]
    (stored / "measures/word_count.json").write_text("{")
    study = load_study(stored)
    assert "word_count" not in study.results and "word_count.json is damaged" in unread_files(study)[0]


def test_an_added_measure_reaches_the_page_and_the_paper_and_damage_spares_the_table(stored, monkeypatch):
    monkeypatch.setattr(
        "analysis.report.study._measures", lambda study: ["held_out_success", *study.measures]
    )
    monkeypatch.setattr("analysis.report.paper_parts._study_figures", lambda study: [])
    load_study(stored).add_measure(word_count)
    page, table = write_study(stored).read_text("utf-8"), (stored / "results.csv").read_text()
    assert 'alt="Word count"' in page and "word_count was added after the study had run" in page
    paper = (write_paper(stored) / "results.md").read_text("utf-8")
    assert "| Word count |" in paper and "| Ambiguity |" in paper
    (stored / "cells/small/seed-0/transcripts/generation-001.words.json").write_text("{")
    assert write_study(stored).name == "report-with-gaps.html"
    assert (stored / "results.csv").read_text() == table


@pytest.mark.parametrize(
    ("measure", "name", "message"),
    [
        (word_count, "topsim", "has a measure topsim already"),
        (word_count, "ambiguity", "has a measure ambiguity already"),
        (word_count, "../up", "cannot name a measure"),
        (lambda generation: 1, None, "cannot name a measure"),
        (lambda generation: generation.agent, "mine", "only the stored words"),
        (lambda generation: math.nan, "mine", "returned nan in generation 1"),
        (lambda generation: None, "mine", "no value in any finished cell"),
    ],
)
def test_a_measure_that_cannot_be_added_leaves_the_study_as_it_was(stored, measure, name, message):
    with pytest.raises(analysis.InputError, match=message):
        load_study(stored).add_measure(measure, name)
    assert not (stored / "measures").exists()


@pytest.mark.parametrize(
    ("measure", "need"), [("bits_on_attribute_3", "3 attributes"), ("speaker_consistency", "a walking game")]
)
def test_a_claim_on_a_word_measure_that_the_game_lacks_is_refused(measure, need, tmp_path):
    design = {
        "seeds": [0],
        "settings": {"scenario": "signalling"},
        "grid": {"vocabulary": [4, 8]},
        "claims": [{"measure": measure, "higher": "vocabulary=8", "lower": "vocabulary=4"}],
    }
    with pytest.raises(analysis.InputError, match=need):
        run_study(design, out=tmp_path / "out", dry_run=True)
