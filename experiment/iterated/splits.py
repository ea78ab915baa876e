"""Which kinds each generation trains on, and which no generation does."""

from collections.abc import Collection

import numpy as np

from analysis.core.errors import InputError
from experiment.core.seeds import derive_seed
from scenarios.talk import Kinds

_ATTEMPTS = 1000


def training_count(wanted: int | None, never_seen: int, total: int, least: int, noun: str = "kinds") -> int:
    """How many of the `total` each generation trains on."""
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


class Splits:
    """If it `covers`, a generation's kinds show every attribute value, so a regular code could name all."""

    def __init__(
        self,
        kinds: Kinds,
        per_generation: int | None,
        never_seen: int,
        seed: int,
        fewest: int = 1,
        covers: bool = True,
    ) -> None:
        """It takes the `fewest` kinds to fill a scene."""
        self._kinds, self._seed, self._covers = kinds, seed, covers
        least = max(*kinds.attributes, fewest)
        self.per_generation = training_count(per_generation, never_seen, len(kinds), least)
        random = np.random.default_rng(derive_seed(seed, "never seen"))
        self._spare_cover = self._cover(random)  # kept from the never-seen kinds, so that a split exists
        self.never_seen = self._spread(never_seen, random)

    def training(self, generation: int) -> Collection[int]:
        random = np.random.default_rng(derive_seed(self._seed, "split", generation))
        covers = (self._cover(random) for _ in range(_ATTEMPTS))
        cover = next((cover for cover in covers if cover.isdisjoint(self.never_seen)), self._spare_cover)
        rest = random.permutation(self._others(cover | set(self.never_seen))).tolist()
        return sorted([*cover, *rest[: self.per_generation - len(cover)]])

    def held_out(self, training: Collection[int]) -> Collection[int]:
        """Withheld from one generation, though its ancestors may have seen them."""
        return self._others({*training, *self.never_seen})

    def _others(self, kinds: set[int]) -> list[int]:
        return [kind for kind in range(len(self._kinds)) if kind not in kinds]

    def _cover(self, random: np.random.Generator) -> set[int]:
        """As few kinds as can show every value, chosen at random."""
        if not self._covers:
            return set()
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
