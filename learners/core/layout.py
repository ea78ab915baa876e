"""Observations are flat rows with named parts."""

import math
from collections.abc import Mapping

from torch import Tensor


class Layout:
    """`shapes` lists the parts in the order in which they lie in a row."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self.shapes, self.size = dict(shapes), 0
        self.columns: dict[str, slice] = {}
        for name, shape in shapes.items():
            self.columns[name] = slice(self.size, self.size + math.prod(shape))
            self.size += math.prod(shape)

    def part(self, observations: Tensor, name: str) -> Tensor:
        """[..., size] -> [..., *shapes[name]]"""
        return observations[..., self.columns[name]].unflatten(-1, self.shapes[name])
