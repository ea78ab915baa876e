"""Distances between all pairs of rows, as small whole numbers. Millions of pairs take milliseconds.

A table is [rows, rows], and only the part above its diagonal is to be read. It is worked on in strips that
fit the processor's cache.
"""

from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from analysis.metrics.distances import MessageDistance, check_lengths

_STRIP_PAIRS = 2**19
_TALLEST = 256  # rows, since a strip also holds what is below the diagonal
_STRIP_WORDS = 512  # rapidfuzz reads all the other words again for each strip


def strips(rows: int, height: int | None = None) -> Iterator[tuple[slice, slice]]:
    """The rows and columns of rectangles that cover the part of a table above its diagonal."""
    start = 0
    while start < rows:
        stop = start + (height or min(_TALLEST, max(1, _STRIP_PAIRS // (rows - start))))
        yield slice(start, stop), slice(start, None)
        start = stop


def in_columns(values: np.ndarray) -> np.ndarray:
    """Whole numbers [..., rows, places] as [places, ..., rows], in as few bytes as they need."""
    return np.ascontiguousarray(np.moveaxis(values, -1, 0), np.min_scalar_type(values.max(initial=0)))


def differences(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Hamming distances [..., some, others], of columns [places, ..., some] and [places, ..., others]."""
    found = np.zeros((*some.shape[1:], others.shape[-1]), np.min_scalar_type(len(some)))
    for ours, theirs in zip(some, others, strict=True):
        found += (ours[..., :, np.newaxis] != theirs[..., np.newaxis, :]).view(np.uint8)
    return found


def message_levels(messages: list[list[int]], kind: MessageDistance) -> tuple[np.ndarray, np.ndarray]:
    """Ascending values that include every distance, and a table of each pair's place among them."""
    check_lengths(kind, messages)
    count, lengths = len(messages), np.array([len(message) for message in messages])
    longest, is_even = int(lengths.max()), np.ptp(lengths) == 0
    table = np.zeros((count, count), np.min_scalar_type(longest))
    if kind == "hamming" or (is_even and longest <= 2):  # where no edit is shorter than a replacement
        symbols = in_columns(np.array(messages, int))
        for rows, columns in strips(count):
            table[rows, columns] = differences(symbols[:, rows], symbols[:, columns])
    else:
        for rows, columns in strips(count, _STRIP_WORDS):
            table[rows, columns] = cdist(
                messages[rows], messages[columns], scorer=Levenshtein.distance, dtype=table.dtype.type
            )
    if is_even or kind == "edit-raw":  # dividing all by one length changes no correlation
        return np.arange(int(table.max()) + 1.0), table
    return _divided(table, lengths, kind)


def _divided(edits: np.ndarray, lengths: np.ndarray, kind: MessageDistance) -> tuple[np.ndarray, np.ndarray]:
    """As `message_levels`, with the table of `edits` divided by each pair's mean or longer length."""
    distinct, length_numbers = np.unique(lengths, return_inverse=True)
    by_lengths = (
        np.add.outer(distinct, distinct) / 2 if kind == "edit" else np.maximum.outer(distinct, distinct)
    )
    divisors, divisor_numbers = np.unique(by_lengths, return_inverse=True)
    # A pair's key says both its divisor and its edits.
    width = int(edits.max()) + 1
    offsets = (divisor_numbers * width).astype(np.min_scalar_type(len(divisors) * width))[:, length_numbers]
    keys = [
        (strip, offsets[length_numbers[strip[0]], strip[1]] + edits[strip]) for strip in strips(len(edits))
    ]
    occurs = np.zeros(len(divisors) * width, bool)
    for _, some in keys:
        occurs[some] = True
    divisor_of, edits_of = np.divmod(np.flatnonzero(occurs), width)
    values, places = np.unique(edits_of / divisors[divisor_of].clip(0.5), return_inverse=True)
    levels = np.zeros(len(occurs), np.min_scalar_type(len(values)))
    levels[occurs] = places
    table = np.zeros(edits.shape, levels.dtype)
    for strip, some in keys:
        table[strip] = levels.take(some)
    return values, table
