"""Signs that a column is an id, a participant or a measurement, and so no attribute of a meaning.

No sign is proof. A doubt only makes the command stop, and ask which columns are the attributes.
"""

import math
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any

from rapidfuzz.distance import Levenshtein

from analysis.tables.values import NUMBER, is_fraction

Columns = Mapping[str, Sequence[str]]  # each column's value in every row


def _names(stems: str) -> re.Pattern[str]:
    """Matches a name's letters, so that participant also finds Participant_ID and participant nr."""
    return re.compile(
        f"(is|n|num|mean|total)?({stems.replace(' ', '|')})(s|id|no|nr|num|number|name|code|ms)?"
    )


_ID = _names("id uid uuid index idx row")
_PERSON_OR_MEASUREMENT = _names(
    "participant ppt pp pid subject subj sid speaker listener sender receiver learner player user worker "
    "annotator rater informant producer trial split fold rt (reaction|response)time latency timestamp "
    "person child respondent student signer agent model author who age "
    "accuracy acc correct error success reward loss score confidence"
)
_DESIGN = _names(
    "chain generation gen iteration round block session phase task condition group pair dyad run seed epoch "
    "step episode language lang time date duration frequency freq rating"
)
_USUAL_ATTRIBUTE = _names(
    "[a-oq-z]? attr attribute feature dim dimension colou?r shape size number count quantity motion movement "
    "texture fill pattern material position location direction orientation angle form kind type category "
    "class label object animal action meaning target referent concept item"
)
_PERSON_CODE = re.compile(r"(p|pp|s|sub|subj|subject|participant|speaker|user)[-_ ]?\d+")
_COMPARED_ROWS = 20_000
_LIKE_AN_ID = "differs in nearly every row, like an id or a measurement"


def is_named_as_id(name: str) -> bool:
    """Whether a column is named like an id, as row and prolific_id are. colour_id names an attribute."""
    ends_in_id = bool(re.search(r"[\W_]p?id$", name.casefold()))
    return _is_among(_ID, name) or (ends_in_id and not _is_among(_USUAL_ATTRIBUTE, name))


def listed(doubts: Mapping[str, str]) -> str:
    return "; ".join(f"{name!r} {reason}" for name, reason in list(doubts.items())[:6])


def doubts_about_referents(columns: Columns, rows: int) -> dict[str, str]:
    """The reason for each doubtful column, among the columns that vary between so many `rows`."""
    doubts = {}
    for name, values in columns.items():
        is_lone_id = len(columns) == 1 and is_named_as_id(name)  # which is then all there is to talk about
        if not is_lone_id and (reason := _by_name(name, values)):
            doubts[name] = reason
        elif len(columns) > 1 and _is_nearly_unique(len(set(values)), rows):
            doubts[name] = _LIKE_AN_ID
    return doubts


class LanguageDoubts:
    """Judges a language's columns by their names, their values, and how its messages depend on them."""

    def __init__(self, columns: Columns, messages: Sequence[Any], groups: Sequence[Hashable]) -> None:
        self._columns, self._messages, self._groups = columns, messages, groups
        self._meanings = self._count(*columns.values())

    def find(self, settled: Collection[str], are_categories: bool) -> dict[str, str]:
        """The reason for each doubtful column. Unless values `are_categories`, fractions are expected."""
        names = [name for name in self._columns if name not in settled]
        found = {
            name: _by_name(name, self._columns[name]) or self._by_values(name, are_categories)
            for name in names
        }
        if are_categories and not any(found.values()):  # An id hides what the other columns do.
            found = {name: self._by_role(name) for name in names}
        return {name: reason for name, reason in found.items() if reason}

    def _by_values(self, name: str, are_categories: bool) -> str | None:
        own, others = self._columns[name], [each for key, each in self._columns.items() if key != name]
        if any(map(is_fraction, set(own))):
            is_expected = not are_categories or _is_grid([own, *others])
            return None if is_expected else "holds fractions, like a measurement"
        groups = len(set(self._groups))
        if others and _is_nearly_unique(self._count(own) / groups, self._meanings / groups):
            return _LIKE_AN_ID
        return None

    def _by_role(self, name: str) -> str | None:
        own, others = self._columns[name], [each for key, each in self._columns.items() if key != name]
        without = self._count(*others)
        is_usual = _is_among(_USUAL_ATTRIBUTE, name)
        if without == self._meanings and _is_grid(others, least_share=1 if is_usual else 0.75):
            return "adds nothing to the other columns, like a label or a measurement"
        if is_usual:  # A language may well leave colour unsaid.
            return None
        # A dictionary has one row for each meaning, however few of all meanings it has. A log repeats them.
        if all(map(NUMBER.fullmatch, set(own))) and len(own) > self._meanings:
            is_scattered = _is_grid(others) and 2 * self._meanings <= without * len(set(own))
            if is_scattered or (not others and self._count(own, self._messages) > 1.5 * self._meanings):
                return "holds numbers that vary from trial to trial, like a measurement"
        said_apart = self._count(*others, self._messages) - without
        if others and 4 * said_apart + 1 < self._meanings - without and len(set(self._messages)) > 1:
            return "makes next to no difference to the messages, like a participant"
        return "changes whole messages, like a participant" if self._has_own_languages(name) else None

    def _has_own_languages(self, name: str) -> bool:
        """Whether the column changes most of a message, while two or more others each change a part."""
        changes = dict(self._changes)
        own = changes.pop(name)
        return len(changes) > 1 and own > max(0.65, 1.3 * max(changes.values()), 1.5 - sum(changes.values()))

    @cached_property
    def _changes(self) -> dict[str, float]:
        """For each column, the mean share of a message that changes between rows that differ only in it."""
        changes = {}
        for name, own in self._columns.items():
            others = zip(
                self._groups, *(each for key, each in self._columns.items() if key != name), strict=True
            )
            firsts: dict[Hashable, tuple[str, Any]] = {}
            distances = []
            for rest, value, message in islice(zip(others, own, self._messages, strict=True), _COMPARED_ROWS):
                first_value, first_message = firsts.setdefault(rest, (value, message))
                if value != first_value:
                    distances.append(Levenshtein.normalized_distance(first_message, message))
            changes[name] = fmean(distances or [0])
        return changes

    def _count(self, *columns: Sequence[Hashable]) -> int:
        """The distinct rows of some columns, summed over the groups that are scored apart."""
        return len(set(zip(self._groups, *columns, strict=True)))


def _by_name(name: str, values: Sequence[str]) -> str | None:
    if is_named_as_id(name) or any(_is_among(names, name) for names in (_PERSON_OR_MEASUREMENT, _DESIGN)):
        return "is named like an id, a participant, a part of the design or a measurement"
    if not _is_among(_USUAL_ATTRIBUTE, name) and all(map(_PERSON_CODE.fullmatch, values)):
        return "holds codes like those of participants"
    return None


def _is_among(names: re.Pattern[str], name: str) -> bool:
    return bool(names.fullmatch("".join(filter(str.isalpha, name.casefold()))))


def _is_nearly_unique(values: float, rows: float) -> bool:
    """Among a few rows, a true attribute can have nearly as many values by chance."""
    return values == rows >= 4 or (values > 2 / 3 * rows and values >= min(8, max(5, rows - 1)))


def _is_grid(columns: Sequence[Sequence[str]], least_share: float = 1) -> bool:
    """Whether two or more columns have every combination of their values, or this share of them."""
    combinations = math.prod(len(set(column)) for column in columns)
    return len(columns) > 1 and len(set(zip(*columns, strict=True))) / combinations >= least_share
