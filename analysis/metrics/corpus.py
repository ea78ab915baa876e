"""Turn meanings and messages into counted rows of integers, the form that the metrics work on."""

import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self, get_args

import numpy as np

from analysis.core.errors import InputError
from analysis.metrics.row_order import name_free_order
from analysis.metrics.shapes import ShapeDistance, Whole, is_missing

Rows = Iterable[Any]
"""One item a row. An item is a list, tuple, string or array; a lone value counts as a sequence of one."""


def as_tuples(rows: Rows) -> list[tuple[Hashable, ...]]:
    """Give every row as a tuple of plain Python values."""
    found = _items(rows)
    return found if _are_plain(found) else [tuple(chain.from_iterable(map(_values, row))) for row in found]


def meaning_rows(meanings: Rows, distance: object = None) -> list[tuple[Any, ...]]:
    """Give every meaning as a tuple of its items, each of which may still be an array.

    A set, or any meaning under a `distance` between shapes, has one item, which is a `Whole`.
    """
    if len(getattr(meanings, "columns", ())) == 1:  # where text is one value, and no row of letters
        meanings = [(cell,) if isinstance(cell, str) else cell for cell in np.asarray(meanings, object)[:, 0]]
    if not (isinstance(distance, str) and distance in get_args(ShapeDistance)):
        return _items(meanings, keeps_sets=True)
    if distance != "edit" and not hasattr(meanings, "columns"):  # Only a sequence can be spelt as a string.
        meanings = [(each,) if isinstance(each, str) else each for each in meanings]
    return _wholes(_items(meanings, keeps_sets=True), distance)


def any_meanings(meanings: Rows) -> list[tuple[Hashable, ...]]:
    """The `attribute_values` of meanings that have them. A set, sequence or tree is a single value."""
    rows = meaning_rows(meanings)
    if len(set(map(len, rows))) < 2:
        try:
            return attribute_values(rows)
        except InputError:
            if _is_array(rows):  # of pictures or logits, and no trees
                raise
    return _wholes(rows)


def _wholes(rows: list[tuple[Any, ...]], distance: str | None = None) -> list[tuple[Any, ...]]:
    return [(Whole.of(row[0] if is_whole(row) else row, distance),) for row in rows]


def is_whole(meaning: tuple[Any, ...]) -> bool:
    return len(meaning) == 1 and isinstance(meaning[0], Whole)


def _is_array(rows: list[tuple[Any, ...]]) -> bool:
    try:
        np.array(
            [[item.tolist() if hasattr(item, "tolist") else item for item in row] for row in rows], float
        )
    except (TypeError, ValueError):
        return False
    return True


def attribute_values(meanings: Rows) -> list[tuple[Hashable, ...]]:
    """Give every meaning as a tuple of plain Python values, one for each attribute."""
    rows = meaning_rows(meanings)
    if _are_plain(rows):
        return rows
    as_pictures = 'If the meanings are pictures, flatten each, or give meaning_distance="euclidean".'
    try:
        values = [list(map(_values, row)) for row in rows]
    except InputError as error:
        raise InputError(f"{error} {as_pictures}") from None
    # Leaving such padding out would move a value to another attribute.
    if len({tuple(at for at, value in enumerate(row) if not value) for row in values}) > 1:
        raise InputError(
            f"Some meanings have a one-hot of zeros where others have a value. Fill them in. {as_pictures}"
        )
    return [tuple(chain.from_iterable(row)) for row in values]


def _items(rows: Rows, keeps_sets: bool = False) -> list[tuple[Any, ...]]:
    if hasattr(rows, "tolist"):
        rows = rows.tolist()
    elif hasattr(rows, "__array__"):  # a data frame
        cells = np.asarray(rows, object)
        rows = (cells[:, 0] if cells.shape[1:] == (1,) else cells).tolist()  # one column holds whole rows
    rows = list(rows)
    if set(map(type, rows)) <= {tuple, list, str}:
        return list(map(tuple, rows))
    plain = [row.tolist() if hasattr(row, "tolist") else row for row in rows]
    if plain and isinstance(first := plain[0], Mapping):
        if not all(isinstance(row, Mapping) and row.keys() == first.keys() for row in plain):
            raise InputError(f"The first row has the keys {list(first)}. Give every row the same.")
        plain = [[row[key] for key in first] for row in plain]
    if keeps_sets:
        plain = [(Whole.of(row),) if isinstance(row, Set) else row for row in plain]
    return [tuple(row) if isinstance(row, Iterable) else (row,) for row in plain]


def _are_plain(rows: list[tuple[Any, ...]]) -> bool:
    return set(map(type, chain.from_iterable(rows))) <= {int, str, float, Whole}


def _values(item: Any) -> list[Hashable]:
    """What one item of a row stands for. A one-hot of zeros is padding, and stands for nothing."""
    # Tensors hash by identity, so equal symbols would look different until they are unwrapped.
    item = item.tolist() if hasattr(item, "tolist") else item
    if not isinstance(item, list):
        return [item]
    weights = [each.tolist() if hasattr(each, "tolist") else each for each in item]
    if len(weights) == 1 and not isinstance(weights[0], list):
        return weights
    if all(isinstance(each, int | float) and each >= 0 for each in weights):
        if not any(weights):
            return []
        if abs(sum(weights) - 1) < 0.01:
            return [weights.index(max(weights))]
    raise InputError(
        f"{reprlib.repr(item)} is no value, one-hot or probabilities. If it holds logits, take the argmax."
    )


