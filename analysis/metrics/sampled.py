"""Measures for many sampled messages about each meaning. Information is in bits."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.special import gammaln

from analysis.metrics.corpus import Rows, paired_rows
from analysis.metrics.information import entropy, mutual_information

Pairs = Sequence[tuple[Hashable, Hashable]]


def entropy_given_meaning(meanings: Rows, messages: Rows) -> float:
    """The entropy, in bits, of the message given its meaning. It is 0 if each meaning has one message.

    Counting understates it where most of a meaning's messages occur only once.
    """
    rows = paired_rows(meanings, messages, any_shape=True)
    return round(entropy(rows) - entropy(meaning for meaning, _ in rows), 12)


def adjusted_mutual_information(meanings: Rows, messages: Rows) -> float:
    """The mutual information of meaning and message, on a scale from 0 for shuffled messages to 1.

    It is 1 if each gives the other, and does not grow with the mere number of distinct messages, as plain
    information does (Vinh et al., 2010, with the mean of the two entropies). It is NaN if shuffling could
    change nothing, as when every meaning and every message occurs once.
    """
    rows = paired_rows(meanings, messages, any_shape=True)
    return information_above_chance(rows, sum(map(entropy, zip(*rows, strict=True))) / 2)


def information_above_chance(pairs: Pairs, most: float) -> float:
    """The mutual information of the `pairs`, on a scale from that of shuffled pairs to the `most` bits."""
    by_chance = (
        _expected_information(*(Counter(side).values() for side in zip(*pairs, strict=True))) if pairs else 0
    )
    return (
        (mutual_information(pairs) - by_chance) / (most - by_chance) if most - by_chance > 1e-9 else math.nan
    )


def _expected_information(row_sums: Iterable[int], column_sums: Iterable[int]) -> float:
    """The mean over all tables of counts with these sums, in which each cell is hypergeometric."""
    rows, columns, bits = Counter(row_sums), Counter(column_sums), 0.0
    total = sum(rows.elements())
    for row, rows_alike in rows.items():
        for column, columns_alike in columns.items():
            cell = np.arange(max(1, row + column - total), min(row, column) + 1)
            log_chance = (
                _log_ways(row, cell) + _log_ways(total - row, column - cell) - _log_ways(total, column)
            )
            terms = np.exp(log_chance) * cell / total * np.log2(cell * total / (row * column))
            bits += rows_alike * columns_alike * terms.sum()
    return float(bits)


def _log_ways(among: int, chosen: np.ndarray | int) -> np.ndarray:
    return gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1)
