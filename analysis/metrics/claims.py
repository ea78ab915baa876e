"""The verdict on a claim that one condition scores higher than another."""

import math

import numpy as np
from numpy.typing import ArrayLike

from analysis.metrics.intervals import estimate

JUDGEMENT = ("pairs", "difference", "low", "high", "verdict")
_FEWEST_PAIRS = 3


def judge(differences: ArrayLike) -> tuple[int, float, float, float, str]:
    """What JUDGEMENT names, from each seed's higher less lower. NaN is left out.

    Fewer than three pairs, or than half of the seeds, give no interval, and so are unclear.
    """
    rounded = np.asarray(differences, dtype=float).round(12)  # or a rounding error could hold
    pairs, undefined, mean, low, high, _ = estimate(rounded)
    if pairs < max(_FEWEST_PAIRS, undefined):
        return pairs, mean, math.nan, math.nan, "unclear"
    return pairs, mean, low, high, "held" if low > 0 else "reversed" if high < 0 else "unclear"
