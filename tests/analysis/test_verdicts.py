"""Intervals, verdicts and power. benchmarks/claims.py simulates many more studies."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import figures, load_study
from analysis.core.errors import InputError
from analysis.metrics.claims import judge
from analysis.metrics.intervals import contrast, estimate
from analysis.report.study_findings import claim_sentences
from analysis.runs.verdicts import Claim, judge_claims
from benchmarks import claims as simulation

NOISE = np.array([-0.03, 0.01, 0.02, -0.02, 0.03, -0.01])


@pytest.fixture
def claimed(make_study, editing):
    """`claimed(claims, condition=topsims, ...)` opens a study. In a condition "mute", nothing was learnt."""

    def make(claims, **topsims):
        cells = {
            name: [{"topsim": float(value), "seen": 0.4 if name == "mute" else 0.9} for value in values]
            for name, values in topsims.items()
        }
        with editing((folder := make_study(cells)) / "config.json") as config:
            config["claims"] = [{"measure": "topsim"} | claim for claim in claims]
        return load_study(folder)

    return make


def test_an_unbounded_difference_has_the_interval_of_a_paired_t_test():
    scores = np.random.default_rng(0).normal(size=(7, 2))
    theirs = stats.ttest_rel(*scores.T).confidence_interval(0.99)
    assert contrast(scores, [1, -1], "return", 0.99)[3:5] == pytest.approx(list(theirs))
    # These pass the bounds that the name suggests.
    assert contrast(scores, [1, -1], "own_success", 0.99)[3:5] == pytest.approx(list(theirs))


def test_an_interval_at_a_bound_keeps_a_width_and_stays_inside():
    wilsons = stats.binomtest(5, 5).proportion_ci(method="wilson")
    assert estimate([1] * 5, "success")[3:5] == pytest.approx(list(wilsons))
    assert estimate([0] * 5, "success")[3:5] == pytest.approx([0, 1 - wilsons.low])
    # Student's is 0.698 to 1.142. The lower end m solves (0.92 - m)² = 0.222² m (1 - m) / (0.92 * 0.08).
    assert estimate([1, 1, 1, 1, 0.6], "success")[3:5] == pytest.approx([0.51073, 1], abs=1e-5)


def test_an_interval_narrows_by_steps_as_seeds_leave_a_bound():
    widths = [1 - estimate([1] * (8 - off) + [0.999] * off, "success").low for off in range(4)]
    assert widths == pytest.approx(np.array([1, 2 / 3, 1 / 3, 0]) * widths[0], abs=0.003)
    assert widths[0] > 0.3


def test_the_interval_of_a_difference_turns_round_with_it():
    scores = np.c_[[1, 1, 0.99, 0.8, 1, 0.95], 0.6 + NOISE]
    forth, back = (contrast(scores, weights, "topsim") for weights in ([1, -1], [-1, 1]))
    assert (forth.low, forth.high) == pytest.approx((-back.high, -back.low))
    assert forth.mean - forth.low > forth.high - forth.mean


def test_a_perfect_condition_can_lead_but_two_need_many_seeds_to_be_the_same():
    assert judge(np.c_[np.ones(6), 0.9 + NOISE], [1, -1], "success").verdict == "held"
    for seeds, verdict in (5, "unclear"), (80, "held"):
        scores = np.ones((seeds, 2))
        for last in 1, 0.999:
            scores[-1, -1] = last
            assert judge(scores, [1, -1], "success", margin=0.05).verdict == verdict


@pytest.mark.parametrize(
    ("gap", "verdict"), [(0, "held"), (0.05, "unclear"), (0.1, "reversed"), (-0.1, "reversed")]
)
def test_no_difference_needs_the_whole_interval_within_the_margin(gap, verdict):
    assert judge(np.c_[gap + NOISE], [1], margin=0.05).verdict == verdict


def test_more_claims_need_more_evidence():
    final = pd.DataFrame({"condition": np.repeat(["a", "b"], 6), "seed": [*range(6)] * 2})
    final["score"] = [*(0.03 + NOISE), *np.zeros(6)]
    claim = Claim(measure="score", higher="a", lower="b")
    one, ten = (judge_claims([claim] * count, final, range(6)).iloc[0] for count in (1, 10))
    assert (one.verdict, one.level, ten.verdict, ten.level) == ("held", 0.95, "unclear", 0.995)
    assert ten.low == pytest.approx(stats.ttest_1samp(0.03 + NOISE, 0).confidence_interval(0.995).low)


def test_a_trend_is_the_mean_rise_of_a_line_through_each_series():
    scores = np.random.default_rng(0).normal(size=7)
    claim = Claim(measure="score", falls_with="noise", series=[list("abcd"), list("efg")])
    rises = [stats.linregress(np.linspace(0, 1, len(each)), each).slope for each in (scores[:4], scores[4:])]
    assert scores @ list(claim.weights.values()) == pytest.approx(-np.mean(rises))


def test_a_study_judges_and_describes_every_kind_of_claim(claimed):
    trend = {"rises_with": "dose", "series": [["low", "mid", "high"]]}
    study = claimed(
        [
            trend,
            {"falls_with": "dose", "series": trend["series"]},
            {"same": ["low", "mid"], "margin": 0.2},
            {"same": ["low", "mid"], "margin": 0.02},
            {"higher": "mid", "lower": "low"},
            {"rises_with": "dose", "series": [["mute", "mid", "high"]]},
        ],
        low=0.3 + NOISE,
        mid=0.31 + NOISE[::-1],
        high=0.8 - NOISE,
        mute=0.1 + NOISE,
    )
    assert study.claims["verdict"].tolist() == [
        "held",
        "reversed",
        "held",
        "unclear",
        "unclear",
        "no_language",
    ]
    assert study.claims["detectable"].notna().tolist() == [False, False, False, True, True, False]
    said = claim_sentences(study)
    assert "topsim rises with dose" in said[0] and "is +0.500 (99.17% interval" in said[0]
    assert "is the same in low as in mid, within 0.2" in said[2]
    assert "80% chance to show equal scores to be within 0." in said[3]
    assert f"80% chance to detect a true difference of {study.claims['detectable'][4]:.3f}" in said[4]
    assert "In mute, 6 of 6 lineages did not beat" in said[5]

    # One contrast has one interval, and power agrees with the difference that was detectable.
    claim, listed = study.claims.iloc[4], study.differences("topsim", "mid").iloc[0]
    assert (claim.low, claim.high, claim.level) == (listed.low, listed.high, listed.level)
    assert [study.power("topsim", "mid", "low", claim.detectable * each) for each in (1.001, 0.999)] == [6, 7]


def test_a_curve_has_no_band_where_its_seeds_are_equal(make_study):
    study = load_study(make_study({"a": [{"seen": 1.0}] * 3}))
    assert study.summary("seen_success")["low"][0] < 0.5
    band = figures.conditions(study, "seen_success").axes[0].collections[0]
    assert not any(len(path.vertices) for path in band.get_paths())


def test_a_claim_without_an_interval_has_none_among_the_differences(claimed):
    study = claimed([{"higher": "a", "lower": "b"}], a=[0.9, 0.8], b=[0.1, 0.001])
    assert study.claims["verdict"][0] == "unclear" and math.isnan(study.differences("topsim")["low"][0])


def test_power_is_that_of_the_paired_t_test(claimed):
    noise = np.resize(NOISE, 24)
    study = claimed([], a=noise, b=-noise)
    deviation = 2 * noise.std(ddof=1) * math.sqrt(23 / stats.chi2.ppf(0.4, 23))

    def power(seeds, claims):
        needed = stats.t.isf(0.025 / claims, seeds - 1)
        return stats.nct.sf(needed, seeds - 1, 0.03 / deviation * seeds**0.5)

    for claims in None, 10:
        seeds = study.power("topsim", "a", "b", 0.03, claims)
        assert power(seeds - 1, claims or 1) < 0.8 <= power(seeds, claims or 1)
    assert study.power("topsim", "a", "b", 2) == 3
    with pytest.raises(InputError, match="differ by 2 at most"):
        study.power("topsim", "a", "b", 10)


def test_power_refuses_what_it_cannot_tell(claimed):
    study = claimed([], a=0.5 + NOISE, b=0.4 + NOISE, c=0.5 - NOISE)
    for arguments, message in (
        (("topsin", "a", "c", 0.1), "no measure 'topsin'"),
        (("topsim", "a", "d", 0.1), "no condition 'd'"),
        (("topsim", "a", "a", 0.1), "with itself"),
        (("topsim", "a", "c", 0), "above 0"),
        (("topsim", "a", "c", "0.1"), "above 0"),
        (("topsim", "a", "c", 0.1, 0), "whole number"),
        (("topsim", "a", "c", 1e-6), "over 10,000 seeds"),
        (("topsim", "a", "b", 0.1), "spread is unknown"),
        (("synchrony", "a", "c", 0.1), "needs 3 seeds"),
    ):
        with pytest.raises(InputError, match=message):
            study.power(*arguments)


@pytest.mark.parametrize(
    "claim", [{"higher": "a"}, {"rises_with": "dose"}, {"same": ["a", "z"], "margin": 1}]
)
def test_a_damaged_claim_is_named(claim, claimed):
    with pytest.raises(InputError, match=r"config\.json"):
        claimed([claim], a=[0.5], b=[0.5])


@pytest.mark.parametrize(
    ("shape", "kind", "claims"),
    [
        ("unequal spreads", "difference", 10),
        ("skewed", "difference", 1),
        ("bimodal", "trend", 1),
        ("ceiling", "same", 1),
    ],
)
def test_false_claims_are_seldom_held(shape, kind, claims):
    assert simulation.falsely_held(np.random.default_rng(0), shape, kind, claims, studies=200) <= 0.05


def test_true_claims_are_held_with_the_seeds_that_power_gives():
    assert 0.75 <= simulation.held_with_power(np.random.default_rng(0), "normal", 10, 1, studies=250) <= 0.9


@pytest.mark.parametrize("shape", ["skewed", "ceiling"])
def test_five_seeds_near_a_bound_cover_their_mean(shape):
    """Student's interval alone covers 89% and 62%."""
    assert simulation.mean_covered(np.random.default_rng(0), shape, studies=1000) >= 0.92


def test_conditions_at_opposite_bounds_keep_an_interval():
    found = judge([[1, 0]] * 5, [1, -1], "seen_success")
    wilsons = 1 - stats.binomtest(5, 5).proportion_ci(method="wilson").low
    assert (found.low, found.high) == pytest.approx((1 - 2**0.5 * wilsons, 1)) and found.verdict == "held"


@pytest.mark.parametrize(
    "measure", ["grammar_coverage", "ambiguity", "context_independence", "language_score"]
)
def test_every_share_has_an_interval_within_its_bounds(measure):
    assert estimate([1, 1, 1, 1, 0.4], measure).high == 1
