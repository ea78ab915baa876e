"""What a game says about its talk in `metadata["talk"]`. docs/extending.md describes each key."""

import difflib
import math
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.entries import REAL, entry_sizes
from scenarios.core.errors import WorldError
from scenarios.core.value_names import default_names, numbered_names

MAX_KINDS = 4096
LEVELS = 10  # the symbols that one real number counts as
_KEYS = (
    *("symbols", "attributes", "steps", "silence", "answer"),
    *("factors", "names", "chance", "distractors", "optional"),
)


class TalkError(WorldError):
    """A game does not talk as it declares."""


class Kinds:
    """Every meaning: a value of each attribute. They are numbered with the last attribute changing fastest.

    `names` has the names of each attribute's values. Only `values`, `features` and `meanings` list the kinds.
    """

    def __init__(self, names: Mapping[str, Sequence[str]]) -> None:
        self.names = {attribute: list(values) for attribute, values in names.items()}
        self.attributes = tuple(map(len, names.values()))

    def __len__(self) -> int:
        return math.prod(self.attributes)

    @cached_property
    def values(self) -> np.ndarray:
        """[kinds, attributes]"""
        return np.stack(np.unravel_index(np.arange(len(self)), self.attributes), -1)

    @cached_property
    def features(self) -> np.ndarray:
        """[kinds, features]"""
        return self.one_hot(self.values)

    @cached_property
    def meanings(self) -> list[tuple[int, ...]]:
        return list(map(tuple, self.values.tolist()))

    @cached_property
    def numbered(self) -> "Kinds | None":
        """The same kinds under names such as "a1-0 a2-3", if these have the default names."""
        return (
            Kinds(numbered_names(self.attributes)) if self.names == default_names(self.attributes) else None
        )

    def values_of(self, kinds: Any) -> np.ndarray:
        """[...] -> [..., attributes]"""
        if len(self) <= MAX_KINDS:  # looking them up is quicker
            return self.values.take(np.asarray(kinds, int), 0)
        return np.stack(np.unravel_index(np.asarray(kinds, int), self.attributes), -1)

    def features_of(self, kinds: Any) -> np.ndarray:
        """[...] -> [..., features]"""
        if len(self) <= MAX_KINDS:
            return self.features.take(np.asarray(kinds, int), 0)
        return self.one_hot(self.values_of(kinds))

    def one_hot(self, values: np.ndarray) -> np.ndarray:
        """[..., attributes] -> [..., features], in which no colour lies between two others."""
        features = np.zeros((*values.shape[:-1], sum(self.attributes)), np.float32)
        np.put_along_axis(features, values + np.cumsum([0, *self.attributes[:-1]]), 1, -1)
        return features

    def meaning(self, kind: int) -> tuple[int, ...]:
        return tuple(self.values_of(kind % len(self)).tolist())

    def number(self, meaning: Any) -> int | None:
        """None if `meaning` is none of these."""
        kind = 0
        try:
            for value, count in zip(np.array(meaning, ndmin=1).tolist(), self.attributes, strict=True):
                kind = kind * count + range(count).index(value)
        except (TypeError, ValueError):
            return None
        return kind

    def find(self, values: Sequence[Any]) -> int | None:
        """The kind that a person means by `values`: each a name or a number, or one name for them all."""
        if (
            all(isinstance(value, str) for value in values)
            and (kind := self.named(" ".join(values))) is not None
        ):
            return kind
        if len(values) != len(self.attributes):
            return None
        return self.number([self._place(attribute, value) for attribute, value in enumerate(values)])

    def as_written(self, kinds: Sequence[int]) -> list[tuple[Any, ...]]:
        """Meanings that `find` reads as these `kinds`."""
        return list(map(tuple, self.values_of(kinds).tolist()))

    def _place(self, attribute: int, value: Any) -> Any:
        names = self.names[self.attribute_name(attribute)]
        if value in names or not isinstance(value, str):
            return names.index(value) if value in names else value
        return self.numbered._place(attribute, value) if self.numbered else None

    def differences(self, kinds: np.ndarray) -> np.ndarray:
        """In how many attributes each of `kinds` [n] differs from every kind: [n, kinds]."""
        return (self.values[kinds, None] != self.values).sum(-1)

    def attribute_name(self, attribute: int) -> str:
        return list(self.names)[attribute]

    def value_name(self, attribute: int, value: int) -> str:
        return self.names[self.attribute_name(attribute)][value]

    def name(self, kind: int) -> str:
        return " ".join(self.value_name(i, value) for i, value in enumerate(self.values_of(kind)))

    def named(self, name: str) -> int | None:
        """The inverse of `name`."""
        # The values read so far, and the rest of the name. A value's own name may hold spaces.
        starts: list[tuple[tuple[int, ...], str]] = [((), f"{name} ")]
        for names in self.names.values():
            starts = [
                ((*values, value), rest.removeprefix(f"{own} "))
                for values, rest in starts
                for value, own in enumerate(names)
                if rest.startswith(f"{own} ")
            ]
        kind = next((self.number(values) for values, rest in starts if not rest), None)
        return self.numbered.named(name) if kind is None and self.numbered else kind


