"""Which kinds each generation trains on, and which no generation does."""

from collections.abc import Collection
from typing import TypeAlias

import numpy as np

from analysis.core.errors import InputError
from experiment.core.seeds import derive_seed
from scenarios.kinds import Kinds

# How many kinds to withhold from a whole lineage, or the numbers of the kinds that a user chose.
NeverSeen: TypeAlias = int | list[int]
COVER_ATTEMPTS = 20  # at a small set of kinds that shows every value
_ATTEMPTS = 1000


def training_count(wanted: int | None, never_seen: int, total: int, least: int, noun: str = "kinds") -> int:
    """How many of the `total` each generation trains on, given how many are `never_seen`."""
    if never_seen and total - never_seen < least:
        raise InputError(
            f"It takes {least:,} {noun} to show every attribute value and to fill a scene. With "
            f"{never_seen:,} never seen, those are more than the game's {total:,} {noun}. Lower "
            "--never-seen, or give the game more attribute values."
        )
    count = max(least, min(round(2 * total / 3), total - never_seen)) if wanted is None else wanted
    if count < least:
        raise InputError(
            f"--train-kinds {count} is too few: it takes {least} {noun} to show every attribute "
            f"value and to fill a scene. Choose {least} or more."
        )
    if count + never_seen > total:
        raise InputError(
            f"{count} training {noun} and {never_seen} never seen are more than the game's "
            f"{total} {noun}. Lower --train-kinds or --never-seen, or give the game more attribute values."
        )
    return count


def greedy_cover(values: np.ndarray) -> list[int]:
    """Few rows of `values` [rows, attributes] that show all of them: first those that add the most."""
    rows, shown, cover = [set(enumerate(row)) for row in values.tolist()], set[tuple[int, int]](), []
    for wanted in range(values.shape[1], 0, -1):
        for place, row in enumerate(rows):
            if len(row - shown) >= wanted:
                shown |= row
                cover.append(place)
    return cover


class Splits:
    """The training, held-out and never-seen kinds of a game whose kinds can be listed.

    If it `covers`, a generation's kinds show every attribute value, so that a regular code could name all.
    Never-seen kinds that a user chose may take every example of a value, and the other values are then shown.
    """

    _first: Collection[int] = ()

    def __init__(
        self,
        kinds: Kinds,
        per_generation: int | None,
        never_seen: NeverSeen,
        seed: int,
        fewest: int = 1,
        covers: bool = True,
    ) -> None:
        """It takes the `fewest` kinds to fill a scene."""
        self._kinds, self._seed, self._covers = kinds, seed, covers
        self._is_chosen = isinstance(never_seen, list)
        random = np.random.default_rng(derive_seed(seed, "never seen"))
        # The spare cover has no never-seen kind, so that a split always exists.
        if isinstance(never_seen, list):
            self.never_seen = never_seen
            self._spare_cover = min((self._cover(random) for _ in range(COVER_ATTEMPTS)), key=len)
            least = max(len(self._spare_cover), fewest)
            self.per_generation = training_count(per_generation, len(never_seen), len(kinds), least)
        else:
            least = max(*kinds.attributes, fewest)
            self.per_generation = training_count(per_generation, never_seen, len(kinds), least)
            self._spare_cover = self._cover(random)
            self.never_seen = self._spread(never_seen, random)

    def add_to_first(self, kinds: Collection[int]) -> None:
        """Let generation 1 train on these `kinds` too, except those that are never seen."""
        self._first = sorted({*self.training(1), *kinds}.difference(self.never_seen))

    def training(self, generation: int) -> Collection[int]:
        return self._first if generation == 1 and self._first else self._drawn(generation)

    def _drawn(self, generation: int) -> Collection[int]:
        random = np.random.default_rng(derive_seed(self._seed, "split", generation))
        covers = (self._cover(random) for _ in range(COVER_ATTEMPTS if self._is_chosen else _ATTEMPTS))
        fitting = (
            each for each in covers if each.isdisjoint(self.never_seen) and len(each) <= self.per_generation
        )
        cover = next(fitting, self._spare_cover)
        rest = random.permutation(self._others(cover | set(self.never_seen))).tolist()
        return sorted([*cover, *rest[: self.per_generation - len(cover)]])

    def held_out(self, training: Collection[int]) -> Collection[int]:
        """The kinds that are withheld from one generation, though its ancestors may have seen them."""
        return self._others({*training, *self.never_seen})

    def _others(self, kinds: set[int]) -> list[int]:
        return [kind for kind in range(len(self._kinds)) if kind not in kinds]

    def _cover(self, random: np.random.Generator) -> set[int]:
        """Few kinds that show every value, chosen at random."""
        if not self._covers:
            return set()
        if self._is_chosen:
            allowed = random.permutation(self._others(set(self.never_seen)))
            return set(allowed[greedy_cover(self._kinds.values_of(allowed))].tolist())
        counts = self._kinds.attributes
        columns = [random.permutation(np.resize(random.permutation(count), max(counts))) for count in counts]
        return set(np.ravel_multi_index(columns, counts).tolist())

    def _spread(self, count: int, random: np.random.Generator) -> list[int]:
        """Kinds that share as few values as can be, so that no value loses most of its examples."""
        features, chosen = self._kinds.features, []  # type: ignore[var-annotated]
        for _ in range(count):
            candidates = random.permutation(self._others({*self._spare_cover, *chosen}))
            chosen.append(int(candidates[(features[candidates] @ features[chosen].sum(0)).argmin()]))
        return sorted(chosen)
