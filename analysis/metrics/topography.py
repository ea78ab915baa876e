"""Topographic similarity: whether similar meanings get similar messages."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

import numpy as np

from analysis.core.errors import check_choice
from analysis.core.spacing import evenly_spaced
from analysis.metrics.corpus import Corpus, Rows, as_tuples
from analysis.metrics.distances import (
    Correlation,
    MeaningDistance,
    MessageDistance,
    check_message_distance,
    meaning_distances,
)
from analysis.metrics.pair_tables import differences, in_columns, message_levels, strips
from analysis.metrics.pictures import read_meanings

MAX_ROWS = 3000  # Pairs grow with the square of this: 4.5 million of them, in a few hundred MB.
_POINTS = 500  # Their distances all differ, which makes each pair far slower to rank.
_FEW_ROWS = 100  # up to which many shuffles are best scored in one array


def topsim(
    meanings: Rows,
    messages: Rows,
    *,
    max_rows: int | None = MAX_ROWS,
    seed: int = 0,
    message_distance: MessageDistance = "edit",
    meaning_distance: MeaningDistance = "hamming",
    correlation: Correlation = "spearman",
) -> float:
    """Topographic similarity: the correlation of distances between meanings and between their messages.

    Pairs of rows that have the same meaning are left out.

    Args:
        meanings: [rows][attributes], or a set, sequence or tree for each row.
        messages: [rows][length]; lengths may differ.
        max_rows: With more distinct rows than this, a sample of this size is scored, with a warning.
            None scores them all.
        seed: The seed of that sample.
        message_distance: "edit" is edit distance over the pair's mean length, "edit-longer" over the longer
            one's, and "edit-raw" undivided. "hamming" counts the places that differ, so it can read a code
            in timing, but needs messages of one length.
        meaning_distance: "hamming" counts the attributes that differ. "euclidean" and "cosine" take a meaning
            as a vector, and flatten a picture. A list has "category", "quantity" or an angle's period for
            each attribute, and their distances, each from 0 to 1, are summed. "jaccard" compares sets,
            "edit" sequences and "tree-edit" nested lists, each of any size. A function is given two meanings
            as tuples, or as frozensets if they are sets, and must be symmetric.
        correlation: "spearman" or "pearson".

    Returns:
        A number from -1 to 1, or NaN if either distance is the same for every pair.
    """
    check_message_distance(message_distance)
    _, measured = read_meanings(meanings, meaning_distance)
    corpus = Corpus.of(measured, messages)
    sample = corpus.sample(max_rows, seed)
    if sample is not corpus:
        warnings.warn(f"topsim sampled {max_rows} rows; max_rows=None scores them all.", stacklevel=2)
    return _unshuffled(sample, message_distance, meaning_distance, correlation)


def hamming_topsim(meanings: Rows, messages: Rows, max_rows: int | None = None, seed: int = 0) -> float:
    """Topsim by Hamming distance, or NaN if messages differ in length. Any sample is drawn silently."""
    if len(set(map(len, messages := as_tuples(messages)))) > 1:
        return math.nan
    return _unshuffled(Corpus.of(meanings, messages).sample(max_rows, seed), "hamming")


def spread_points(points: np.ndarray, words: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """As many of the `points` [rows, size] and their `words` as a run's topsim uses, evenly spaced."""
    rows = evenly_spaced(range(len(points)), _POINTS)
    return points[rows].astype(float), [words[row] for row in rows]


def topsim_of_points(points: np.ndarray, words: Sequence[Any]) -> float:
    """The topsim of a run whose meanings are `points` [rows, size], by their Euclidean distances."""
    return topsim(*spread_points(points, words), meaning_distance="euclidean")


def dictionary_topsims(
    meanings: Sequence[Sequence[int]], languages: Iterable[Sequence[Any]]
) -> Iterator[tuple[float, float]]:
    """Yield `topsim` and `hamming_topsim` of each language, which has a word for each of the `meanings`.

    Values and symbols must be whole numbers from 0, which spares checking and numbering them every time.
    """
    distinct, numbers = np.unique(meanings, axis=0, return_inverse=True)
    order, counts = np.argsort(numbers), np.ones(len(numbers), int)
    for words in languages:
        corpus = Corpus(distinct, numbers[order], counts, [words[row] for row in order.tolist()])
        is_even = len(set(map(len, words))) == 1
        yield _unshuffled(corpus, "edit"), _unshuffled(corpus, "hamming") if is_even else math.nan


def _unshuffled(corpus: Corpus, *distances: Any) -> float:
    """The topsim of a corpus as it is. `distances` are the arguments of `topography`."""
    if len(corpus.meanings) < 2:
        return math.nan
    scorer = topography(corpus, *distances)
    return float(scorer.score(scorer.meanings[np.newaxis])[0])


def topography(
    corpus: Corpus,
    message_distance: MessageDistance = "edit",
    meaning_distance: MeaningDistance = "hamming",
    correlation: Correlation = "spearman",
    assignments: int = 1,
) -> "Topography":
    """The faster scorer for about so many `assignments`. Both give the same scores."""
    check_choice("correlation", correlation, get_args(Correlation))
    rows, distinct_rows, meanings = int(corpus.counts.sum()), len(corpus.counts), len(corpus.meanings)
    # A weighted pair costs several times as much as a counted one.
    weighing, counting = 8 * distinct_rows**2 + 6 * assignments * meanings**2, assignments * rows**2
    is_hamming = isinstance(meaning_distance, str) and meaning_distance == "hamming"
    if is_hamming and rows > _FEW_ROWS and counting < weighing:
        return CountedTopography(corpus, message_distance, correlation)
    return WeightedTopography(corpus, message_distance, None if is_hamming else meaning_distance, correlation)