@dataclass(frozen=True)
class Talk:
    """A checked declaration. Agents are known by their seats, in the order of `possible_agents`."""

    kinds: Kinds
    sizes: list[list[int]]  # per seat, of each entry of its action, after any split into factors
    factored: frozenset[int]  # the seats whose one Discrete action is split
    symbols: dict[int, list[int]]  # the entries in which each speaker speaks
    answers: dict[int, list[int]]  # the entries in which a listener names each attribute
    steps: int | None  # how many of a speaker's first actions are speech; None for all
    silence: int | None
    chance: float | None
    distractors: int | None  # the meanings that a scene shows beside its target; None if not declared

    def is_continuous(self, seat: int) -> bool:
        return self.sizes[seat][self.symbols[seat][0]] == REAL

    def vocabularies(self, seat: int) -> list[int]:
        """Of each symbol that a speaker says in one step. Real numbers together are one symbol."""
        entries = self.symbols[seat]
        if self.is_continuous(seat):
            return [len(entries) if len(entries) > 1 else LEVELS]
        return [self.sizes[seat][entry] for entry in entries]

    @property
    def vocabulary(self) -> int:
        return max(size for seat in self.symbols for size in self.vocabularies(seat))

    def transcribe(self, seat: int, entries: np.ndarray) -> np.ndarray:
        """[..., entries said] -> [..., symbols]. Of several real numbers, the largest is the symbol."""
        if not self.is_continuous(seat):
            return entries.astype(int)
        if entries.shape[-1] > 1:
            return entries.argmax(-1, keepdims=True)
        return np.minimum((entries * LEVELS).astype(int), LEVELS - 1)

    def utter(self, seat: int, symbols: Sequence[int]) -> np.ndarray:
        """Entries that `transcribe` reads as these `symbols`."""
        if not self.is_continuous(seat):
            return np.array(symbols)
        count = len(self.symbols[seat])
        return np.eye(count)[symbols[0]] if count > 1 else np.array([(symbols[0] + 0.5) / LEVELS])


def read_talk(declared: Any, action_spaces: Mapping[Any, spaces.Space]) -> Talk:
    """Raises a TalkError that names the key at fault and the fix."""
    if not isinstance(declared, Mapping):
        raise TalkError(
            f'metadata["talk"] is {reprlib.repr(declared)}. Make it a dict with symbols and attributes.'
        )
    for key in declared.keys() - set(_KEYS):
        close = difflib.get_close_matches(str(key), _KEYS, n=1)
        fix = f"Did you mean {close[0]!r}?" if close else f"Its keys are: {', '.join(_KEYS)}."
        raise TalkError(f'metadata["talk"] has an unknown key {key!r}. {fix}')
    agents, kinds = list(action_spaces), _read_kinds(declared)
    factors = _by_seat(declared, "factors", agents, "{AGENT: [5, 10]}")
    sizes = [_sizes(agent, action_spaces[agent], factors.get(seat)) for seat, agent in enumerate(agents)]
    symbols, answers = (_entries(declared, key, agents, sizes) for key in ("symbols", "answer"))
    steps, silence, chance, distractors = map(declared.get, ("steps", "silence", "chance", "distractors"))
    talk = Talk(kinds, sizes, frozenset(factors), symbols, answers, steps, silence, chance, distractors)
    _check_roles(talk, agents)
    if steps is not None and not (_is_whole(steps) and steps >= 1):
        raise _wrong("steps", steps, "Give a whole number from 1, or leave it out if every step is speech.")
    if silence is not None and not (_is_whole(silence) and 0 <= silence < talk.vocabulary):
        raise _wrong("silence", silence, f"Give a symbol from 0 to {talk.vocabulary - 1}, or leave it out.")
    if chance is not None and not (isinstance(chance, Real) and 0 < float(chance) < 1):
        raise _wrong("chance", chance, "Give the success of a guess, between 0 and 1, or leave it out.")
    if distractors is not None and not (isinstance(distractors, Integral) and int(distractors) >= 0):
        raise _wrong("distractors", distractors, "Give how many meanings a scene shows beside its target.")
    return talk


