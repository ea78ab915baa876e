"""Meanings with several axes, such as pictures, which some distances take as flat vectors."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, get_args

from analysis.core.errors import InputError
from analysis.metrics.corpus import Rows, any_meanings, attribute_values, is_whole, meaning_rows
from analysis.metrics.distances import MeaningDistance, VectorDistance
from analysis.metrics.shapes import ShapeDistance

Meanings = list[tuple[Hashable, ...]]


def read_meanings(meanings: Rows, distance: MeaningDistance) -> tuple[Meanings, Meanings]:
    """The meanings as attribute values, and in the form that `distance` measures.

    A distance between vectors measures every number of a meaning, so a one-hot does not become its argmax.
    A picture has no attributes other than its numbers. A set, sequence or tree is one value in both forms.
    """
    rows = meaning_rows(meanings, distance)
    if isinstance(distance, str) and distance in get_args(ShapeDistance):
        return rows, rows
    if any(map(is_whole, rows)) and not callable(distance):
        raise InputError(
            'Sets have no attributes to compare. Give meaning_distance="jaccard", or a function.'
        )
    is_of_vectors = isinstance(distance, str) and distance in get_args(VectorDistance)
    try:
        values = any_meanings(rows) if callable(distance) else attribute_values(rows)
    except InputError:
        if not (is_of_vectors or callable(distance)):
            raise
        values = _flattened(rows)
        return values, values
    return values, _flattened(rows) if is_of_vectors else values


def _flattened(rows: Iterable[Any]) -> Meanings:
    return [tuple(_numbers_in(row)) for row in rows]


def _numbers_in(nested: Any) -> Iterator[Hashable]:
    nested = nested.tolist() if hasattr(nested, "tolist") else nested
    if isinstance(nested, list | tuple):
        for part in nested:
            yield from _numbers_in(part)
    else:
        yield nested
