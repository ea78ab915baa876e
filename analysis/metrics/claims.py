"""The verdict on a contrast between conditions, and the power to reach one."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.metrics.intervals import LEVEL, Floats, contrast, critical_value, reach, spread

POWER = 0.8
_FEWEST_PAIRS = 3


class Judgement(NamedTuple):
    pairs: int
    difference: float
    low: float
    high: float
    level: float
    detectable: float  # Of an unclear claim: the difference, or the margin, that these seeds had power for.
    verdict: str


def corrected_level(claims: int) -> float:
    """The level of each interval, so that those of all the `claims` are right together (Bonferroni)."""
    return 1 - (1 - LEVEL) / max(claims, 1)


def judge(
    scores: ArrayLike, weights: ArrayLike, measure: str = "", claims: int = 1, margin: float | None = None
) -> Judgement:
    """Judge one of so many `claims`: that a `contrast` is above 0, or is within a `margin` of 0."""
    level = corrected_level(claims)
    pairs, undefined, mean, low, high, _ = contrast(scores, weights, measure, level)
    if not has_enough_pairs(pairs, undefined):
        return Judgement(pairs, mean, math.nan, math.nan, level, math.nan, "unclear")
    if margin is None:
        is_held, is_reversed = low > 0, high < 0
    else:
        is_held, is_reversed = -margin < low and high < margin, low > margin or high < -margin
    if is_held or is_reversed:
        return Judgement(pairs, mean, low, high, level, math.nan, "held" if is_held else "reversed")
    # A margin can be missed on either side, so each side is allowed half of the misses.
    wanted = POWER if margin is None else (1 + POWER) / 2
    detectable = _Pilot(scores, weights, measure, level).detectable(wanted)
    return Judgement(pairs, mean, low, high, level, detectable, "unclear")


def has_enough_pairs(pairs: int, undefined: int) -> bool:
    """Whether a claim gets an interval: it needs three seeds, and half of those that were run."""
    return pairs >= max(_FEWEST_PAIRS, undefined)


def seeds_needed(scores: ArrayLike, weights: ArrayLike, difference: float, measure: str, claims: int) -> int:
    """The seeds with which `judge` holds a true `difference` 80% of the time, by a pilot's `scores`."""
    pilot = _Pilot(scores, weights, measure, corrected_level(claims))
    if not pilot.deviation:
        raise InputError(
            f"The pilot's difference in {measure} is the same in every seed, so its spread is unknown. "
            "Run more seeds, or choose a measure that is not at its bound."
        )
    counts = range(_FEWEST_PAIRS, limits.SEEDS + 1)
    place = bisect_left(counts, POWER, key=lambda seeds: pilot.power(difference, seeds))
    if place == len(counts):
        raise InputError(
            f"A difference of {difference:g} in {measure} needs over {limits.SEEDS:,} seeds. "
            "Ask for a larger one."
        )
    return counts[place]


class _Pilot:
    """The spread of a contrast in the seeds that were run, and what follows for a study of other seeds."""

    def __init__(self, scores: ArrayLike, weights: ArrayLike, measure: str, level: float) -> None:
        from scipy import stats  # slow to import

        every = np.asarray(scores, dtype=float)
        self._scores: Floats = every[~np.isnan(every).any(axis=1)]
        self._weights: Floats = np.asarray(weights, dtype=float)
        self._measure, self._level, self._noncentral_t = measure, level, stats.nct
        if (seeds := len(self._scores)) < _FEWEST_PAIRS:
            raise InputError(
                f"Power needs {_FEWEST_PAIRS} seeds that have {measure} in both conditions, and the pilot "
                f"has {seeds}. Run more seeds."
            )
        self._observed = spread(self._scores, self._weights)
        # A few seeds understate their spread more often than not. This is as likely too high as too low.
        self.deviation = self._observed * math.sqrt((seeds - 1) / stats.chi2.median(seeds - 1))

    def power(self, difference: float, seeds: int) -> float:
        below = reach(self._scores, self._weights, self._measure, self._level, seeds)
        needed, expected = below / self._observed, difference / self.deviation
        return float(self._noncentral_t.sf(needed * seeds**0.5, seeds - 1, min(expected, 1e3) * seeds**0.5))

    def detectable(self, power: float) -> float:
        from scipy.optimize import brentq

        if not self.deviation:
            return math.nan
        seeds = len(self._scores)
        largest = self.deviation * critical_value(self._level, seeds)
        while self.power(largest, seeds) < power:
            if (largest := 2 * largest) > 1e3 * self.deviation:
                return math.nan
        return float(brentq(lambda each: self.power(each, seeds) - power, 0, largest, xtol=largest * 1e-6))
