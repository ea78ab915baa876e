"""Order a language's rows without looking at the names of its symbols or at the order they came in.

Sorting messages alphabetically would let a renaming change which rows a seeded sample picks. Instead a
symbol is known by a fingerprint of where it is used, and a row by its meaning and its symbols'
fingerprints. The two are refined in turn, as in colour refinement of a graph.
"""

from itertools import chain

import numpy as np

# Real languages settle in two or three rounds. Only thousands of interchangeable symbols need more, and
# it seldom matters which of those comes first.
MAX_ROUNDS = 64


def occurrences(messages: list[list[int]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, position and symbol of everything said: three arrays of shape [occurrences]."""
    lengths = np.array([len(message) for message in messages], dtype=int)
    rows = np.repeat(np.arange(len(messages)), lengths)
    positions = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
    return rows, positions, np.fromiter(chain.from_iterable(messages), int, len(rows))


def name_free_order(
    meanings: np.ndarray, counts: np.ndarray, messages: list[list[int]], silence: int | None
) -> np.ndarray:
    """Indices [rows] that sort distinct rows by meaning number, then by how their symbols are used."""
    rows, positions, symbols = occurrences(messages)
    symbol_prints = (np.arange(symbols.max() + 1) == silence).astype(np.uint64)
    row_prints = _combine(meanings, counts)
    classes = 0
    for _ in range(MAX_ROUNDS):
        # Sums do not depend on the order of their terms, and unsigned ones are exact.
        np.add.at(row_prints, rows, _combine(symbol_prints[symbols], positions))
        if len(np.unique(row_prints)) == len(row_prints):
            break
        np.add.at(symbol_prints, symbols, _combine(row_prints[rows], positions))
        _, members, sizes = np.unique(symbol_prints, return_index=True, return_counts=True)
        if len(sizes) == classes:
            # Symbols that use cannot tell apart are interchangeable, so any one may be singled out.
            symbol_prints[members[sizes.argmax()]] += np.uint64(1)
        classes = len(sizes)
    return np.lexsort((row_prints, meanings))


def _combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Hash two integer arrays, element by element, into 64 bits."""
    mixed = np.zeros(len(first), np.uint64)
    for part in (first, second, np.uint64(1)):
        mixed = (mixed + part.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(31)
    return mixed
