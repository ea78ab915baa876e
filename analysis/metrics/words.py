"""The form of words, whatever they mean: their length, and how they change between generations."""

import math
from collections.abc import Hashable, Iterable
from statistics import fmean

from rapidfuzz.distance import Levenshtein

from analysis.core.errors import InputError
from analysis.metrics.corpus import Rows, as_tuples, paired_rows


def message_length(messages: Rows, silence: Hashable = None) -> float:
    """The mean number of symbols in messages [rows][length], not counting `silence`."""
    lengths = _lengths(messages, silence)
    return fmean(lengths) if lengths else math.nan


def expressivity(meanings: Rows, messages: Rows) -> float:
    """Distinct messages over distinct meanings. It is 1 if each meaning has one word of its own."""
    rows = paired_rows(meanings, messages)
    return len({word for _, word in rows}) / len({meaning for meaning, _ in rows}) if rows else math.nan


def abbreviation(messages: Rows, frequencies: Iterable[float], silence: Hashable = None) -> float:
    """The mean length of a dictionary's words, less their mean length in use at these `frequencies`.

    It is above 0 if frequent meanings have the shorter words. Shuffled dictionaries average 0.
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


def word_change(words_before: Rows, words_after: Rows, silence: Hashable = None) -> float:
    """The mean edit distance between each kind's old and new word, over the longer one's length.

    Args:
        words_before: [kinds][length].
        words_after: [kinds][length], for the same kinds in the same order.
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
