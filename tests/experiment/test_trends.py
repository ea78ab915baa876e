"""Claims of trend and of no difference, as a study reads them."""

import json

import pytest

from analysis.core.errors import InputError
from analysis.report import write_paper
from experiment.study import run_study
from experiment.study.design import read_design

SETTINGS = {"scenario": "signalling", "attributes": [3, 3], "generations": 1, "evaluation_episodes": 100}


def study(*claims, **sections):
    claims = [{"measure": "seen_success"} | claim for claim in claims]
    return {"seeds": [0, 1, 2], "settings": SETTINGS, "claims": claims, **sections}


def test_a_trend_has_a_series_in_order_wherever_only_its_setting_differs():
    grid = {"learner_args.width": [64, 16], "vocabulary": [8, 2, 4]}
    claims = {"rises_with": "Vocabulary"}, {"falls_with": "learner_args.width"}
    vocabulary, width = read_design(study(*claims, grid=grid)).claims
    assert vocabulary["series"] == [
        [f"vocabulary={size}, learner_args.width={each}" for size in (2, 4, 8)] for each in (64, 16)
    ]
    assert width["series"][0] == [
        "vocabulary=8, learner_args.width=16",
        "vocabulary=8, learner_args.width=64",
    ]
    named = {"large": {"vocabulary": 9}, "control": {"same_agent": True}, "small": {"vocabulary": 3}}
    assert read_design(study(claims[0], conditions=named)).claims[0]["series"] == [["small", "large"]]


TWO = {"conditions": {"a": {"vocabulary": 3}, "b": {"vocabulary": 9}}}


@pytest.mark.parametrize(
    ("claims", "sections", "message"),
    [
        ([{"rises_with": "vocabulry"}], TWO, "No conditions differ in 'vocabulry'"),
        ([{"rises_with": "generations"}], TWO, "No conditions differ in 'generations'"),
        ([{"rises_with": "learner"}], {"grid": {"learner": ["mlp", "gru"]}}, "no order"),
        ([{"falls_with": "same_agent"}], {"grid": {"same_agent": [True, False]}}, "no order"),
        (
            [{"rises_with": "vocabulary"}],
            {"conditions": {"a": {"vocabulary": 3}, "b": {}}},
            "'b' does not set",
        ),
        (
            [{"rises_with": "vocabulary"}],
            {"conditions": {"a": {"vocabulary": 3}, "b": {"vocabulary": 9, "learner": "gru"}}},
            "and in nothing else",
        ),
        ([{"rises_with": "vocabulary", "measure": "synchrony"}], TWO, "a population of 2"),
        ([{"rises_with": "vocabulary"}, {"higher": "a", "lower": "b"}], TWO, "earlier claim"),
        ([{"rises_with": "vocabulary", "higher": "a"}], TWO, "Give measure"),
        ([{"same": ["a", "b"]}], TWO, "a margin above 0"),
        ([{"same": ["a", "b"], "margin": 0}], TWO, "a margin above 0"),
        ([{"same": "ab", "margin": 0.1}], TWO, "Give measure"),
        ([{"same": ["a", "A"], "margin": 0.1}], TWO, "with itself"),
        ([{"same": ["a", "c"], "margin": 0.1}], TWO, "no condition 'c'"),
    ],
    ids=range(14),
)
def test_a_claim_that_cannot_be_judged_is_refused(claims, sections, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_study(study(*claims, **sections), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_trend_is_stored_reported_and_fixed(tmp_path):
    same = {"measure": "untrained_topsim", "same": ["first_updates=1", "first_updates=2"], "margin": 0.1}

    def sweep(*updates):
        return study(
            {"measure": "step", "rises_with": "first_updates"}, same, grid={"first_updates": updates}
        )

    out = run_study(sweep(1, 2, 3), out=tmp_path / "out", processes=1)
    trend, margin = json.loads((out / "summary.json").read_text())["claims"]
    assert (trend["rises_with"], trend["higher"], trend["verdict"]) == ("first_updates", None, "held")
    assert (margin["margin"], margin["level"], margin["verdict"]) == (0.1, 0.975, "held")
    assert "rises with first_updates" in (out / "report.html").read_text("utf-8")
    run_study(sweep(1, 2, 3), out=out, resume=True, dry_run=True)
    with pytest.raises(InputError, match="conditions of a trend"):
        run_study(sweep(1, 2, 3, 4), out=out, resume=True)
    write_paper(out)
    table = (out / "paper/claims.md").read_text("utf-8")
    assert "rises with" in table and "within 0.1" in table and "97.5% interval" in table
