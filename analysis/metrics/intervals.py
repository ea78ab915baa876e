"""A mean over seeds, and how far it might move with other seeds."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

ESTIMATE = ("defined", "undefined", "mean", "low", "high", "median")


def estimate(values: ArrayLike) -> tuple[int, int, float, float, float, float]:
    """The numbers that ESTIMATE names. NaN is counted and left out, and one value gives no interval.

    `low` and `high` bound Student's 95% interval of the mean. A bootstrap of few seeds would be too narrow.
    """
    every = np.asarray(values, dtype=float)
    defined = np.sort(every[~np.isnan(every)])  # so that the order of the seeds does not matter
    count = len(defined)
    mean, median = (float(defined.mean()), float(np.median(defined))) if count else (math.nan, math.nan)
    reach = float(stdtrit(count - 1, 0.975) * defined.std(ddof=1) / count**0.5) if count > 1 else math.nan
    return count, len(every) - count, mean, mean - reach, mean + reach, median