class Topography(ABC):
    """The message side of topsim, worked out once so that many assignments of meanings can be scored.

    Needs two meanings or more. Rows that share a meaning are not paired, since their distances of (0, 0)
    would inflate the score. A *level* is a distance's place among the ascending distances.
    """

    def __init__(self, corpus: Corpus, correlation: Correlation) -> None:
        self._by_rank = correlation == "spearman"
        self.meanings = corpus.meanings  # what `score` is given orders of
        self.size = len(corpus.meanings) ** 2  # array elements that scoring one assignment needs
        self._distances = np.arange(corpus.meanings.shape[1] + 1.0)  # between meanings, ascending

    def score(self, assignments: np.ndarray) -> np.ndarray:
        """Topsim [assignments] for orders of `self.meanings`, [assignments, meanings, attributes]."""
        weights, rank_sums, message_spread = self._totals(assignments)
        ranks = self._centred(self._distances, weights)
        spread = np.sqrt((weights * ranks**2).sum(axis=1) * message_spread)
        covariance = (ranks * rank_sums).sum(axis=1)
        return np.divide(covariance, spread, out=np.full(len(spread), np.nan), where=spread > 0).round(12)

    @abstractmethod
    def _totals(self, assignments: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The number of pairs at each level of meaning distance, and the sum of their centred message ranks.

        Both are [assignments, levels]. Last comes the sum of all those ranks' squares.
        """

    def _centred(self, distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Ascending `distances`, or their ranks, less the mean. `weights` [..., levels] count the pairs."""
        total = weights.sum(axis=-1, keepdims=True)
        if self._by_rank:
            return weights.cumsum(axis=-1) - weights / 2 - total / 2
        return distances - (weights / total * distances).sum(axis=-1, keepdims=True)


class CountedTopography(Topography):
    """For many rows that seldom repeat: counts the pairs at each Hamming distance and message level."""

    def __init__(self, corpus: Corpus, message_distance: MessageDistance, correlation: Correlation) -> None:
        super().__init__(corpus, correlation)
        rows = np.arange(len(corpus.counts)).repeat(corpus.counts)
        self._row_meanings = corpus.row_meanings[rows]
        messages = [corpus.messages[row] for row in rows.tolist()]
        self._message_distances, self._levels = message_levels(messages, message_distance)

    def _totals(self, assignments: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        pairs = np.array([self._pairs(in_columns(values[self._row_meanings])) for values in assignments])
        level_weights = pairs[0].sum(axis=0)
        ranks = self._centred(self._message_distances, level_weights)
        return pairs.sum(axis=2), pairs @ ranks, level_weights @ ranks**2

    def _pairs(self, values: np.ndarray) -> np.ndarray:
        """Counts [meaning levels, message levels], for the rows' attribute `values` [attributes, rows]."""
        width = len(self._message_distances)
        counts = np.zeros(len(self._distances) * width)
        for rows, columns in strips(len(self._levels)):
            cells = differences(values[:, rows], values[:, columns])
            cells[:, : len(cells)] *= ~np.tri(len(cells), dtype=bool)  # each pair once: the rest go with 0
            cells = cells.astype(np.min_scalar_type(len(counts)), copy=False)
            cells *= width
            cells += self._levels[rows, columns]
            counts += np.bincount(cells.ravel(), minlength=len(counts))
        counts[:width] = 0  # the pairs that share a meaning
        return counts.reshape(-1, width)


class WeightedTopography(Topography):
    """For any rows and distances. A pair of distinct rows weighs the product of their counts."""

    def __init__(
        self,
        corpus: Corpus,
        message_distance: MessageDistance,
        meaning_distance: MeaningDistance | None,
        correlation: Correlation,
    ) -> None:
        """A `meaning_distance` of None is Hamming's, which is computed and not looked up."""
        super().__init__(corpus, correlation)
        meanings, self._levels = len(corpus.meanings), None
        if meaning_distance is not None:
            apart = meaning_distances(corpus.given, meaning_distance)
            self._distances = np.unique(apart)
            self._levels = np.searchsorted(self._distances, apart)
            self.meanings = np.arange(meanings)[:, np.newaxis]
        row_pairs = np.less.outer(corpus.row_meanings, corpus.row_meanings)
        counts = corpus.counts.astype(float)
        weights = np.outer(counts, counts)[row_pairs]
        distances, table = message_levels(corpus.messages, message_distance)
        levels = table[row_pairs]
        level_weights = np.bincount(levels, weights, len(distances))
        ranks = self._centred(distances, level_weights)
        self._message_spread = level_weights @ ranks**2
        rank_sums = weights * ranks[levels]

        self._pairs = ~np.tri(meanings, dtype=bool)
        if meanings < len(counts):
            # A meaning's rows move together in a shuffle, so only totals per pair of meanings matter.
            cells = np.add.outer(corpus.row_meanings * meanings, corpus.row_meanings)[row_pairs]
            weights, rank_sums = (
                np.bincount(cells, values, meanings**2)[self._pairs.ravel()]
                for values in (weights, rank_sums)
            )
        self._weights, self._rank_sums = weights, rank_sums

    def _totals(self, assignments: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        count, levels = len(assignments), len(self._distances)
        if self._levels is None:
            table = differences(values := in_columns(assignments), values)
        else:
            table = self._levels[assignments, assignments.transpose(0, 2, 1)]
        distances = table[np.broadcast_to(self._pairs, table.shape)].reshape(count, -1)
        cells = (distances + levels * np.arange(count)[:, np.newaxis]).ravel()
        weights, rank_sums = (
            np.bincount(cells, np.broadcast_to(values, distances.shape).ravel(), count * levels)
            for values in (self._weights, self._rank_sums)
        )
        return weights.reshape(count, -1), rank_sums.reshape(count, -1), self._message_spread
