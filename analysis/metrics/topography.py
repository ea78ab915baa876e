"""Topographic similarity: whether similar meanings get similar messages."""

import math
import warnings
from typing import get_args

import numpy as np

from analysis.core.errors import check_choice
from analysis.metrics.corpus import Corpus, Rows, as_tuples
from analysis.metrics.distances import (
    Correlation,
    MeaningDistance,
    MessageDistance,
    check_message_distance,
    meaning_distances,
    message_distances,
)
from analysis.metrics.pictures import read_meanings

MAX_ROWS = 3000  # Pairs grow with the square of this: 4.5 million of them, in a few hundred MB.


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
        meanings: [rows][attributes].
        messages: [rows][length]; lengths may differ.
        max_rows: With more distinct rows than this, a sample of this size is scored, with a warning.
            None scores them all.
        seed: The seed of that sample.
        message_distance: "edit" is edit distance over the pair's mean length, "edit-longer" over the longer
            one's, and "edit-raw" undivided. "hamming" counts the places that differ, so it can read a code
            in timing, but needs messages of one length.
        meaning_distance: "hamming" counts the attributes that differ. "euclidean" and "cosine" take a meaning
            as a vector, and flatten a picture. A list has "category", "quantity" or an angle's period for
            each attribute, and their distances, each from 0 to 1, are summed. A function is given two
            meanings as flat tuples, and must be symmetric.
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
    if len(sample.meanings) < 2:
        return math.nan
    scorer = Topography(sample, message_distance, meaning_distance, correlation)
    return float(scorer.score(scorer.meanings[np.newaxis])[0])


def hamming_topsim(meanings: Rows, messages: Rows, max_rows: int | None = None, seed: int = 0) -> float:
    """Topsim by Hamming distance, or NaN if messages differ in length. Any sample is drawn silently."""
    sample = Corpus.of(meanings, messages).sample(max_rows, seed)
    if len(sample.meanings) < 2 or len(set(map(len, as_tuples(messages)))) > 1:
        return math.nan
    return float(Topography(sample, "hamming").score(sample.meanings[np.newaxis])[0])


class Topography:
    """The message side of topsim, worked out once so that many assignments of meanings can be scored.

    Needs two meanings or more. A pair of rows weighs the product of their counts, which gives the same
    correlation as listing every repeat.
    """

    def __init__(
        self,
        corpus: Corpus,
        message_distance: MessageDistance = "edit",
        meaning_distance: MeaningDistance = "hamming",
        correlation: Correlation = "spearman",
    ) -> None:
        check_choice("correlation", correlation, get_args(Correlation))
        self._by_rank = correlation == "spearman"
        # What `score` shuffles: attribute values or, where distances are looked up, the meanings' numbers.
        self.meanings, self._levels = corpus.meanings, None
        self._distances = np.arange(corpus.meanings.shape[1] + 1.0)  # between meanings, ascending
        if not isinstance(meaning_distance, str) or meaning_distance != "hamming":
            self._distances, self._levels = _in_levels(meaning_distances(corpus.given, meaning_distance))
            self.meanings = np.arange(len(corpus.meanings))[:, np.newaxis]
        # Rows that share a meaning are not paired: their distances of (0, 0) would inflate the score.
        row_pairs = np.less.outer(corpus.row_meanings, corpus.row_meanings)
        counts = corpus.counts.astype(float)
        weights = np.outer(counts, counts)[row_pairs]
        if message_distance != "hamming" and len(set(map(len, corpus.messages))) == 1:
            message_distance = "edit-raw"  # which correlates alike, and is faster
        distances, levels = _in_levels(
            message_distances(corpus.messages, corpus.messages, message_distance, row_pairs)
        )
        level_weights = np.bincount(levels, weights)
        ranks = self._centred(distances, level_weights)
        self._message_spread = level_weights @ ranks**2
        rank_sums = weights * ranks[levels]

        meanings = len(corpus.meanings)
        self._pairs = ~np.tri(meanings, dtype=bool)
        if meanings < len(counts):
            # A meaning's rows move together in a shuffle, so only totals per pair of meanings matter.
            cells = np.add.outer(corpus.row_meanings * meanings, corpus.row_meanings)[row_pairs]
            weights, rank_sums = (
                np.bincount(cells, values, meanings**2)[self._pairs.ravel()]
                for values in (weights, rank_sums)
            )
        self._weights, self._rank_sums = weights, rank_sums
        self.size = meanings**2  # array elements that scoring one assignment needs

    def score(self, assignments: np.ndarray) -> np.ndarray:
        """Topsim [assignments] for orders of `self.meanings`, [assignments, meanings, attributes]."""
        count, levels = len(assignments), len(self._distances)
        table = self._meaning_levels(assignments)
        distances = table[np.broadcast_to(self._pairs, table.shape)].reshape(count, -1)

        cells = (distances + levels * np.arange(count)[:, np.newaxis]).ravel()
        weights, rank_sums = (
            np.bincount(cells, np.broadcast_to(values, distances.shape).ravel(), count * levels).reshape(
                count, -1
            )
            for values in (self._weights, self._rank_sums)
        )
        ranks = self._centred(self._distances, weights)
        spread = np.sqrt((weights * ranks**2).sum(axis=1) * self._message_spread)
        covariance = (ranks * rank_sums).sum(axis=1)
        return np.divide(covariance, spread, out=np.full(count, np.nan), where=spread > 0).round(12)

    def _meaning_levels(self, assignments: np.ndarray) -> np.ndarray:
        """[assignments, meanings, meanings]: places in `_distances`."""
        if self._levels is not None:
            return self._levels[assignments, assignments.transpose(0, 2, 1)]
        count, meanings, attributes = assignments.shape
        hamming = np.zeros((count, meanings, meanings), np.min_scalar_type(attributes))
        narrow = assignments.astype(np.min_scalar_type(assignments.max()))
        for values in np.ascontiguousarray(narrow.transpose(2, 0, 1)):
            hamming += values[:, :, np.newaxis] != values[:, np.newaxis, :]
        return hamming

    def _centred(self, distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Ascending `distances`, or their ranks, less the mean. `weights` [..., levels] count the pairs."""
        total = weights.sum(axis=-1, keepdims=True)
        if self._by_rank:
            return weights.cumsum(axis=-1) - weights / 2 - total / 2
        return distances - (weights / total * distances).sum(axis=-1, keepdims=True)


def _in_levels(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending values that include all the `distances`, and the place of each among them."""
    if distances.dtype.kind == "i":
        return np.arange(distances.max() + 1.0), distances.astype(np.intp)
    values = np.unique(distances)
    return values, np.searchsorted(values, distances)