def _read_kinds(declared: Mapping[str, Any]) -> Kinds:
    attributes, names = declared.get("attributes"), declared.get("names") or {}
    if not (
        isinstance(attributes, Mapping)
        and attributes
        and all(
            isinstance(name, str) and _is_whole(count) and count >= 2 for name, count in attributes.items()
        )
    ):
        fix = 'Give each attribute its number of values, 2 or more, as in {"colour": 4, "shape": 4}.'
        raise _wrong("attributes", attributes, fix)
    if math.prod(map(int, attributes.values())) > MAX_KINDS:
        raise _wrong("attributes", attributes, f"That is over {MAX_KINDS:,} meanings. Use fewer values.")
    if not isinstance(names, Mapping) or not all(
        isinstance(values, list | tuple) and len(set(map(str, values))) == len(values) == attributes.get(name)
        for name, values in names.items()
    ):
        fix = 'Give an attribute a different name for each of its values, as in {"size": ["small", "large"]}.'
        raise _wrong("names", names, fix)
    numbered = {name: [f"{name}-{value}" for value in range(count)] for name, count in attributes.items()}
    return Kinds(numbered | {name: list(map(str, values)) for name, values in names.items()})


def _by_seat(declared: Mapping[str, Any], key: str, agents: list[Any], example: str) -> dict[int, list[int]]:
    given = {} if declared.get(key) is None else declared[key]
    if not isinstance(given, Mapping) or not all(
        isinstance(numbers, list | tuple | range) and len(numbers) and all(map(_is_whole, numbers))
        for numbers in given.values()
    ):
        raise _wrong(key, given, f"Give each agent that it names a list of whole numbers, as in {example}.")
    for agent in given.keys() - set(agents):
        raise _wrong(
            key, given, f"There is no agent {agent!r}. Choose from possible_agents: {reprlib.repr(agents)}."
        )
    return {seat: list(map(int, given[agent])) for seat, agent in enumerate(agents) if agent in given}


def _sizes(agent: Any, space: spaces.Space, factors: list[int] | None) -> list[int]:
    if factors is None:
        return entry_sizes(space, agent)
    if not isinstance(space, spaces.Discrete) or min(factors) < 1 or math.prod(factors) != space.n:
        fix = f"{agent} acts in {space}. Factors must multiply to the size of a Discrete action."
        raise _wrong("factors", {agent: factors}, fix)
    return factors


def _entries(
    declared: Mapping[str, Any], key: str, agents: list[Any], sizes: list[list[int]]
) -> dict[int, list[int]]:
    by_seat = _by_seat(declared, key, agents, "{AGENT: [0, 1]}")
    for seat, entries in by_seat.items():
        count = len(sizes[seat])
        if len(set(entries)) < len(entries) or not set(entries) <= set(range(count)):
            fix = f"The action of {agents[seat]} has {count} {'entries' if count > 1 else 'entry'}. "
            fix += "List each at most once, counting from 0." + ' "factors" splits a Discrete action.' * (
                count == 1
            )
            raise _wrong(key, declared[key], fix)
    return by_seat


def _check_roles(talk: Talk, agents: list[Any]) -> None:
    if not talk.symbols:
        raise _wrong("symbols", None, "Name who speaks and the entries that are symbols, as in {AGENT: [0]}.")
    if len(agents) < 2:
        raise TalkError(
            'metadata["talk"] needs a listener, but the game has one agent. Add one, or remove it.'
        )
    for seat, entries in talk.symbols.items():
        if len({talk.sizes[seat][entry] == REAL for entry in entries}) > 1:
            fix = "Some of these entries are choices, and some real numbers. List entries of one kind."
            raise _wrong("symbols", {agents[seat]: entries}, fix)
    for seat, entries in talk.answers.items():
        found = tuple(talk.sizes[seat][entry] for entry in entries)
        if found != talk.kinds.attributes or set(entries) & set(talk.symbols.get(seat, ())):
            fix = (
                f"These entries have {found} choices. List one entry for each attribute, with "
                f"{talk.kinds.attributes} choices, none of which is a symbol. "
                '"factors" splits a Discrete action.'
            )
            raise _wrong("answer", {agents[seat]: entries}, fix)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _wrong(key: str, value: Any, fix: str) -> TalkError:
    found = "missing" if value is None else reprlib.repr(value)
    return TalkError(f'metadata["talk"]["{key}"] is {found}. {fix}')
