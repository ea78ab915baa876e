"""Sets of kinds to draw from. Only a `Listed` one takes memory, so a game may have any number of kinds."""

import copy
import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

_MOST_WEIGHED = 100_000  # kinds whose probabilities are worked out one by one
_ROUNDS = 6


class Pool(Collection[int]):
    """The first so many kinds. Each kind of a pool has a place in it, from 0."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[int]:
        for start in range(0, len(self), 1000):
            yield from self.take(np.arange(start, min(start + 1000, len(self)))).tolist()

    def __contains__(self, kind: Any) -> bool:
        return bool(self.holds(np.array([kind]))[0])

    def take(self, places: np.ndarray) -> np.ndarray:
        return places

    def holds(self, kinds: np.ndarray) -> np.ndarray:
        return kinds < len(self)

    @cached_property
    def listed(self) -> np.ndarray:
        return self.take(np.arange(len(self)))

    def draw(self, random: np.random.Generator, count: int, power_law: float, total: int) -> np.ndarray:
        """Kind k of the `total` has the weight 1 / (k + 1) ** `power_law`."""
        if not power_law:
            return self.take(random.integers(len(self), size=count))
        if len(self) <= _MOST_WEIGHED:
            weights = (self.listed + 1.0) ** -power_law
            return random.choice(self.listed, count, p=weights / weights.sum())
        return self._draw_by_rejection(random, count, power_law, total)

    def distinct(self, random: np.random.Generator, rows: int, count: int) -> np.ndarray:
        """[rows, count]: uniform draws, none twice in a row. This is Floyd's algorithm."""
        places = np.empty((rows, count), int)
        for column, top in enumerate(range(len(self) - count, len(self))):
            drawn = random.integers(top + 1, size=rows)
            places[:, column] = np.where((places[:, :column] == drawn[:, None]).any(1), top, drawn)
        return self.take(random.permuted(places, axis=1))

    def _draw_by_rejection(
        self, random: np.random.Generator, count: int, power: float, total: int
    ) -> np.ndarray:
        """Proposes a band of ranks from 2^b to 2^(b + 1), and then a rank in it."""
        # From this pool's commonest kind on, or a steep law would hardly ever propose one that it holds.
        first = next(kind for kind in range(total) if kind in self) + 1
        starts = first * 2 ** np.arange((total // first).bit_length())
        weights, found = starts ** (1.0 - power), np.empty(0, int)
        while len(found) < count:
            start = random.choice(starts, 4 * count, p=weights / weights.sum())
            ranks = start + random.integers(start)
            kinds = ranks[(random.random(len(ranks)) < (start / ranks) ** power) & (ranks <= total)] - 1
            found = np.r_[found, kinds[self.holds(kinds)]]
        return found[:count]


class Listed(Pool):
    def __init__(self, kinds: Collection[int]) -> None:
        super().__init__(len(kinds))
        self._kinds = np.sort(np.fromiter(kinds, int))

    def take(self, places: np.ndarray) -> np.ndarray:
        return self._kinds[places]

    def holds(self, kinds: np.ndarray) -> np.ndarray:
        return self._kinds.take(self._kinds.searchsorted(kinds), mode="clip") == kinds


class Shuffled(Pool):
    """A `stretch` of the `total` kinds, once they are shuffled by `seed` and some are left `out`.

    The shuffle is a Feistel network, which finds one kind's place, or one place's kind, without the others.
    """

    def __init__(self, total: int, seed: int, stretch: range, out: Sequence[int] = ()) -> None:
        super().__init__(len(stretch))
        self._total, self._start, self._side = total, stretch.start, math.isqrt(total - 1) + 1
        self._keys = np.random.default_rng(seed).integers(2**63, size=_ROUNDS).astype(np.uint64)
        self._gaps = np.sort(self._shuffle(np.array(out, int), backwards=True))

    def rest(self) -> "Shuffled":
        """The stretch that follows this one, to the end."""
        rest = copy.copy(self)
        rest._start = self._start + len(self)
        rest._size = self._total - len(self._gaps) - rest._start
        vars(rest).pop("listed", None)
        return rest

    def take(self, places: np.ndarray) -> np.ndarray:
        places = places + self._start
        return self._shuffle(places + (self._gaps - np.arange(len(self._gaps))).searchsorted(places, "right"))

    def holds(self, kinds: np.ndarray) -> np.ndarray:
        positions = self._shuffle(kinds, backwards=True)
        before, through = (self._gaps.searchsorted(positions, side) for side in ("left", "right"))
        places = positions - before - self._start
        return (before == through) & (places >= 0) & (places < len(self))

    def _shuffle(self, numbers: np.ndarray, backwards: bool = False) -> np.ndarray:
        left, right = np.divmod(numbers, self._side)
        for key in self._keys[:: -1 if backwards else 1]:
            if backwards:
                left, right = (right - self._mix(left, key)) % self._side, left
            else:
                left, right = right, (left + self._mix(right, key)) % self._side
        numbers = left * self._side + right
        # The network shuffles a square. A number that lands beyond the kinds goes round again.
        if (beyond := numbers >= self._total).any():
            numbers[beyond] = self._shuffle(numbers[beyond], backwards)
        return numbers

    @staticmethod
    def _mix(numbers: np.ndarray, key: np.uint64) -> np.ndarray:
        mixed = (numbers.astype(np.uint64) + key) * np.uint64(0x9E3779B97F4A7C15)
        return ((mixed ^ (mixed >> 32)) * np.uint64(0xD6E8FEB86659FD93) >> 32).astype(int)


def as_pool(kinds: Collection[int] | None, total: int) -> Pool:
    """None stands for all the `total` kinds."""
    return Pool(total) if kinds is None else kinds if isinstance(kinds, Pool) else Listed(kinds)
