"""What a game says about its talk in `metadata["talk"]`. docs/extending.md describes each key."""

import difflib
import math
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.entries import REAL, entry_sizes
from scenarios.core.errors import WorldError
from scenarios.kinds import MAX_KINDS, Kinds

LEVELS = 10  # the symbols that one real number counts as
_KEYS = (
    *("symbols", "attributes", "steps", "silence", "answer"),
    *("factors", "names", "chance", "distractors", "optional"),
    *("turns", "context", "asked"),
)


class TalkError(WorldError):
    """A game does not talk as it declares."""


@dataclass(frozen=True)
class DialogueTurn:
    """One message of a dialogue, as it is in every episode."""

    speaker: str
    listener: str
    knows_meaning: bool  # whether the speaker does
    context: Sequence[Sequence[str]]  # for each column of the speaker's context, any names of its values
    vocabularies: Sequence[int]  # of each symbol of the message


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
    turns: tuple[frozenset[int], ...] = ()  # who is heard in each step. Empty if every speaker always is
    contexts: dict[int, list[str]] = field(default_factory=dict)  # the names of each seat's contexts
    # The attributes that an answer names, in each context of whoever answers, or in all. Empty: every one.
    asked: tuple[tuple[int, ...], ...] = ()

    @property
    def messages(self) -> list[tuple[int, int]]:
        """The step and the speaker's seat of each message of a dialogue, in order."""
        return [(step, seat) for step, seats in enumerate(self.turns) for seat in sorted(seats)]

    def has_turn(self, step: int) -> np.ndarray:
        """[seats]: whose symbols are speech in this step of an episode, as far as the `turns` say."""
        seats = self.turns[step] if step < len(self.turns) else () if self.turns else self.symbols
        return np.array([seat in seats for seat in range(len(self.sizes))], bool)

    def asked_in(self, contexts: np.ndarray) -> np.ndarray:
        """[contexts, parts of an answer]: the attribute that each part names."""
        asked = np.array(self.asked or [range(len(self.kinds.attributes))])
        return asked[contexts % len(asked)]

    def first_values(self, contexts: np.ndarray) -> np.ndarray:
        """[contexts, parts]: where the values of each part's attribute start among `kinds.all_values`."""
        return np.cumsum([0, *self.kinds.attributes])[self.asked_in(contexts)]

    @property
    def answers_among_all(self) -> bool:
        """Whether each part of an answer chooses among the values of all attributes, and not of one."""
        sizes = {self.sizes[seat][entry] for seat, entries in self.answers.items() for entry in entries}
        return bool(self.asked) and sizes == {sum(self.kinds.attributes)}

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
    asked = _read_asked(declared, kinds)
    talk = replace(
        talk,
        turns=_read_turns(declared, agents, symbols),
        contexts=_read_contexts(declared, agents, kinds, asked, answers),
        asked=asked,
    )
    _check_roles(talk, agents)
    _check_answers(talk, agents)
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


def _check_answers(talk: Talk, agents: list[Any]) -> None:
    if talk.asked and not talk.answers:
        raise _wrong(
            "answer", None, 'Name the entries that hold the attributes of "asked", as in {AGENT: [1]}.'
        )
    counts = np.array(talk.kinds.attributes)[talk.asked_in(np.arange(len(talk.asked) or 1))]
    needed = tuple(counts.max(0).tolist())
    for seat, entries in talk.answers.items():
        found = tuple(talk.sizes[seat][entry] for entry in entries)
        fits = len(found) == len(needed) and (found == needed or talk.answers_among_all)
        if not fits or set(entries) & set(talk.symbols.get(seat, ())):
            fix = (
                f"These entries have {found} choices. List one entry for each attribute"
                f"{' that is asked' * bool(talk.asked)}, with {needed} choices, none of which is a symbol. "
                '"factors" splits a Discrete action, and "asked" says that an answer names only some.'
            )
            raise _wrong("answer", {agents[seat]: entries}, fix)
        if len(talk.asked) not in (0, 1, len(talk.contexts.get(seat, ()))):
            fix = f'Give {agents[seat]} a "context" with as many values, which says what is asked.'
            raise _wrong("asked", talk.asked, fix)


def _read_turns(
    declared: Mapping[str, Any], agents: list[Any], symbols: Mapping[int, Any]
) -> tuple[frozenset[int], ...]:
    if (given := declared.get("turns")) is None:
        return ()
    speakers = [agents[seat] for seat in symbols]
    fix = (
        f"List who is heard in each step: one of {reprlib.repr(speakers)}, a list of them, or None. "
        'Each needs a turn, and entries in "symbols".'
    )
    if not isinstance(given, list | tuple):
        raise _wrong("turns", given, fix)
    by_step = [[each] if each in agents else [] if each is None else each for each in given]
    if not all(
        isinstance(own, list | tuple | set) and all(each in speakers for each in own) for own in by_step
    ):
        raise _wrong("turns", given, fix)
    turns = tuple(frozenset(map(agents.index, own)) for own in by_step)
    if set().union(*turns) != set(symbols):
        raise _wrong("turns", given, fix)
    return turns


def _read_asked(declared: Mapping[str, Any], kinds: Kinds) -> tuple[tuple[int, ...], ...]:
    if (given := declared.get("asked")) is None:
        return ()
    places: dict[Any, int] = {key: n for n, name in enumerate(kinds.names) for key in (name, n)}
    try:
        rows = [given] if isinstance(given[0], str | Integral) else given
        asked = tuple(tuple(places[attribute] for attribute in row) for row in rows)
    except (TypeError, LookupError):
        asked = ()
    if len(set(map(len, asked))) != 1 or not asked[0]:
        fix = (
            f"List the attributes that an answer names, out of {list(kinds.names)}, by name or by number "
            "from 0. Or give such a list for each context of whoever answers, all of one length."
        )
        raise _wrong("asked", given, fix)
    return asked


def _read_contexts(
    declared: Mapping[str, Any],
    agents: list[Any],
    kinds: Kinds,
    asked: Sequence[Sequence[int]],
    answers: Mapping[int, Any],
) -> dict[int, list[str]]:
    given, contexts = declared.get("context") or {}, {}
    fix = f"Give some of {reprlib.repr(agents)} a number of contexts or their names, as in {{AGENT: 6}}."
    if not isinstance(given, Mapping) or not all(agent in agents for agent in given):
        raise _wrong("context", given, fix)
    for agent, own in given.items():
        seat = agents.index(agent)
        if _is_whole(own) and own == len(asked) and seat in answers:
            own = [", ".join(map(kinds.attribute_name, row)) for row in asked]
        elif _is_whole(own) and own <= MAX_KINDS:
            own = range(own)
        if not isinstance(own, list | tuple | range) or not own:
            raise _wrong("context", given, fix)
        contexts[seat] = list(map(str, own))
    return contexts


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _wrong(key: str, value: Any, fix: str) -> TalkError:
    found = "missing" if value is None else reprlib.repr(value)
    return TalkError(f'metadata["talk"]["{key}"] is {found}. {fix}')
