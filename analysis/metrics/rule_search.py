"""Search for the rule that says most of a language's words exactly.

A rule is a row of slots. Each has one run of symbols for every value of an attribute, or one for all.
The words' lengths show how much longer one value's run is than another's. What is left to find is the order
of the slots, which a beam search builds from the start of the word.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import numpy as np
from scipy.sparse import csr_array

from analysis.metrics.words import unpadded

Word = tuple[Hashable, ...]
Row = tuple[tuple[Hashable, ...], Word]  # a meaning and its word
_ENDED = object()  # pads words to one length
_BEAM = 8
_FEW_ROWS, _STEMMED = 50, 4


@dataclass(frozen=True)
class Slot:
    attribute: int | None  # None if every word has the same run here
    runs: dict[Hashable, Word]  # by the attribute's value, or else by None
    fills_to: int = 0  # if it is padding, the length that its run is repeated to

    def run(self, meaning: Sequence[Hashable]) -> Word | None:
        return self.runs.get(None if self.attribute is None else meaning[self.attribute])


def say(slots: Sequence[Slot], meaning: Sequence[Hashable]) -> Word | None:
    runs = [slot.run(meaning) for slot in slots]
    if slots and slots[-1].fills_to:
        runs[-1] = slots[-1].runs[None] * (slots[-1].fills_to - sum(len(run or ()) for run in runs[:-1]))
    return None if None in runs or not slots else tuple(symbol for run in runs for symbol in run or ())


def share_said(slots: Sequence[Slot], counts: Counter[Row]) -> float:
    return (
        sum(count for (meaning, word), count in counts.items() if say(slots, meaning) == word)
        / counts.total()
    )


def best_rule(counts: Counter[Row]) -> list[Slot]:
    rules = [_searched(counts)]
    if share_said(rules[0], counts) == 1:
        return rules[0]
    if len({len(word) for _, word in counts}) == 1:
        rules.append(_before_padding(counts))
    elif len(counts) <= _FEW_ROWS:
        attributes = len(next(iter(counts))[0])
        rules += [_after_stems(counts, attribute) for attribute in range(min(attributes, _STEMMED))]
    return max(rules, key=lambda slots: share_said(slots, counts))


def _before_padding(counts: Counter[Row]) -> list[Slot]:
    """A rule for words of one length, as if their commonest last symbol only filled them up."""
    [(padding, _)] = Counter(word[-1] for _, word in counts).most_common(1)
    bare = Counter({(meaning, unpadded(word, padding)): count for (meaning, word), count in counts.items()})
    slots = _searched(bare)
    return slots and [*slots, Slot(None, {None: (padding,)}, fills_to=len(next(iter(counts))[1]))]


def _after_stems(counts: Counter[Row], attribute: int) -> list[Slot]:
    """A rule that opens with what all a value's words begin with. Few rows may leave their lengths open."""
    stems: dict[Hashable, Word] = {}
    for meaning, word in counts:
        pairs = zip(stems.get(meaning[attribute], word), word, strict=False)
        stems[meaning[attribute]] = tuple(
            symbol for symbol, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)
        )
    rests = Counter({(m, word[len(stems[m[attribute]]) :]): count for (m, word), count in counts.items()})
    return _tidied([Slot(attribute, stems), *_searched(rests)])


def _searched(counts: Counter[Row]) -> list[Slot]:
    """Of runs that follow each other, or of positions that count from the start, whichever says more."""
    rows, weights = list(counts), np.array(list(counts.values()))
    lengths = np.array([len(word) for _, word in rows])
    longest, even = int(lengths.max()), np.zeros((len(rows[0][0]), len(rows)), int)
    padded = [(meaning, word + (_ENDED,) * (longest - len(word))) for meaning, word in rows]
    rules = [_Search(padded, weights, even, longest).slots()]
    if np.ptp(lengths):
        rules.insert(0, _Search(rows, weights, *_fit_lengths(rows, weights, lengths)).slots())
    return max(map(_tidied, rules), key=lambda slots: share_said(slots, counts))


def _fit_lengths(rows: list[Row], weights: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, int]:
    """The symbols [attributes, rows] that each value adds to its attribute's shortest run, and all the rest.

    The fit has least absolute deviations, so that irregular words do not bend it. This is its dual.
    """
    from scipy.optimize import linprog  # slow to import

    numbers: dict[tuple[int, Hashable], int] = {}
    values = np.array([[numbers.setdefault(each, len(numbers)) for each in enumerate(m)] for m, _ in rows]).T
    places = np.broadcast_to(np.arange(len(rows)), values.shape)
    has_value = csr_array((np.ones(values.size), (values.ravel(), places.ravel())))
    fit = linprog(-lengths, A_eq=has_value, b_eq=np.zeros(len(numbers)), bounds=np.c_[-weights, weights])
    added = -fit.eqlin.marginals[values]
    added = (added - added.min(1, keepdims=True)).round().astype(int)
    return added, int(np.bincount((lengths - added.sum(0)).clip(0), weights).argmax())


