"""Find the words inside messages by Harris's articulation scheme, as Ueda, Ishii and Miyao (2023) do.

Within a word, each symbol makes the next easier to predict. A boundary is where that gets harder again.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from analysis.core.errors import InputError
from analysis.metrics.corpus import Rows, as_tuples, check_no_gaps
from analysis.metrics.rule_search import Word
from analysis.metrics.words import unpadded

THRESHOLD = 0.5  # bits
_ROUNDING = 1e-9  # An entropy that equals the one before it has not risen.


def segments(
    messages: Rows, silence: Hashable = None, *, threshold: float = THRESHOLD
) -> list[tuple[Word, ...]]:
    """Cut each of the `messages` [rows][length] into a tuple of segments, each a tuple of symbols.

    A cut follows any run of two symbols or more whose `branching_entropy` is over `threshold` bits above that
    of the same run without its last symbol. `silence` is stripped from the ends of messages first.
    """
    if not threshold >= 0:
        raise InputError(
            f"The threshold for segments is {threshold}. Give 0 bits or more, such as {THRESHOLD}."
        )
    text = _Text(messages, silence)
    is_cut, shorter = np.zeros(len(text.symbols) + 1, bool), np.zeros(len(text.symbols))
    for width, starts, entropies in text.contexts(every=False):
        if width > 1:
            is_cut[starts[entropies - shorter[starts] > threshold + _ROUNDING] + width] = True
        shorter[starts] = entropies
    cut, start, known = {}, 0, dict[Word, Word]()
    for message in text.counts:
        inner = (np.flatnonzero(is_cut[start + 1 : start + len(message)]) + 1).tolist()
        pieces = (message[begin:end] for begin, end in pairwise([0, *inner, len(message)]) if message)
        cut[message] = tuple(known.setdefault(piece, piece) for piece in pieces)  # one copy of each
        start += len(message)
    return [cut[message] for message in text.messages]


def branching_entropy(messages: Rows, silence: Hashable = None) -> dict[Word, float]:
    """For every run of symbols in `messages` [rows][length], the entropy in bits of the symbol after it.

    The end of a message is no symbol, but a run that ends one counts among the run's occurrences.
    """
    text = _Text(messages, silence)
    said = list(chain.from_iterable(text.counts))
    return {
        tuple(said[start : start + width]): entropy
        for width, starts, entropies in text.contexts(every=True)
        for start, entropy in zip(starts.tolist(), entropies.tolist(), strict=True)
    }


def conditional_entropy(messages: Rows, silence: Hashable = None) -> list[float]:
    """The mean `branching_entropy` after 0, 1, 2 and more symbols, up to the longest message's length."""
    text = _Text(messages, silence)
    means = [0.0] * (text.left.max(initial=-1) + 1)
    for width, starts, entropies in text.contexts(every=False):
        means[width] = float(text.weights[starts] @ entropies / text.weights[text.left >= width].sum())
    return means


class _Contexts(NamedTuple):
    """The runs of one width."""

    width: int
    starts: np.ndarray  # [runs]: where each begins in the text
    entropies: np.ndarray  # [runs]: of the symbol that follows such a run, anywhere in the text


class _Text:
    """The distinct messages, laid end to end."""

    def __init__(self, messages: Rows, silence: Hashable) -> None:
        self.messages = as_tuples(messages)
        check_no_gaps("message", self.messages)
        self.messages = [unpadded(message, silence) for message in self.messages]
        self.counts = Counter(self.messages)
        numbers = {symbol: at for at, symbol in enumerate(dict.fromkeys(chain.from_iterable(self.counts)))}
        lengths = np.array(list(map(len, self.counts)), int)
        # Each has the shape [symbols said]: a symbol's number, its message's count, and the symbols left.
        self.symbols = np.fromiter(map(numbers.__getitem__, chain.from_iterable(self.counts)), np.int32)
        self.weights = np.array(list(self.counts.values()), np.int32).repeat(lengths)
        self.left = (lengths.cumsum().repeat(lengths) - np.arange(len(self.symbols))).astype(np.int32)

    def contexts(self, every: bool) -> Iterator[_Contexts]:
        """Yield the runs of each width from 0.

        A run that occurs in one place has an entropy of 0, as do its extensions. Those are most runs, and are
        left out unless `every` one is wanted.
        """
        starts = np.arange(len(self.symbols), dtype=np.int32)
        runs, width, vocabulary = np.zeros(len(starts), int), 0, int(self.symbols.max(initial=0)) + 1
        while len(starts):
            totals, goes_on = np.bincount(runs, self.weights[starts]), self.left[starts] > width
            going = starts[goes_on]
            extended, longer = np.unique(
                runs[goes_on] * vocabulary + self.symbols[going + width], return_inverse=True
            )
            shares = np.bincount(longer, self.weights[going]) / totals[extended // vocabulary]
            entropies = np.bincount(extended // vocabulary, -shares * np.log2(shares), len(totals))
            yield _Contexts(width, starts, entropies[runs] + 0.0)
            recurs = every | (np.bincount(longer) > 1)[longer]
            starts, runs, width = going[recurs], longer[recurs], width + 1
