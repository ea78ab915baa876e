"""The verdict on a contrast between conditions, and the power to reach one."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, nctdtrinc

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.metrics.intervals import LEVEL, Floats, contrast, paired, reach, spread

POWER = 0.8
_FEWEST_PAIRS = 3
# A small pilot usually understates its spread, so power takes the upper limit that has this confidence.
_CAUTION = 0.6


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
    detectable = _detectable(paired(scores), np.asarray(weights, dtype=float), measure, level, pairs, wanted)
    return Judgement(pairs, mean, low, high, level, detectable, "unclear")


def has_enough_pairs(pairs: int, undefined: int) -> bool:
    """Whether a claim gets an interval: it needs three seeds, and half of those that were run."""
    return pairs >= max(_FEWEST_PAIRS, undefined)


def seeds_needed(scores: ArrayLike, weights: ArrayLike, difference: float, measure: str, claims: int) -> int:
    """The seeds with which `judge` holds a true `difference` 80% of the time, by a pilot's `scores`."""
    pilot, weights = paired(scores), np.asarray(weights, dtype=float)
    if len(pilot) < _FEWEST_PAIRS:
        raise InputError(
            f"Power needs {_FEWEST_PAIRS} seeds that have {measure} in both conditions, and the pilot has "
            f"{len(pilot)}. Run more seeds."
        )
    if not spread(pilot, weights):
        raise InputError(
            f"The pilot's difference in {measure} is the same in every seed, so its spread is unknown. "
            "Run more seeds, or choose a measure that is not at its bound."
        )
    level, counts = corrected_level(claims), range(_FEWEST_PAIRS, limits.SEEDS + 1)
    place = bisect_left(
        counts,
        True,
        key=lambda seeds: _detectable(pilot, weights, measure, level, seeds, POWER) <= difference,
    )
    if place == len(counts):
        raise InputError(
            f"A difference of {difference:g} in {measure} needs over {limits.SEEDS:,} seeds. "
            "Ask for a larger one."
        )
    return counts[place]


def _detectable(
    pilot: Floats, weights: Floats, measure: str, level: float, seeds: int, power: float
) -> float:
    """The true contrast that so many `seeds` would show to be above 0 with this `power`."""
    if not (observed := spread(pilot, weights)):
        return math.nan
    deviation = observed * math.sqrt((len(pilot) - 1) / chdtri(len(pilot) - 1, _CAUTION))
    needed_t = reach(pilot, weights, measure, level, seeds) / observed * math.sqrt(seeds)
    scale = max(1, needed_t / 100)  # SciPy is slow beyond that, where its answer is in proportion to t
    return float(scale * nctdtrinc(seeds - 1, 1 - power, needed_t / scale) * deviation / math.sqrt(seeds))
