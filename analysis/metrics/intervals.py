"""The one interval over seeds: of a mean, or of a contrast between conditions that share their seeds.

It is Student's, stretched for a score near a bound. docs/claims.md gives the method and its coverage.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

LEVEL = 0.95
_DIGITS = 12  # Beyond these, a difference is a rounding error.
_FEWEST_OFF_BOUND = 3
# The ends of the names of measures that lie between 0 and 1.
_SHARES = (
    *("success", "baseline", "decoded", "posdis", "bosdis"),
    *("word_change", "synchrony", "expressivity", "ease_of_teaching"),
    *("language_score", "before_play", "lesson_recall", "unanswered", "unpicked", "look_up"),
    *("grammar_coverage", "ambiguity", "context_independence"),
)

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    defined: int
    undefined: int
    mean: float
    low: float
    high: float
    median: float


ESTIMATE = Estimate._fields


def estimate(values: ArrayLike, measure: str) -> Estimate:
    """The mean of one value for each seed, with its 95% interval. The name of the `measure` gives its bounds.

    NaN is counted and left out, and one value gives no interval.
    """
    return contrast(np.reshape(np.asarray(values, dtype=float), (-1, 1)), [1], measure)


def contrast(scores: ArrayLike, weights: ArrayLike, measure: str, level: float = LEVEL) -> Estimate:
    """`estimate` for each seed's weighted sum of `scores`, [seeds, conditions].

    A difference has the `weights` 1 and -1. A seed that lacks any of its scores is left out.
    """
    every, weights = np.asarray(scores, dtype=float), np.asarray(weights, dtype=float)
    scores = paired(every)
    sums, count = (scores @ weights).round(_DIGITS), len(scores)
    mean, median = (float(sums.mean()), float(np.median(sums))) if count else (math.nan, math.nan)
    low = high = math.nan
    if count > 1:
        ends = np.outer(weights[weights != 0], _bounds(scores, measure))
        low = max(mean - reach(scores, weights, measure, level, count), float(ends.min(axis=1).sum()))
        high = min(mean + reach(scores, -weights, measure, level, count), float(ends.max(axis=1).sum()))
    return Estimate(count, len(every) - count, mean, low, high, median)


def reach(scores: Floats, weights: Floats, measure: str, level: float, seeds: int) -> float:
    """How far below a contrast its interval would end, with so many `seeds` that spread as `scores` do."""
    floor, top = _bounds(scores, measure)
    per_deviation = float(stdtrit(seeds - 1, (1 + level) / 2)) / math.sqrt(seeds)
    students = per_deviation * spread(scores, weights)
    if math.isinf(top):
        return students
    shares = ((scores - floor) / (top - floor)).clip(0, 1).round(_DIGITS)
    stretches = [
        _stretch(column if weight > 0 else 1 - column, per_deviation)
        for column, weight in zip(shares.T, weights, strict=True)
    ]
    # Each condition's stretch counts by its share of the variance, as in Newcombe's interval of a difference.
    variances = weights**2 * shares.var(axis=0)
    stretched = students and students * math.sqrt(variances @ np.square(stretches) / variances.sum())
    return max(stretched, (top - floor) * _reach_of_ties(shares, weights, level, seeds))


def paired(scores: ArrayLike) -> Floats:
    """The rows of the seeds that have every score, sorted so that the order of the seeds does not matter."""
    every = np.asarray(scores, dtype=float)
    whole: Floats = every[~np.isnan(every).any(axis=1)]
    return whole[np.lexsort(whole.T)]


def spread(scores: Floats, weights: Floats) -> float:
    """The standard deviation of a contrast over seeds."""
    return round(float((scores @ weights).std(ddof=1)), _DIGITS)


def wilson(share: float, doubt: float) -> tuple[float, float]:
    """The least and greatest m with (share - m)² <= doubt * m * (1 - m). For n trials, `doubt` is z² / n."""
    half = math.sqrt(doubt * share * (1 - share) + doubt**2 / 4)
    return (share + doubt / 2 - half) / (1 + doubt), (share + doubt / 2 + half) / (1 + doubt)


def _stretch(shares: Floats, per_deviation: float) -> float:
    """How many times further down than Student's an interval reaches, if lower means can vary more."""
    mean, students = float(shares.mean()), per_deviation * float(shares.std(ddof=1))
    if students < 10**-_DIGITS:
        return 1.0
    return max(1.0, (mean - wilson(mean, students**2 / (mean * (1 - mean)))[0]) / students)


def _reach_of_ties(shares: Floats, weights: Floats, level: float, seeds: int) -> float:
    """Seeds at a bound show no spread, so each counts as a trial that could fail.

    That reach fades with each seed that leaves the bound. One that fell a little says little of how far
    seeds can fall, and must not close the interval.
    """
    lowest, reaches = wilson(1, float(ndtri((1 + level) / 2)) ** 2 / seeds)[0], [0.0]
    # The conditions may all be at the top, all at the floor, or at opposite ends.
    for bounds, falling in (1, weights > 0), (0, weights < 0), (weights > 0, weights != 0):
        doubt = 1 - (shares != bounds).any(axis=1).sum() / min(_FEWEST_OFF_BOUND, len(shares))
        rise, fall = (weights[falling & side].sum() for side in (weights > 0, weights < 0))
        reaches.append(float(doubt * (1 - lowest) * math.hypot(rise, fall)))
    return max(reaches)


def widest_difference(measure: str) -> float:
    """The most by which two scores of this `measure` can differ, if its name tells."""
    floor, top = _bounds(np.zeros(1), measure)
    return top - floor


def _bounds(scores: Floats, measure: str) -> tuple[float, float]:
    """A user's measure may be named like ours, so bounds that the scores pass do not count."""
    floor = 0 if measure.endswith(_SHARES) else -1 if "topsim" in measure else None
    if floor is None or scores.min() < floor - 1e-9 or scores.max() > 1 + 1e-9:
        return -math.inf, math.inf
    return floor, 1
