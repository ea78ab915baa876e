"""Posdis and bosdis: whether each part of a message speaks of one attribute only."""

import math
from collections.abc import Hashable
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from analysis.metrics.corpus import Corpus, Rows
from analysis.metrics.row_order import occurrences

_FEW_MEANINGS = 16


def posdis(meanings: Rows, messages: Rows) -> float:
    """Positional disentanglement: how far each position of a message informs about one attribute only.

    Args:
        meanings: [rows][attributes].
        messages: [rows][length]. Past its end, a shorter message counts as holding a symbol of its own.

    Returns:
        A number from 0 to 1, or NaN with fewer than two attributes or no position that varies.
    """
    corpus = Corpus.of(meanings, messages)
    if not corpus.messages:
        return math.nan
    return float(Disentanglement.of_positions(corpus).score(corpus.meanings[np.newaxis])[0])


def bosdis(meanings: Rows, messages: Rows, silence: Hashable = None) -> float:
    """Bag-of-symbols disentanglement: how far each symbol's count informs about one attribute only.

    Args:
        meanings: [rows][attributes].
        messages: [rows][length]; lengths may differ.
        silence: A symbol to leave out. By default every symbol counts, 0 included.

    Returns:
        A number from 0 to 1, or NaN with fewer than two attributes or no count that varies.
    """
    corpus = Corpus.of(meanings, messages, silence)
    if not corpus.messages:
        return math.nan
    return float(Disentanglement.of_symbol_counts(corpus).score(corpus.meanings[np.newaxis])[0])


class Disentanglement:
    """The message side of posdis or bosdis, worked out once so that many assignments can be scored.

    A *part* is a position or a symbol. In each row it has a *state*: the symbol at that position, or the
    count of that symbol. Only parts present in a row are stored, so that a large vocabulary or one very
    long message costs no more than its text; "absent" is one more state, counted by subtraction.
    """

    def __init__(self, corpus: Corpus, rows: np.ndarray, parts: np.ndarray, states: np.ndarray) -> None:
        """`rows`, `parts` and `states` have one entry for each part present in each row."""
        meanings = len(corpus.meanings)
        stride = states.max(initial=0) + 1
        part_states, state_numbers = np.unique(parts * stride + states, return_inverse=True)
        counts, columns = corpus.counts[rows], corpus.row_meanings[rows]
        self._state_parts = part_states // stride
        self._by_state = csr_array((counts, (state_numbers, columns)), (len(part_states), meanings))
        self._by_part = csr_array((counts, (parts, columns)), (parts.max(initial=0) + 1, meanings))
        self._meaning_counts = corpus.meaning_counts
        whole_numbers = np.arange(corpus.counts.sum() + 1)
        self._n_log_n = whole_numbers * np.log2(np.maximum(whole_numbers, 1))
        self._entropy = self._entropy_given(np.zeros((1, meanings), int))[0]
        self.size = self._by_state.nnz + corpus.meanings.size  # array elements that one assignment needs

    @classmethod
    def of_positions(cls, corpus: Corpus) -> Self:
        """The scorer for posdis."""
        return cls(corpus, *occurrences(corpus.messages))

    @classmethod
    def of_symbol_counts(cls, corpus: Corpus) -> Self:
        """The scorer for bosdis."""
        rows, _, symbols = occurrences(corpus.messages)
        stride = symbols.max(initial=0) + 1
        present, repeats = np.unique((rows * stride + symbols)[symbols != corpus.silence], return_counts=True)
        return cls(corpus, present // stride, present % stride, repeats)

    def score(self, assignments: np.ndarray) -> np.ndarray:
        """The score [assignments] for attribute values [assignments, meanings, attributes]."""
        varying = self._entropy > 0
        if assignments.shape[2] < 2 or not varying.any():
            return np.full(len(assignments), np.nan)
        # I(part; attribute) = H(part) - H(part | attribute), so the least left over is the best attribute.
        left_over = np.sort([self._entropy_given(values) for values in assignments.transpose(2, 0, 1)], 0)
        gaps = (left_over[1] - left_over[0])[:, varying]
        return (gaps / self._entropy[varying]).mean(axis=1).round(12)

    def _entropy_given(self, values: np.ndarray) -> np.ndarray:
        """H(part | attribute) times the row count, [assignments, parts], for values [assignments, meanings].

        It is a sum with a term for each value, and that term depends only on which meanings have the value.
        """
        count, meanings = values.shape
        width = values.max() + 1
        columns = values + width * np.arange(count)[:, np.newaxis]
        if meanings <= _FEW_MEANINGS and count > 1:
            # The same few sets of meanings come up again and again, so each is worked out once.
            as_bits = np.bincount(columns.ravel(), np.tile(2 ** np.arange(meanings), count), count * width)
            sets, places = np.unique(as_bits.astype(int), return_inverse=True)
            has_value = csr_array(sets >> np.arange(meanings)[:, np.newaxis] & 1)
            return self._summed_terms(has_value, 1)[places.reshape(count, width).T].sum(axis=0)
        starts = count * np.arange(meanings + 1)
        has_value = csr_array(
            (np.ones(columns.size, int), columns.T.ravel(), starts), (meanings, count * width)
        )
        return self._summed_terms(has_value, width)

    def _summed_terms(self, has_value: csr_array, width: int) -> np.ndarray:
        """[columns / width, parts]: the terms of each `width` columns of `has_value` [meanings, columns].

        A value's term is n log n of its rows, less the same for each state of the part in those rows.
        """
        count, parts = has_value.shape[1] // width, self._by_part.shape[0]
        column_offsets = np.repeat(parts * np.arange(count), width)

        present = (self._by_part @ has_value).tocoo()
        totals = (self._meaning_counts @ has_value)[present.col]
        absent_terms = self._n_log_n[totals] - self._n_log_n[totals - present.data]
        entropy = np.bincount(column_offsets[present.col] + present.row, absent_terms, count * parts)

        states = (self._by_state @ has_value).tocoo()
        cells = column_offsets[states.col] + self._state_parts[states.row]
        return (entropy - np.bincount(cells, self._n_log_n[states.data], count * parts)).reshape(count, parts)