@dataclass(frozen=True)
class _Start:
    """The first slots of a rule."""

    slots: tuple[Slot, ...]
    stretched: frozenset[int]  # the attributes whose added symbols are placed
    columns: int  # the other symbols that are
    right: np.ndarray  # [rows]: whether the word begins as these slots say
    agreed: int = 0  # slots that words agree with, which settles ties


class _Search:
    """Each step places one attribute's `added` symbols, or one of the `columns` that every word has."""

    def __init__(self, rows: list[Row], weights: np.ndarray, added: np.ndarray, columns: int) -> None:
        fits = added.sum(0) + columns == [len(word) for _, word in rows]
        self._rows = [row for row, kept in zip(rows, fits, strict=True) if kept]
        self._weights, self._added, self._columns = weights[fits], added[:, fits], columns
        self._uneven = frozenset(np.flatnonzero(self._added.any(1)).tolist())
        self._vote = cache(self._vote)  # type: ignore[method-assign]

    def slots(self) -> tuple[Slot, ...]:
        beam = [_Start((), frozenset(), 0, np.ones(len(self._rows), bool))]
        for _ in range(len(self._uneven) + self._columns):
            grown = [longer for start in beam for longer in self._grown(start)]
            grown.sort(key=lambda start: (-self._weights[start.right].sum(), -start.agreed))
            distinct: dict[Hashable, _Start] = {}
            for each in grown:
                distinct.setdefault((each.stretched, each.right.tobytes()), each)
            beam = list(distinct.values())[:_BEAM]
            if not beam[0].right.any():
                return ()
        return beam[0].slots or ((Slot(None, {None: ()}),) if self._rows else ())

    def _grown(self, start: _Start) -> Iterator[_Start]:
        steps: list[tuple[int | None, bool]] = [
            (each, True) for each in sorted(self._uneven - start.stretched)
        ]
        if start.columns < self._columns:
            # Of equals, the first wins: no attribute, and then that of the slot before.
            last = [slot.attribute for slot in start.slots[-1:]]
            is_fixed = self._vote(start.stretched, start.columns, None, False)[1].all()
            owners = [None] if is_fixed else dict.fromkeys([None, *last, *range(len(self._added))])
            steps = [(owner, False) for owner in owners] + steps
        for attribute, stretches in steps:
            slot, right = self._vote(start.stretched, start.columns, attribute, stretches)
            yield _Start(
                (*start.slots, slot),
                start.stretched | ({attribute} if stretches and attribute is not None else set()),
                start.columns + (not stretches),
                start.right & right,
                start.agreed + int(self._weights[right].sum()),
            )

    def _vote(
        self, stretched: frozenset[int], columns: int, attribute: int | None, stretches: bool
    ) -> tuple[Slot, np.ndarray]:
        """The slot with each value's commonest run at this place, and which rows agree with it."""
        starts = columns + self._added[list(stretched)].sum(0)
        ends = starts + (self._added[attribute] if stretches else 1)
        said = [
            (None if attribute is None else meaning[attribute], word[start:end])
            for (meaning, word), start, end in zip(self._rows, starts.tolist(), ends.tolist(), strict=True)
        ]
        votes = Counter[tuple[Hashable, Word]]()
        for each, weight in zip(said, self._weights.tolist(), strict=True):
            votes[each] += weight
        runs = dict(each for each, _ in reversed(votes.most_common()))
        return Slot(attribute, runs), np.array([runs[value] == run for value, run in said], bool)


def _tidied(slots: Sequence[Slot]) -> list[Slot]:
    """Without padding, and with neighbours of one attribute joined."""
    tidy: list[Slot] = []
    for slot in slots:
        runs = {value: tuple(each for each in run if each is not _ENDED) for value, run in slot.runs.items()}
        attribute = slot.attribute
        if len(distinct := set(runs.values())) == 1:
            attribute, runs = None, {None: distinct.pop()}
        if tidy and tidy[-1].attribute == attribute:
            runs = {value: run + runs[value] for value, run in tidy.pop().runs.items() if value in runs}
        tidy.append(Slot(attribute, runs))
    return [slot for slot in tidy if any(slot.runs.values())] or tidy
