"""Bonuses for what has seldom been met in this episode."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable

import numpy as np
import torch
from torch import Tensor

from learners.bonuses.bonus import Bonus
from learners.core.layout import Layout
from learners.core.segments import Segment

Keys = Callable[[np.ndarray], Collection[Hashable]]  # what is counted in an observation's row
FIRST_SIGHTINGS = 50  # a power of the count, so high that no later sighting pays


class EpisodicCount(Bonus):
    """A step pays b, the sum over its keys of `size` / sightings ** `power`; with a `limit`, limit * tanh(b).

    Sightings include the present one, and those in the episode's first observation.
    """

    def __init__(self, keys: Keys, size: float, power: float, limit: float = 0.0) -> None:
        self._keys, self._size, self._power, self._limit = keys, size, power, limit
        self._sightings: dict[int, Counter[Hashable]] = defaultdict(Counter)  # by world

    def pay(self, segment: Segment) -> Tensor:
        before, after = segment.observations.cpu().numpy(), segment.outcomes.cpu().numpy()
        starts, novelty = segment.starts.cpu().numpy(), np.zeros(segment.starts.shape, np.float32)
        for step, world in np.ndindex(starts.shape):
            if starts[step, world]:
                self._sightings[world] = Counter(self._keys(before[step, world]))
            sightings, keys = self._sightings[world], self._keys(after[step, world])
            sightings.update(keys)
            novelty[step, world] = sum(sightings[key] ** -self._power for key in keys)
        bonus = self._size * torch.from_numpy(novelty).to(segment.rewards)
        return self._limit * bonus.tanh() if self._limit else bonus


def whole_view(layout: Layout) -> Keys:
    return lambda row: [row[layout.columns["image"]].tobytes()]


def distinct_cells(layout: Layout) -> Keys:
    columns, channels = layout.columns["image"], layout.shapes["image"][-1]
    return lambda row: set(row[columns].view(f"V{channels * row.itemsize}").tolist())


def one_column(column: int) -> Keys:
    return lambda row: [float(row[column])]
