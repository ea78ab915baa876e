"""Pair forms with parts of meanings: count, select the best pair, remove it, and repeat.

The loop is that of CSAR (Boldt and Mortensen, 2025). Unlike CSAR, it stops when no pair is beyond chance.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from itertools import combinations, groupby
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from analysis.metrics.rule_search import Row, Word

_LONGEST_RUN = 8
_LONGEST_PIECE, _LONGEST_GAP = 2, 6  # of a form that has a gap
_FEW_PARTS = 5  # in a meaning, up to which a form may stand for two at once
_FEWEST_MEANINGS = 3  # in which a form or a part must occur
_FALSE_ALARMS = 0.01  # the chance of finding anything in a language without structure, at most

Form = tuple[Word, ...]  # one run of symbols, or two with a gap between them
Parts = tuple[Hashable, ...]


class Pairing(NamedTuple):
    form: Form
    parts: Parts
    rows: list[int]  # in which it was found


def pairings(counts: Counter[Row]) -> list[Pairing]:
    """The morphemes of some rows, in the order found. Here a row's meaning is a tuple of distinct parts."""
    start = _Search(counts)
    # Information alone prefers a letter that two synonyms share to either of them. A taste for long forms
    # mends that, but joins fillers to their neighbours. So both are tried, and the shorter account is kept.
    tried = [start.run(power) for power in (0, 2)]
    return min(tried, key=_Search.description_length).found


class _Search:
    """The forms and the parts of meanings that no morpheme has yet explained."""

    def __init__(self, counts: Counter[Row]) -> None:
        meanings, words = zip(*counts, strict=True)
        self.found: list[Pairing] = []
        self._words = words
        totals = Counter[Parts]()
        for (meaning, _), count in counts.items():
            totals[meaning] += count
        # A meaning weighs 1, however often it is said, so that repeats add no false certainty.
        self._weights = np.array([count / totals[meaning] for (meaning, _), count in counts.items()])
        self._meanings = len(totals)
        # A row for each occurrence of a form: its row, its number, and the start and end of two runs.
        self._forms, self._said = _numbered(_form_occurrences(words))
        # A form's size is its number of symbols, less one for a gap.
        self._sizes = np.array([sum(map(len, form)) - (len(form) - 1) for form in self._forms])
        self._is_taken = _fixed_symbols(words)
        # A row for each occurrence of one or two parts: its row, its number, and the places of two parts.
        self._parts, self._meant = _numbered(_part_occurrences(meanings))
        self._part_counts = np.array(list(map(len, self._parts)))
        self._is_explained = np.zeros(sum(map(len, meanings)), bool)
        self._part_weights = self._totals(self._meant)
        self._drop_explained()

    def run(self, length_power: int) -> Self:
        """A copy of this search, taken to its end. A form's merit grows with this power of its length."""
        search = copy(self)
        search.found, search._is_taken, search._is_explained = (
            [],
            self._is_taken.copy(),
            self._is_explained.copy(),
        )
        while best := search._best_pair(length_power):
            search.found.append(search._remove(*best))
        return search

    def description_length(self) -> float:
        """The nats that it takes to list the forms and any leftover runs, and to say which each row has."""
        choices = defaultdict[Parts, dict[Form, float]](lambda: defaultdict(float))
        for form, parts, rows in self.found:
            choices[parts][form] = self._weights[rows].sum()
        for parts, forms in choices.items():  # A part may also go unsaid.
            forms[()] = max(0, self._part_weights[self._parts.index(parts)] - sum(forms.values()))
        is_taken = iter(self._is_taken.tolist())
        for word, weight in zip(self._words, self._weights, strict=True):
            runs = [(tuple(run),) for taken, run in groupby(word, lambda _: next(is_taken)) if not taken]
            for run in (*runs, ()):
                choices[()][run] += weight  # which stands for no part
        listed = sum(len(run) + 1 for forms in choices.values() for form in forms for run in form)
        counts = [np.array([count for count in forms.values() if count > 0]) for forms in choices.values()]
        chosen = sum(each @ np.log(each.sum() / each) for each in counts)
        return chosen + listed * np.log(1 + len(set().union(*self._words)))

    def _best_pair(self, length_power: int) -> tuple[int, int] | None:
        """The form and the parts with the most mutual information, among the pairs that are beyond chance."""
        if not (len(self._said) and len(self._meant)):
            return None
        said, meant = self._presence(self._said), self._presence(self._meant)
        form_weights, open_weights = said.T @ self._weights, meant.T @ self._weights
        together = (said.T @ meant.multiply(self._weights[:, None])).tocoo()
        forms, parts, both = together.row, together.col, together.data
        # The chance of so much evidence is about exp(-evidence), and every pair that is left has had a try.
        # Parts count even where they are explained, or else all that irregular words leave would pair up.
        evidence = _evidence(both, form_weights[forms], self._part_weights[parts], self._meanings)
        tries = np.count_nonzero(form_weights) * np.count_nonzero(open_weights)
        sure = evidence > np.log(tries / _FALSE_ALARMS)
        if not sure.any():
            return None
        forms, parts, both = forms[sure], parts[sure], both[sure]
        scores = _evidence(both, form_weights[forms], open_weights[parts], self._meanings)
        scores *= (self._sizes[forms] / self._part_counts[parts]) ** length_power
        best = max(
            np.flatnonzero(scores > scores.max() - 1e-9),
            key=lambda at: self._preference(forms[at], parts[at]),
        )
        # If the form's rows all have a second part too, it stands for both.
        as_often = np.flatnonzero((forms == forms[best]) & (both > both[best] - 1e-9))
        wider = [at for at in as_often if set(self._parts[parts[at]]) > set(self._parts[parts[best]])]
        return int(forms[best]), int(parts[wider[0] if wider else best])

    def _remove(self, form: int, parts: int) -> Pairing:
        """Explain the `parts` by the first occurrence of the `form`, in each row that has both."""
        said, meant = self._said[self._said[:, 1] == form], self._meant[self._meant[:, 1] == parts]
        rows, in_said, in_meant = np.intersect1d(said[:, 0], meant[:, 0], return_indices=True)
        for start, end, second_start, second_end in said[in_said, 2:].tolist():
            self._is_taken[start:end] = self._is_taken[second_start:second_end] = True
        self._is_explained[meant[in_meant, 2:]] = True
        self._drop_explained()
        return Pairing(self._forms[form], self._parts[parts], rows.tolist())

    def _preference(self, form: int, parts: int) -> tuple[int, ...]:
        """Among equals, the form with more symbols, then one without a gap, then the earlier."""
        return sum(map(len, self._forms[form])), -len(self._forms[form]), -form, -parts

    def _drop_explained(self) -> None:
        taken_before = np.concatenate([[0], self._is_taken.cumsum()])[self._said[:, 2:]]
        self._said = self._common(self._said[(taken_before[:, ::2] == taken_before[:, 1::2]).all(1)])
        self._meant = self._common(self._meant[~self._is_explained[self._meant[:, 2:]].any(1)])

    def _common(self, occurrences: np.ndarray) -> np.ndarray:
        return occurrences[self._totals(occurrences)[occurrences[:, 1]] > _FEWEST_MEANINGS - 0.5]

    def _totals(self, occurrences: np.ndarray) -> np.ndarray:
        return self._presence(occurrences).T @ self._weights

    def _presence(self, occurrences: np.ndarray) -> csr_array:
        """Whether each row has each form, or each part: [rows, numbers]."""
        rows, numbers = occurrences[:, :2].T
        shape = len(self._weights), numbers.max(initial=0) + 1
        return csr_array((np.ones(len(rows), bool), (rows, numbers)), shape).astype(float)


