"""Meanings as a user's parts give and get them: tuples of value numbers from 0. A kind is one's number."""

import reprlib
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from scenarios.batched.referents import Referents
from scenarios.kinds import Kinds

MOST_LISTED = 2_000_000
_AT_ONCE = 100_000


class Meaning(tuple[Any, ...]):
    """A tuple that remembers which of the `kinds` it is, since several referents may have the same labels."""

    kinds: Kinds
    kind: int

    @classmethod
    def each(cls, kinds: Kinds, numbers: Iterable[int], values: Iterable[Any]) -> list[Any]:
        meanings = list(map(cls, values))
        for meaning, number in zip(meanings, numbers, strict=True):
            meaning.kinds, meaning.kind = kinds, number
        return meanings

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)  # a copy or a pickle must not take the whole game along


def as_array(kinds: Collection[int]) -> np.ndarray:
    """The numbers of these `kinds`, unless they are too many to hold."""
    if len(kinds) > MOST_LISTED:
        raise InputError(f"There are {len(kinds):,} meanings, too many to list. Name those that you want.")
    return np.fromiter(kinds, int)


def meanings_of(kinds: Kinds, numbers: Collection[int]) -> list[Meaning]:
    """The meanings that have these `numbers`. A referent without labels has its number as its one value."""
    listed = as_array(numbers)
    values = kinds.values_of(listed) if kinds.attributes else listed[:, None]
    return Meaning.each(kinds, listed.tolist(), values.tolist())


def kinds_meant(kinds: Kinds, meaning: Any, subject: str) -> list[int]:
    """The kinds that a user means by value numbers or names: several, if they are the labels of referents.

    `subject` says where the `meaning` was given, for a refusal.
    """
    if isinstance(meaning, Meaning) and meaning.kinds is kinds:
        return [meaning.kind]
    values = np.atleast_1d(
        np.array(meaning.tolist() if hasattr(meaning, "tolist") else meaning, object)
    ).tolist()
    is_named = all(isinstance(value, str) for value in values)
    if is_named and (kind := kinds.named(" ".join(values))) is not None:
        return [kind]
    if not (found := _with_values(kinds, values)):
        first, last = meanings_of(kinds, [0, len(kinds) - 1])
        raise InputError(
            f"{subject} has {reprlib.repr(meaning)}, which is not a meaning of this game. Give tuples of "
            f"value numbers, such as {first} and {last}, or names, such as {kinds.name(0)!r}."
        )
    is_table = isinstance(kinds, Referents) and kinds.vectors is None
    if is_table and kinds.find(values) not in (None, *found):
        warnings.warn(
            f"{subject} has {reprlib.repr(meaning)}, which counts each attribute's values from 0, and so is "
            f"{kinds.name(found[0])!r}. To mean the table's own numbers, give a name such as that.",
            stacklevel=1,
        )
    return found


def kinds_where(kinds: Kinds, is_chosen: Callable[[Meaning], Any]) -> list[int]:
    """The kinds of whose meanings the user's `never_seen` function is true."""
    subject, chosen = f"The never_seen function {is_chosen.__name__}", []
    if len(kinds) > MOST_LISTED:
        raise InputError(
            f"{subject} would have to try {len(kinds):,} meanings, and the most is {MOST_LISTED:,}. "
            "Give --never-seen a list of meanings or a count."
        )
    for start in range(0, len(kinds), _AT_ONCE):
        for meaning in meanings_of(kinds, range(len(kinds))[start : start + _AT_ONCE]):
            if not isinstance(answer := is_chosen(meaning), bool | np.bool_):
                raise InputError(
                    f"{subject} returned {reprlib.repr(answer)} for {meaning}. It must return True or False."
                )
            chosen += [meaning.kind] * bool(answer)
    return chosen


def _with_values(kinds: Kinds, values: list[Any]) -> list[int]:
    names = list(kinds.names.values())
    if not names:  # a referent without labels
        return [int(values[0])] if len(values) == 1 and values[0] in range(len(kinds)) else []
    if len(values) != len(names):
        return []
    numbers = [own.index(value) if value in own else value for value, own in zip(values, names, strict=True)]
    if kinds.numbered and (kind := kinds.numbered.find(values)) is not None:
        return [kind]
    if not all(number in range(len(own)) for number, own in zip(numbers, names, strict=True)):
        return []
    if isinstance(kinds, Referents):
        return np.flatnonzero((kinds.values == numbers).all(1)).tolist()
    return [int(np.ravel_multi_index(list(map(int, numbers)), kinds.attributes))]
