"""The kinds whose words a lineage stores and measures: all of them, or a fixed sample of too many."""

from collections.abc import Collection

import numpy as np

from scenarios.batched.pools import Shuffled, as_pool
from scenarios.kinds import MAX_KINDS, Kinds

_SAMPLE, _NEVER_SEEN_SAMPLE = 1000, 50


class Listing:
    """The listed `kinds` of a game, by number and in order. A game without talk has none."""

    def __init__(self, every: Kinds | None) -> None:
        self._every, self._total = every, len(every or ())
        self.is_sampled = self._total > MAX_KINDS
        self.kinds = sorted(
            Shuffled(self._total, 0, range(_SAMPLE)) if self.is_sampled else range(self._total)
        )

    @property
    def values(self) -> list[tuple[int, ...]]:
        """The attribute values of the `kinds`. A referent without labels has its place as its one value."""
        if self._every is None or not self._every.attributes:
            return [(place,) for place in range(len(self.kinds))]
        return list(map(tuple, self._every.values_of(self.kinds).tolist()))

    def include(self, never_seen: Collection[int]) -> None:
        """List some of the `never_seen` kinds too, which a sample of the whole game would miss."""
        self.kinds = sorted({*self.kinds, *self.sample(never_seen, _NEVER_SEEN_SAMPLE)})

    def sample(self, kinds: Collection[int], most: int = _SAMPLE) -> list[int]:
        """The `kinds` on which decoding accuracy is measured: all of them, unless they are too many."""
        if not self.is_sampled or len(kinds) <= most:
            return list(kinds)
        return as_pool(kinds, self._total).take(np.arange(most) * len(kinds) // most).tolist()

    def among(self, kinds: Collection[int] | None) -> list[int] | None:
        """Those of the `kinds` that are listed. None stays None, as in a game without talk."""
        lookup = set(kinds) if isinstance(kinds, list) else kinds
        return None if lookup is None else [kind for kind in self.kinds if kind in lookup]