def _evidence(both: np.ndarray, form: np.ndarray, part: np.ndarray, total: int) -> np.ndarray:
    """`total` times the mutual information in nats, from counts of meanings. 0 for a negative link."""

    def n_log_n(*counts: np.ndarray | int) -> np.ndarray:
        return sum((count * np.log(np.maximum(count, 1e-12)) for count in counts), np.zeros(len(both)))

    cells = n_log_n(both, form - both, part - both, total - form - part + both, total)
    return np.where(both * total > form * part, cells - n_log_n(form, total - form, part, total - part), 0)


def _numbered(occurrences: Iterator[tuple]) -> tuple[list, np.ndarray]:
    """The distinct things, and the occurrences (row, thing, four places) with a number for each thing."""
    numbers: dict[Hashable, int] = {}
    table = [(row, numbers.setdefault(thing, len(numbers)), *places) for row, thing, *places in occurrences]
    return list(numbers), np.array(table, np.int32).reshape(len(table), -1 if table else 6)


def _form_occurrences(words: Sequence[Word]) -> Iterator[tuple[int, Form, int, int, int, int]]:
    """Places count through all the words, laid end to end. A form without a gap has an empty second run."""
    offset = 0
    for row, word in enumerate(words):
        for start, end in _runs(range(len(word)), _LONGEST_RUN, len(word)):
            yield row, (word[start:end],), offset + start, offset + end, 0, 0
            if end - start <= _LONGEST_PIECE:
                for later, last in _runs(range(end + 1, end + 1 + _LONGEST_GAP), _LONGEST_PIECE, len(word)):
                    form = word[start:end], word[later:last]
                    yield row, form, offset + start, offset + end, offset + later, offset + last
        offset += len(word)


def _runs(starts: range, longest: int, length: int) -> Iterator[tuple[int, int]]:
    return ((start, end) for start in starts for end in range(start + 1, min(start + longest, length) + 1))


def _part_occurrences(meanings: Sequence[Parts]) -> Iterator[tuple[int, Parts, int, int]]:
    """Places count through all the meanings' parts. A lone part has its own place twice."""
    offset = 0
    for row, meaning in enumerate(meanings):
        placed = list(enumerate(meaning, offset))
        yield from ((row, (part,), place, place) for place, part in placed)
        for (place, part), (later, other) in combinations(placed, 2) if len(placed) <= _FEW_PARTS else ():
            yield row, (part, other), place, later
        offset += len(meaning)


def _fixed_symbols(words: Sequence[Word]) -> np.ndarray:
    """Whether each symbol is in a place, counted from the start or the end, where all words agree."""
    from_start = {at for at, column in enumerate(zip(*words, strict=False)) if len(set(column)) == 1}
    backwards = zip(*map(reversed, words), strict=False)
    from_end = {at for at, column in enumerate(backwards, 1) if len(set(column)) == 1}
    return np.array(
        [at in from_start or len(w) - at in from_end for w in words for at in range(len(w))], bool
    )
