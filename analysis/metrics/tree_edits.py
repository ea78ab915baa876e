"""The edit distance between ordered trees (Zhang and Shasha, 1989), for all pairs at once.

A tree is a leaf, which is any value, or a tuple of trees, which is a node without a label. The distance is
the fewest nodes to insert, delete or relabel. A deleted node's children take its place.
"""

from collections.abc import Hashable, Sequence
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

_FORESTS = 2000  # in a batch, so that a table of their distances stays small
_NODE = object()  # the label of every node that is no leaf

Forest = tuple[Any, ...]


def tree_edit_distances(trees: Sequence[Any]) -> np.ndarray:
    """[trees, trees]."""
    labels: dict[Hashable, int] = {}
    batches = [_Forests(labels)]
    for place, tree in enumerate(trees):
        if len(batches[-1].steps) > _FORESTS:
            batches.append(_Forests(labels))
        batches[-1].add(place, tree)
    found = np.zeros((len(trees), len(trees)))
    for one, other in combinations_with_replacement(batches, 2):
        block = _between(one, other)[np.ix_(one.roots, other.roots)]
        found[np.ix_(one.places, other.places)], found[np.ix_(other.places, one.places)] = block, block.T
    return found


class _Forests:
    """Some trees, and every forest that is met in taking them apart from the right. The empty one is 0."""

    def __init__(self, labels: dict[Hashable, int]) -> None:
        self.places: list[int] = []  # of the trees, among all trees
        self.roots: list[int] = []  # their numbers as forests
        # For each forest: its nodes; its last root's label; and the forests that are left without that root,
        # without that root's whole tree, and under that root.
        self.steps = [(0, 0, 0, 0, 0)]
        self._numbers: dict[Forest, int] = {(): 0}
        self._labels = labels

    def add(self, place: int, tree: Any) -> None:
        self.places.append(place)
        self.roots.append(self._number((tree,)))

    def _number(self, forest: Forest) -> int:
        waiting = [forest]  # Recursion would go as deep as the forest has nodes.
        while waiting:
            if (current := waiting.pop()) in self._numbers:
                continue
            before, last = current[:-1], current[-1]
            label, children = (_NODE, last) if isinstance(last, tuple) else (last, ())
            parts = before + children, before, children
            if missing := [part for part in parts if part not in self._numbers]:
                waiting += [current, *missing]
                continue
            rootless, left, under = map(self._numbers.__getitem__, parts)
            self._numbers[current] = len(self.steps)
            label_number = self._labels.setdefault(label, len(self._labels))
            self.steps.append((self.steps[rootless][0] + 1, label_number, rootless, left, under))
        return self._numbers[forest]


def _between(one: _Forests, other: _Forests) -> np.ndarray:
    """The distances [one's forests, the other's], filled in from the smallest forests up."""
    first, second = np.array(one.steps), np.array(other.steps)
    found = np.add.outer(first[:, 0], second[:, 0]).astype(np.int32)  # which is right beside the empty forest
    by_size = ([np.flatnonzero(s[:, 0] == size) for size in np.unique(s[1:, 0])] for s in (first, second))
    for rows, columns in product(*by_size):
        rows = rows[:, None]
        _, label, rootless, left, under = first[rows].transpose(2, 0, 1)
        _, other_label, other_rootless, other_left, other_under = second[columns].T
        matched = found[left, other_left] + found[under, other_under] + (label != other_label)
        unmatched = 1 + np.minimum(found[rootless, columns], found[rows, other_rootless])
        found[rows, columns] = np.minimum(matched, unmatched)
    return found
