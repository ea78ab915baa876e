"""The form of words, whatever they mean: their length, and how they change between generations."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from statistics import fmean, linear_regression

from rapidfuzz.distance import Levenshtein

from analysis.core.errors import InputError
from analysis.metrics.corpus import Rows, as_tuples, check_no_gaps, paired_rows


def message_length(messages: Rows, silence: Hashable = None) -> float:
    """The mean number of symbols in messages [rows][length], not counting `silence`."""
    lengths = _lengths(messages, silence)
    return fmean(lengths) if lengths else math.nan


def expressivity(meanings: Rows, messages: Rows) -> float:
    """The number of distinct messages per distinct meaning. It is 1 if each meaning has its own word."""
    rows = paired_rows(meanings, messages, any_shape=True)
    return len({word for _, word in rows}) / len({meaning for meaning, _ in rows}) if rows else math.nan


def abbreviation(messages: Rows, frequencies: Iterable[float], silence: Hashable = None) -> float:
    """Zipf's law of abbreviation: the words' plain mean length, minus their mean weighted by `frequencies`.

    `messages` has one word for each meaning. The result is above 0 if frequent meanings have the shorter
    words, and shuffled dictionaries average 0.
    """
    lengths = _lengths(messages, silence)
    weights = [float(each) for each in frequencies]
    if (
        len(weights) != len(lengths)
        or not all(each >= 0 for each in weights)
        or not 0 < sum(weights) < math.inf
    ):
        raise InputError(
            f"Give a frequency of 0 or more for each of the {len(lengths)} words, and not all 0."
        )
    return round(fmean(lengths) - fmean(lengths, weights), 12)


def rank_frequency(messages: Rows) -> list[tuple[tuple[Hashable, ...], int]]:
    """Each distinct one of the `messages` [rows][length] with its count, the commonest first."""
    check_no_gaps("message", rows := as_tuples(messages))
    return sorted(Counter(rows).items(), key=lambda each: (-each[1], len(each[0]), repr(each[0])))


def zipf_exponent(messages: Rows) -> float:
    """Minus the least-squares slope of log frequency on log rank. NaN with under two distinct `messages`."""
    counts = [math.log(count) for _, count in rank_frequency(messages)]
    ranks = [math.log(rank) for rank in range(1, len(counts) + 1)]
    return round(-linear_regression(ranks, counts).slope, 12) + 0.0 if len(counts) > 1 else math.nan


def word_change(words_before: Rows, words_after: Rows, silence: Hashable = None) -> float:
    """The mean edit distance between each meaning's old and new word, divided by the longer word's length.

    Args:
        words_before: [meanings][length].
        words_after: [meanings][length], for the same meanings in the same order.
        silence: A symbol to strip from the end of each word, so that padding is neither change nor
            agreement. Pauses within a word stay.

    Returns:
        A number from 0 (no word changed) to 1, or NaN if there are no words.
    """
    before, after = as_tuples(words_before), as_tuples(words_after)
    if len(before) != len(after):
        raise InputError(f"Got {len(before)} words before and {len(after)} after. Give both for each kind.")
    changes = [
        Levenshtein.normalized_distance(unpadded(old, silence), unpadded(new, silence))
        for old, new in zip(before, after, strict=True)
    ]
    return fmean(changes) if changes else math.nan


def _lengths(messages: Rows, silence: Hashable) -> list[int]:
    return [sum(symbol != silence for symbol in message) for message in as_tuples(messages)]


def unpadded(word: tuple[Hashable, ...], silence: Hashable) -> tuple[Hashable, ...]:
    while word and word[-1] == silence:
        word = word[:-1]
    return word
