"""Topographic similarity: whether similar meanings get similar messages."""

import math
import warnings
from typing import Literal

import numpy as np
from rapidfuzz.distance import Hamming, Levenshtein
from rapidfuzz.process import cdist

from analysis.core.errors import InputError, check_choice
from analysis.metrics.corpus import Corpus, Rows, as_tuples

MessageDistance = Literal["edit", "hamming"]
MAX_ROWS = 3000  # Pairs grow with the square of this: 4.5 million of them, in a few hundred MB.


def topsim(
    meanings: Rows,
    messages: Rows,
    *,
    max_rows: int | None = MAX_ROWS,
    seed: int = 0,
    message_distance: MessageDistance = "edit",
) -> float:
    """Spearman correlation of meaning distance with message distance, over pairs of different meanings.

    Meanings are compared by Hamming distance.

    Args:
        meanings: [rows][attributes].
        messages: [rows][length]; lengths may differ.
        max_rows: With more distinct rows than this, a sample of this size is scored, with a warning.
            None scores them all.
        seed: Picks that sample.
        message_distance: "edit" is edit distance over the pair's mean length. "hamming" counts the places
            that differ, so it can read a code in timing, but needs messages of one length.

    Returns:
        A number from -1 to 1, or NaN if either distance is the same for every pair.
    """
    check_choice("message distance", message_distance, ("edit", "hamming"))
    corpus = Corpus.of(meanings, messages)
    if message_distance == "hamming" and len(set(map(len, corpus.messages))) > 1:
        raise InputError("Hamming distance needs messages of one length. Pad them, or use edit distance.")
    sample = corpus.sample(max_rows, seed)
    if sample is not corpus:
        warnings.warn(f"topsim sampled {max_rows} rows; max_rows=None scores them all.", stacklevel=2)
    if len(sample.meanings) < 2:
        return math.nan
    return float(Topography(sample, message_distance).score(sample.meanings[np.newaxis])[0])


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

    def __init__(self, corpus: Corpus, message_distance: MessageDistance = "edit") -> None:
        # Rows that share a meaning are not paired: their distances of (0, 0) would inflate the score.
        row_pairs = np.less.outer(corpus.row_meanings, corpus.row_meanings)
        counts = corpus.counts.astype(float)
        weights = np.outer(counts, counts)[row_pairs]
        levels = _message_distance_levels(corpus.messages, row_pairs, message_distance)
        level_weights = np.bincount(levels, weights)
        ranks = _centred_ranks(level_weights)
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
        """Topsim [assignments] for attribute values [assignments, meanings, attributes]."""
        count, meanings, attributes = assignments.shape
        hamming = np.zeros((count, meanings, meanings), np.min_scalar_type(attributes))
        narrow = assignments.astype(np.min_scalar_type(assignments.max()))
        for values in np.ascontiguousarray(narrow.transpose(2, 0, 1)):
            hamming += values[:, :, np.newaxis] != values[:, np.newaxis, :]
        distances = hamming[np.broadcast_to(self._pairs, hamming.shape)].reshape(count, -1)

        cells = (distances + (attributes + 1) * np.arange(count)[:, np.newaxis]).ravel()
        weights, rank_sums = (
            np.bincount(
                cells, np.broadcast_to(values, distances.shape).ravel(), count * (attributes + 1)
            ).reshape(count, -1)
            for values in (self._weights, self._rank_sums)
        )
        ranks = _centred_ranks(weights)
        spread = np.sqrt((weights * ranks**2).sum(axis=1) * self._message_spread)
        covariance = (ranks * rank_sums).sum(axis=1)
        return np.divide(covariance, spread, out=np.full(count, np.nan), where=spread > 0).round(12)


def _message_distance_levels(
    messages: list[list[int]], pairs: np.ndarray, kind: MessageDistance
) -> np.ndarray:
    """For each pair chosen by the mask [rows, rows], a whole number that rises with message distance."""
    scorer = Hamming.distance if kind == "hamming" else Levenshtein.distance
    edits = cdist(messages, messages, scorer=scorer, dtype=np.int32)[pairs]
    lengths = np.array([len(message) for message in messages])
    if lengths.min() == lengths.max():
        return edits.astype(np.intp)
    distances = edits / np.maximum(np.add.outer(lengths, lengths)[pairs], 1)
    return np.searchsorted(np.unique(distances), distances)


def _centred_ranks(weights: np.ndarray) -> np.ndarray:
    """Each level's average rank less the mean rank, from the pairs at each ascending level [..., levels]."""
    return weights.cumsum(axis=-1) - weights / 2 - weights.sum(axis=-1, keepdims=True) / 2