def paired_rows(
    meanings: Rows, messages: Rows, any_shape: bool = False
) -> list[tuple[tuple[Hashable, ...], tuple[Hashable, ...]]]:
    """Pair each meaning with its message, checking that they fit together.

    A metric that only asks whether two meanings are the same can take meanings of `any_shape`.
    """
    meanings, messages = (any_meanings if any_shape else attribute_values)(meanings), as_tuples(messages)
    check_no_gaps("meaning", meanings)
    check_no_gaps("message", messages)
    if len(meanings) != len(messages):
        raise InputError(
            f"Got {len(meanings)} meanings and {len(messages)} messages. Give one message for each meaning."
        )
    widths = sorted(set(map(len, meanings)))
    if len(widths) > 1 or widths == [0]:
        raise InputError(
            f"Every meaning needs the same number of attributes, at least one, but these have {widths}. "
            'For sequences, sets or trees, give topsim a meaning_distance such as "edit".'
        )
    return list(zip(meanings, messages, strict=True))


def check_no_gaps(noun: str, rows: list[tuple[Hashable, ...]]) -> None:
    for gap in filter(is_missing, set(chain.from_iterable(rows))):
        number = next(at for at, row in enumerate(rows) if any(each is gap for each in row))
        raise InputError(f"The {noun} at index {number} holds {gap}. Fill in the gap, or leave it out.")


@dataclass(frozen=True)
class Corpus:
    """The distinct (meaning, message) rows of a language, with how often each occurs.

    Rows are sorted by meaning. Their order and the symbols' numbers depend neither on the order of the
    input nor on what its symbols are called, so seeded samples and shuffles do not either.
    """

    meanings: np.ndarray  # [meanings, attributes]: each distinct meaning, its values numbered from 0
    row_meanings: np.ndarray  # [rows]: index into `meanings`, ascending
    counts: np.ndarray  # [rows]
    messages: list[list[int]]  # [rows][length]
    silence: int | None = None  # the silent symbol's number, if it occurs
    given: Sequence[tuple[Hashable, ...]] = ()  # [meanings]: their values as they were given

    @classmethod
    def of(cls, meanings: Rows, messages: Rows, silence: Hashable = None) -> Self:
        """Group and number the rows of a language."""
        counted = Counter(paired_rows(meanings, messages))
        if not counted:
            return cls(np.zeros((0, 1), int), np.zeros(0, int), np.zeros(0, int), [])
        row_meanings, row_messages = zip(*counted, strict=True)
        values = np.column_stack([_number_values(column) for column in zip(*row_meanings, strict=True)])
        # Rows of big-endian numbers sort as their bytes do, and NumPy sorts bytes much faster than rows.
        as_bytes = values.astype(">u4").view(f"S{4 * values.shape[1]}").ravel()
        _, firsts, meaning_numbers = np.unique(as_bytes, return_index=True, return_inverse=True)
        counts, order = np.array(list(counted.values())), firsts
        if len(firsts) < len(counts):
            order = name_free_order(meaning_numbers, counts, *_number_symbols(row_messages, silence))
        numbered, silent = _number_symbols([row_messages[row] for row in order.tolist()], silence)
        return cls(
            values[firsts],
            meaning_numbers[order],
            counts[order],
            numbered,
            silent,
            [row_meanings[at] for at in firsts.tolist()],
        )

    @property
    def meaning_counts(self) -> np.ndarray:
        """How many input rows have each meaning: [meanings]."""
        return np.bincount(self.row_meanings, self.counts).astype(int)

    def sample(self, max_rows: int | None, seed: int) -> Self:
        """Draw `max_rows` input rows without replacement, unless the distinct rows are within that limit."""
        if max_rows is not None and max_rows < 3:
            raise InputError(f"A sample of {max_rows} rows is too small to correlate. Allow 3 rows or more.")
        if max_rows is None or len(self.counts) <= max_rows:
            return self
        counts = np.random.default_rng(seed).multivariate_hypergeometric(self.counts, max_rows)
        rows = np.flatnonzero(counts)
        kept, row_meanings = np.unique(self.row_meanings[rows], return_inverse=True)
        messages = [self.messages[row] for row in rows]
        given = [self.given[at] for at in kept]
        return type(self)(self.meanings[kept], row_meanings, counts[rows], messages, self.silence, given)


def _number_values(column: tuple[Hashable, ...]) -> list[int]:
    # Sorted as text, so that values of mixed types compare, and 10 and "10" land in the same place.
    names = sorted(set(column), key=lambda value: (str(value), type(value).__name__))
    numbers = {value: number for number, value in enumerate(names)}
    return [numbers[value] for value in column]


def _number_symbols(messages: Rows, silence: Hashable) -> tuple[list[list[int]], int | None]:
    """Number symbols by first appearance. Returns the messages and the number of `silence`."""
    numbers = {symbol: number for number, symbol in enumerate(dict.fromkeys(chain.from_iterable(messages)))}
    numbered = [[*map(numbers.__getitem__, message)] for message in messages]
    return numbered, None if silence is None else numbers.get(silence)
