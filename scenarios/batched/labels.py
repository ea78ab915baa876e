"""Drawing referents by their labels: more examples of a target's labels, and distractors with others."""

import numpy as np

from scenarios.batched.game import BatchedGame
from scenarios.batched.pools import Pool
from scenarios.core.errors import WorldError


class ByLabel:
    """The referents of a `pool`, in groups with equal labels. Its length is the number of groups."""

    def __init__(self, game: BatchedGame, pool: Pool) -> None:
        assert game.referents is not None
        self._label_of = game.referents.labels
        self._members = pool.listed[self._label_of[pool.listed].argsort(kind="stable")]
        self._labels = self._label_of[self._members]  # sorted, so that a group is one stretch

    def __len__(self) -> int:
        return len(np.unique(self._labels))

    def examples_of(self, kinds: np.ndarray) -> np.ndarray:
        """For each of the `kinds`, how many referents of the pool have its labels."""
        return self._groups(kinds)[1]

    def alike(self, random: np.random.Generator, kinds: np.ndarray, count: int) -> np.ndarray:
        """[kinds, count]: other referents with each one's labels. If there are too few, it fills in."""
        starts, sizes = (each[:, None] for each in self._groups(kinds))
        # Floyd's algorithm draws one more than is wanted, in case the kind itself is among them.
        places = np.empty((len(kinds), 0), int)
        for left in range(count + 1, 0, -1):
            top = sizes - left
            drawn = random.integers(top.clip(0) + 1)
            places = np.hstack([places, np.where((top < 0) | (places == drawn).any(1)[:, None], top, drawn)])
        places = random.permuted(places, axis=1)
        found = np.where(places < 0, kinds[:, None], self._members.take(starts + places, mode="clip"))
        return np.take_along_axis(found, (found == kinds[:, None]).argsort(1, kind="stable"), 1)[:, :count]

    def unlike(self, random: np.random.Generator, kinds: np.ndarray, count: int) -> np.ndarray:
        """[kinds, count]: referents whose labels differ from that kind's and from one another's."""
        labels, starts, sizes = np.unique(self._labels, return_index=True, return_counts=True)
        if len(labels) <= count:
            raise WorldError(
                f"{count + 1} candidates must differ in their labels, but only {len(labels)} may appear. "
                "Lower candidates, or raise --train-kinds."
            )
        # A common label is a distractor more often, as it is a target more often.
        waits = random.exponential(size=(len(kinds), len(labels))) / sizes
        waits[labels == self._label_of[kinds][:, None]] = np.inf
        chosen = waits.argpartition(count - 1, axis=1)[:, :count]
        return self._members[starts[chosen] + random.integers(sizes[chosen])]

    def _groups(self, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the group of each of the `kinds` starts, and its size."""
        starts, ends = (self._labels.searchsorted(self._label_of[kinds], side) for side in ("left", "right"))
        return starts, ends - starts
