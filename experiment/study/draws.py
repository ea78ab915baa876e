"""The order in which a [vary] table's combinations of values are tried."""

import itertools
import math
from collections.abc import Collection, Sequence

import numpy as np

Draw = tuple[int, ...]  # for each varied setting, the place of its value
_CANDIDATES = 1000


def next_draw(sizes: Sequence[int], taken: Sequence[Draw], barred: Collection[Draw] = ()) -> Draw | None:
    """A new combination for settings with so many values each, or None if none is left.

    It has the values that the `taken` draws have least, and among such, the pairs of values that they have
    least, so that settings do not change in step. It depends only on the draws so far, and so a longer
    series begins with the shorter one.
    """
    rng = np.random.default_rng([len(taken), len(barred)])
    earlier = np.array(taken, dtype=int).reshape(len(taken), len(sizes))
    if math.prod(sizes) <= _CANDIDATES + len(taken) + len(barred):
        offered = list(itertools.product(*map(range, sizes)))
    else:
        counts = [np.bincount(column, minlength=size) for column, size in zip(earlier.T, sizes, strict=True)]
        rarest = [rng.choice(np.flatnonzero(each == each.min()), _CANDIDATES) for each in counts]
        any_values = rng.integers(sizes, size=(_CANDIDATES, len(sizes)))
        offered = [tuple(row) for row in np.vstack([np.transpose(rarest), any_values]).tolist()]
    if not (candidates := sorted(set(offered).difference(taken, barred))):
        return None
    shared = (np.array(candidates)[:, None] == earlier).sum(axis=2)  # [candidates, taken]: values in common
    best = np.lexsort((rng.random(len(candidates)), (shared**2).sum(axis=1), shared.sum(axis=1)))[0]
    return candidates[best]
