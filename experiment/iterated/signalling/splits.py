"""Splits of more kinds than can be listed, and of a user's referents."""

from collections.abc import Collection

import numpy as np

from analysis.core.errors import InputError
from experiment.core.seeds import derive_seed
from experiment.iterated.splits import Splits, training_count
from scenarios.signalling.pools import Shuffled
from scenarios.signalling.referents import Referents
from scenarios.talk import Kinds

_MOST_NEVER_SEEN = 100_000  # summary.json lists them


class SampledSplits(Splits):
    """Each generation trains on the first kinds of a shuffle. Only chance makes them show every value."""

    def __init__(
        self, kinds: Kinds, per_generation: int | None, never_seen: int, seed: int, fewest: int
    ) -> None:
        if never_seen > _MOST_NEVER_SEEN:
            raise InputError(f"--never-seen is at most {_MOST_NEVER_SEEN:,}. Lower it.")
        self._total, self._seed = len(kinds), seed
        least = max(*kinds.attributes, fewest)
        self.per_generation = training_count(per_generation, never_seen, self._total, least)
        self.never_seen = sorted(Shuffled(self._total, derive_seed(seed, "never seen"), range(never_seen)))

    def training(self, generation: int) -> Shuffled:
        seed = derive_seed(self._seed, "split", generation)
        return Shuffled(self._total, seed, range(self.per_generation), self.never_seen)

    def held_out(self, training: Collection[int]) -> Shuffled:
        assert isinstance(training, Shuffled)
        return training.rest()


class ReferentSplits(Splits):
    """`by_label`, the counts are of labels, and referents that share all their labels stay together.

    If it `covers` and has room to, every generation's referents show every value of every attribute.
    """

    def __init__(
        self,
        referents: Referents,
        by_label: bool,
        per_generation: int | None,
        never_seen: int,
        seed: int,
        fewest: int,
        covers: bool = True,
    ) -> None:
        self._referents, self._seed, self._covers = referents, seed, covers
        # A group goes by the number of its first referent.
        self._group_of = referents.labels if by_label else np.arange(len(referents))
        groups, sizes = np.unique(self._group_of, return_counts=True)
        least = max(2, int(np.sort(sizes).cumsum().searchsorted(fewest)) + 1)
        noun = "labels" if by_label else "kinds"
        self.per_generation = training_count(per_generation, never_seen, len(groups), least, noun)
        order = self._cover_first(groups, derive_seed(seed, "never seen"), len(groups) - never_seen)
        self._allowed, withheld = np.split(order, [len(groups) - never_seen])
        self.never_seen = self._members(withheld)

    def training(self, generation: int) -> list[int]:
        order = self._cover_first(
            self._allowed, derive_seed(self._seed, "split", generation), self.per_generation
        )
        return self._members(order[: self.per_generation])

    def held_out(self, training: Collection[int]) -> list[int]:
        return sorted(set(self._members(self._allowed)).difference(training))

    def _members(self, groups: np.ndarray) -> list[int]:
        return np.flatnonzero(np.isin(self._group_of, groups)).tolist()

    def _cover_first(self, groups: np.ndarray, seed: int, room: int) -> np.ndarray:
        """In a random order, but for the first to show each value, which lead if there is `room` for them."""
        order, is_first = np.random.default_rng(seed).permutation(groups), np.zeros(len(groups), bool)
        for values in self._referents.values[order].T:
            is_first[np.unique(values, return_index=True)[1]] = True
        return np.r_[order[is_first], order[~is_first]] if self._covers and is_first.sum() <= room else order
