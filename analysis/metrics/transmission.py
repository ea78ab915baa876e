"""One language beside another: what a learner kept, and how it named what it was never shown."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from statistics import fmean

import numpy as np

from analysis.metrics.corpus import Rows, any_meanings, meaning_rows, paired_rows
from analysis.metrics.distances import MeaningDistance, MessageDistance, meaning_distances, message_distances
from analysis.metrics.pictures import read_meanings

Usage = Counter[tuple[Hashable, ...]]  # how often a meaning had each message


def transmission_error(
    meanings_before: Rows,
    messages_before: Rows,
    meanings: Rows,
    messages: Rows,
    *,
    message_distance: MessageDistance = "edit",
) -> float:
    """The mean distance between a meaning's old and new message, over the meanings that both languages have.

    A meaning that has several rows counts once, with the mean over its pairs. NaN if none is shared.
    """
    errors = [
        np.average(
            message_distances(list(old), list(new), message_distance),
            weights=np.outer(list(old.values()), list(new.values())),
        )
        for old, new in _shared(meanings_before, messages_before, meanings, messages)
    ]
    return fmean(errors) if errors else math.nan


def stability(meanings_before: Rows, messages_before: Rows, meanings: Rows, messages: Rows) -> float:
    """The share of meanings whose message is unchanged, among the meanings that both languages have.

    The first two arguments are the earlier language, and the last two the later. NaN if none is shared.
    """
    kept = [
        sum(count * new[message] for message, count in old.items()) / (old.total() * new.total())
        for old, new in _shared(meanings_before, messages_before, meanings, messages)
    ]
    return fmean(kept) if kept else math.nan


def generalisation_score(
    taught_meanings: Rows,
    taught_messages: Rows,
    new_meanings: Rows,
    new_messages: Rows,
    *,
    meaning_distance: MeaningDistance = "hamming",
    message_distance: MessageDistance = "edit-longer",
) -> float:
    """How far a learner names new meanings like the similar meanings it was taught (Raviv et al., 2021).

    It is Pearson's r of meaning distance with message distance, over pairs of a taught and a new row, or NaN
    if either distance is constant. `topsim` describes the choices of distance.
    """
    taught_rows = meaning_rows(taught_meanings, meaning_distance)
    new_rows = meaning_rows(new_meanings, meaning_distance)
    _, measured = read_meanings(taught_rows + new_rows, meaning_distance)
    taught = paired_rows(measured[: len(taught_rows)], taught_messages)
    new = paired_rows(measured[len(taught_rows) :], new_messages)
    if not taught or not new:
        return math.nan
    meanings, messages = zip(*taught, *new, strict=True)
    paired_rows(meanings, messages)  # which checks that the two sides fit together
    apart = meaning_distances(meanings, meaning_distance)[: len(taught), len(taught) :].ravel()
    unlike = message_distances(messages[: len(taught)], messages[len(taught) :], message_distance).ravel()
    return float(np.corrcoef(apart, unlike)[0, 1]) if np.ptp(apart) and np.ptp(unlike) else math.nan


def _shared(
    meanings_before: Rows, messages_before: Rows, meanings: Rows, messages: Rows
) -> Iterator[tuple[Usage, Usage]]:
    earlier = meaning_rows(meanings_before)
    both = any_meanings(earlier + meaning_rows(meanings))  # together, so that both are read in one way
    before, after = defaultdict[Hashable, Usage](Counter), defaultdict[Hashable, Usage](Counter)
    for usage, own, said in (
        (before, both[: len(earlier)], messages_before),
        (after, both[len(earlier) :], messages),
    ):
        for meaning, message in paired_rows(own, said):
            usage[meaning][message] += 1
    return ((old, after[meaning]) for meaning, old in before.items() if meaning in after)
