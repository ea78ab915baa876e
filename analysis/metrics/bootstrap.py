"""A mean over seeds, and how far it might move with other seeds."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

ESTIMATE = ("defined", "undefined", "mean", "low", "high", "median")
_RESAMPLES = 10_000


def estimate(values: ArrayLike) -> tuple[int, int, float, float, float, float]:
    """The numbers that ESTIMATE names. `low` and `high` bound a 95% percentile bootstrap of the mean.

    NaN is counted and left out. Fewer than two values give no interval.
    """
    every = np.asarray(values, dtype=float)
    defined = np.sort(every[~np.isnan(every)])  # so that the order of the seeds does not matter
    count = len(defined)
    low, high = np.quantile(_weights(count) @ defined, [0.025, 0.975]) if count > 1 else (math.nan, math.nan)
    mean, median = (defined.mean(), np.median(defined)) if count else (math.nan, math.nan)
    return count, len(every) - count, float(mean), float(low), float(high), float(median)


@lru_cache(maxsize=8)
def _weights(count: int) -> np.ndarray:
    """The share that each of `count` values has in each resample: [resamples, count]."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count
