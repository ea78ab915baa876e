"""The verdict on a claim that one condition scores higher than another."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

JUDGEMENT = ("pairs", "difference", "low", "high", "verdict")
_FEWEST_PAIRS = 3


def judge(differences: ArrayLike) -> tuple[int, float, float, float, str]:
    """What JUDGEMENT names, from each seed's higher less lower. NaN is left out.

    The 95% interval is Student's, because a bootstrap of few seeds would let too many claims hold.
    Fewer than three pairs, or than half of the seeds, give no interval, and so are unclear.
    """
    every = np.asarray(differences, dtype=float).round(12)  # or a rounding error could hold
    pairs = len(defined := every[~np.isnan(every)])
    mean = float(defined.mean()) if pairs else math.nan
    if pairs < max(_FEWEST_PAIRS, len(every) / 2):
        return pairs, mean, math.nan, math.nan, "unclear"
    reach = float(stdtrit(pairs - 1, 0.975) * defined.std(ddof=1) / pairs**0.5)
    low, high = mean - reach, mean + reach
    return pairs, mean, low, high, "held" if low > 0 else "reversed" if high < 0 else "unclear"
