"""Search for the rule that says most of a language's words exactly.

A rule is a row of slots. Each has one run of symbols for every value of an attribute, or one for all.
The words' lengths show how much longer one value's run is than another's. What is left to find is the order
of the slots, which a beam search builds from the start of the word.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, takewhile
from operator import add, itemgetter
from typing import NamedTuple

import numpy as np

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
        rules += [_after_stems(counts, attribute, rules[0]) for attribute in range(min(attributes, _STEMMED))]
    return max(rules, key=lambda slots: share_said(slots, counts))


def _before_padding(counts: Counter[Row]) -> list[Slot]:
    """A rule for words of one length, as if their commonest last symbol only filled them up."""
    [(padding, _)] = Counter(word[-1] for _, word in counts).most_common(1)
    bare = Counter({(meaning, unpadded(word, padding)): count for (meaning, word), count in counts.items()})
    slots = _searched(bare)
    return slots and [*slots, Slot(None, {None: (padding,)}, fills_to=len(next(iter(counts))[1]))]


def _after_stems(counts: Counter[Row], attribute: int, plain: list[Slot]) -> list[Slot]:
    """A rule that opens with what all a value's words begin with. Few rows may leave their lengths open.

    `plain` is the rule for the whole words, which serves if there are no stems.
    """
    stems: dict[Hashable, Word] = {}
    for meaning, word in counts:
        pairs = zip(stems.get(meaning[attribute], word), word, strict=False)
        stems[meaning[attribute]] = tuple(
            symbol for symbol, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)
        )
    rests = Counter({(m, word[len(stems[m[attribute]]) :]): count for (m, word), count in counts.items()})
    return _tidied([Slot(attribute, stems), *(_searched(rests) if any(stems.values()) else plain)])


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
    """The symbols [attributes, rows] that each value adds to its attribute's shortest run, and the rest."""
    numbers: dict[tuple[int, Hashable], int] = {}
    values = tuple(tuple(numbers.setdefault(each, len(numbers)) for each in enumerate(m)) for m, _ in rows)
    fit = _least_deviations if len(rows) <= _FEW_ROWS else _least_deviations.__wrapped__
    added = fit(values, tuple(weights.tolist()), tuple(lengths.tolist()))
    added = (added - added.min(1, keepdims=True)).round().astype(int)
    return added, int(np.bincount((lengths - added.sum(0)).clip(0), weights).argmax())


@lru_cache(maxsize=4096)  # The small languages of one table, and their shuffles, often have equal lengths.
def _least_deviations(
    values: tuple[tuple[int, ...], ...], weights: tuple[int, ...], lengths: tuple[int, ...]
) -> np.ndarray:
    """Terms [attributes, rows] for the `values` [rows][attributes], whose sums come closest to `lengths`.

    The fit has least absolute deviations, so that irregular words do not bend it. This is its dual.
    """
    from scipy.optimize import linprog  # slow to import
    from scipy.sparse import coo_array

    numbers = np.array(values).T
    places = np.broadcast_to(np.arange(len(values)), numbers.shape)
    has_value = coo_array((np.ones(numbers.size), (numbers.ravel(), places.ravel())))
    fit = linprog(
        np.negative(lengths),
        A_eq=has_value.toarray() if len(values) <= _FEW_ROWS else has_value,
        b_eq=np.zeros(has_value.shape[0]),
        bounds=np.outer(weights, [-1, 1]),
    )
    return -fit.eqlin.marginals[numbers]


class _Step(NamedTuple):
    """A slot that could come next in a rule. A set of rows is an integer, with a bit for each row."""

    attribute: int | None
    said: list[Word]  # [rows]: the run that each word has in the slot's place
    voters: dict[Hashable, int]  # for each value, the rows with its commonest run
    right: int  # all those rows
    agreed: int  # their weight
    stretched: frozenset[int]  # the attributes whose added symbols are placed, after this slot
    columns: int  # the other symbols that are

    def slot(self) -> Slot:
        runs = {value: self.said[rows.bit_length() - 1] for value, rows in self.voters.items()}
        return Slot(self.attribute, runs)


