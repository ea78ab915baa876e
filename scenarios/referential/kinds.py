"""Landmark kinds: every combination of attribute values."""

import itertools
from collections.abc import Sequence

import numpy as np

_ATTRIBUTE_NAMES = ("colour", "size", "shape")
_COLOURS = ("red", "green", "blue", "yellow", "pink", "orange", "teal", "white")
_SHAPES = ("circle", "square", "triangle", "pentagon", "hexagon")
_SIZES = {
    2: ("small", "large"),
    3: ("small", "medium", "large"),
    4: ("tiny", "small", "large", "huge"),
    5: ("tiny", "small", "medium", "large", "huge"),
}


class Kinds:
    """Kinds are numbered with the last attribute changing fastest: in 3 x 2, kind = 2 x colour + size."""

    def __init__(self, attributes: Sequence[int]) -> None:
        self.attributes = tuple(attributes)
        # [kinds, attributes]
        self.values = np.array(list(itertools.product(*map(range, attributes))))
        # [kinds, features]. One-hot per attribute, so that no colour lies between two others.
        self.features = np.concatenate(
            [np.eye(count, dtype=np.float32)[self.values[:, i]] for i, count in enumerate(attributes)], axis=1
        )

    def __len__(self) -> int:
        return len(self.values)

    def differences(self, kinds: np.ndarray) -> np.ndarray:
        """In how many attributes each of `kinds` [n] differs from every kind: [n, kinds]."""
        return (self.values[kinds, None] != self.values).sum(-1)

    def attribute_name(self, attribute: int) -> str:
        return _ATTRIBUTE_NAMES[attribute] if attribute < 3 else f"attribute{attribute + 1}"

    def value_name(self, attribute: int, value: int) -> str:
        names = {0: _COLOURS, 1: _SIZES.get(self.attributes[attribute], ()), 2: _SHAPES}.get(attribute, ())
        return names[value] if value < len(names) else f"{self.attribute_name(attribute)}-{value}"

    def name(self, kind: int) -> str:
        return " ".join(self.value_name(i, value) for i, value in enumerate(self.values[kind]))
