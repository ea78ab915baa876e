"""A study's results have the settings that vary and every measure, and no empty column."""

import pandas as pd
import pytest

from analysis import load_study
from analysis.report import write_study
from analysis.runs.study_settings import varied_settings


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
    table = pd.read_csv(write_study(folder).with_name("results.csv"))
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