class _Search:
    """Each step places one attribute's `added` symbols, or one of the `columns` that every word has."""

    def __init__(self, rows: list[Row], weights: np.ndarray, added: np.ndarray, columns: int) -> None:
        fits = added.sum(0) + columns == [len(word) for _, word in rows]
        kept, weights = list(compress(rows, fits)), weights[fits]
        self._words, self._bits = [word for _, word in kept], [1 << row for row in range(len(kept))]
        self._values = dict(enumerate(zip(*(meaning for meaning, _ in kept), strict=True)))
        self._added, self._columns = added[:, fits].tolist(), columns
        self._uneven = [attribute for attribute, extra in enumerate(self._added) if any(extra)]
        self._steps: dict[tuple[frozenset[int], int], tuple[dict[int | None, _Step], list[_Step]]] = {}
        self._weight: Callable[[int], int] = int.bit_count
        if (most := int(weights.max(initial=1))) > 1:
            digits = [sum(compress(self._bits, weights >> at & 1)) for at in range(most.bit_length())]
            self._weight = lambda some: sum((some & each).bit_count() << at for at, each in enumerate(digits))

    def slots(self) -> tuple[Slot, ...]:
        if not self._words:
            return ()
        # Each start of a rule has the weight of the rows that begin as it says, the weight that agrees with
        # each of its slots, summed to settle ties, those rows, and its steps.
        opening = _Step(None, [], {}, 0, 0, frozenset(), 0)
        beam: list[tuple[int, int, int, tuple[_Step, ...]]] = [(0, 0, sum(self._bits), (opening,))]
        for _ in range(len(self._uneven) + self._columns):
            grown = [
                (self._weight(still := right & step.right), agreed + step.agreed, still, steps, step)
                for _, agreed, right, steps in beam
                for step in self._next_steps(steps[-1])
            ]
            grown.sort(key=itemgetter(0, 1), reverse=True)
            distinct = {}
            for weight, agreed, right, steps, step in grown:
                if (step.stretched, right) not in distinct:
                    distinct[step.stretched, right] = weight, agreed, right, (*steps, step)
                    if len(distinct) == _BEAM:
                        break
            beam = list(distinct.values())
            if not beam[0][0]:
                return ()
        return tuple(step.slot() for step in beam[0][-1][1:]) or (Slot(None, {None: ()}),)

    def _next_steps(self, last: _Step) -> list[_Step]:
        if (place := (last.stretched, last.columns)) not in self._steps:
            self._steps[place] = self._steps_from(*place)
        in_column, stretching = self._steps[place]
        if last.attribute and last.attribute in in_column:
            # Of equals, the first wins: no attribute, and then that of the slot before.
            in_column = {None: in_column[None], last.attribute: in_column[last.attribute]} | in_column
        return [*in_column.values(), *stretching]

    def _steps_from(
        self, stretched: frozenset[int], columns: int
    ) -> tuple[dict[int | None, _Step], list[_Step]]:
        """The steps that place a column, by their attribute, and those that place added symbols."""
        starts = [columns] * len(self._words)
        for attribute in stretched:
            starts = list(map(add, starts, self._added[attribute]))
        in_column: dict[int | None, _Step] = {}
        if columns < self._columns:
            said = [word[start : start + 1] for word, start in zip(self._words, starts, strict=True)]
            owners = [None, *self._values] if len(set(said)) > 1 else [None]
            in_column = {owner: self._vote(owner, said, stretched, columns + 1) for owner in owners}
        stretching = []
        for attribute in self._uneven:
            if attribute not in stretched:
                places = zip(self._words, starts, self._added[attribute], strict=True)
                said = [word[start : start + extra] for word, start, extra in places]
                stretching.append(self._vote(attribute, said, stretched | {attribute}, columns))
        return in_column, stretching

    def _vote(
        self, attribute: int | None, said: list[Word], stretched: frozenset[int], columns: int
    ) -> _Step:
        """The step that gives each value its commonest run among those `said`, or the first of equals."""
        values = [None] * len(said) if attribute is None else self._values[attribute]
        votes: dict[tuple[Hashable, Word], int] = {}
        for vote, bit in zip(zip(values, said, strict=True), self._bits, strict=True):
            votes[vote] = votes.get(vote, 0) | bit
        voters: dict[Hashable, int] = {}
        for (value, _), rows in votes.items():
            if value not in voters or self._weight(rows) > self._weight(voters[value]):
                voters[value] = rows
        right = sum(voters.values())
        return _Step(attribute, said, voters, right, self._weight(right), stretched, columns)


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
