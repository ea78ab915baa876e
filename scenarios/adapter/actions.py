"""One row of action heads for agents whose action spaces differ."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.entries import REAL, allowed_choices, entry_sizes, to_action
from scenarios.core.errors import WorldError
from scenarios.talk import Talk

_ROLES = ("other", "symbol", "answer")


class Actions:
    """Each choice has a head, and real numbers share one. Symbols and answers have heads of their own.

    Choices come first. An action is a row with a number for each choice, and then the real numbers.
    A mask is a row with a flag for each choice of each head, and for each real number.

    Once a speaker's steps of speech are over, the same entries are ordinary actions, with other heads.
    It then counts as one more seat: `after_speech(seat)`.
    """

    def __init__(
        self, own_spaces: Mapping[Any, spaces.Space], talk: Talk | None, truncates: bool = False
    ) -> None:
        self._truncates = truncates
        self._agents, self._spaces = list(own_spaces), list(own_spaces.values())
        self._factored = talk.factored if talk else frozenset()
        self._entries = (
            talk.sizes if talk else [entry_sizes(space, agent) for agent, space in own_spaces.items()]
        )
        self._seats = len(own_spaces)
        if talk and talk.steps:
            self._agents, self._spaces, self._entries = self._agents * 2, self._spaces * 2, self._entries * 2
            self._factored |= set(map(self.after_speech, self._factored))
        self.sizes: list[int] = []  # per head
        self.roles: list[str] = []  # per head
        # Per seat and entry: its place in an action, and the place of its first flag in a mask.
        self.columns = [np.zeros(len(entries), int) for entries in self._entries]
        self._flags = [np.zeros(len(entries), int) for entries in self._entries]
        self._width = 0
        for role in _ROLES:
            by_seat = self._with(role, talk, real=False)
            for place in range(max(map(len, by_seat))):
                self._add_head(role, [entries[place : place + 1] for entries in by_seat], real=False)
        self.choices = len(self.sizes)
        for role in _ROLES:
            if any(by_seat := self._with(role, talk, real=True)):
                self._add_head(role, by_seat, real=True)
        has_reals = self.choices < len(self.sizes)
        highest = np.array(
            [size - 1 for size in self.sizes[: self.choices]] + [1] * (self._width - self.choices)
        )
        self.space = (
            spaces.Box(0, highest.astype(np.float32)) if has_reals else spaces.MultiDiscrete(self.sizes)
        )
        # With one choice in every head, an agent that is not in play has nothing to learn.
        self.idle = np.zeros(sum(self.sizes), bool)
        self._head_starts = np.cumsum([0, *self.sizes])[: self.choices]
        self.idle[self._head_starts] = True
        self._unmasked = [
            self._mask(seat, [None] * len(entries)) for seat, entries in enumerate(self._entries)
        ]

    def after_speech(self, seat: int) -> int:
        return self._seats + seat

    def heads(self, role: str) -> tuple[int, ...]:
        return tuple(head for head, own in enumerate(self.roles) if own == role)

    def own_choices(self, seat: int) -> tuple[int, ...]:
        """How many choices a seat has in each head that is a choice."""
        flags = np.split(self._unmasked[seat], np.cumsum(self.sizes))
        return tuple(int(each.sum()) for each in flags[: self.choices])

    def for_game(self, seat: int, row: np.ndarray) -> Any:
        """A seat's action in its own space."""
        entries = row[self.columns[seat]]
        if seat in self._factored:
            entries = np.ravel_multi_index(tuple(entries.astype(int)), self._entries[seat], order="F")[None]
        return to_action(self._spaces[seat], iter(entries), self._truncates)

    def allows(self, mask: np.ndarray, row: np.ndarray) -> np.ndarray:
        """For each number of the action `row`, whether `mask` allows it."""
        allowed = np.ones(len(row), bool)
        allowed[: self.choices] = mask[self._head_starts + row[: self.choices].astype(int)]
        return allowed

    def mask(self, seat: int, action_mask: Any) -> np.ndarray:
        """For a seat that is in play, from the game's own `action_mask` or None."""
        if action_mask is None:
            return self._unmasked[seat]
        try:
            allowed = allowed_choices(self._spaces[seat], action_mask)
        except (ValueError, TypeError):
            raise WorldError(
                f"The action_mask of {self._agents[seat]} is {reprlib.repr(action_mask)}, which does not fit "
                f"{self._spaces[seat]}. Give a 0 or a 1 for each choice."
            ) from None
        return self._mask(seat, self._by_factor(seat, allowed[0]) if seat in self._factored else allowed)

    def _with(self, role: str, talk: Talk | None, real: bool) -> list[list[int]]:
        """Each seat's entries of one role and kind."""
        by_seat = []
        for seat, sizes in enumerate(self._entries):
            symbols, answers = (
                (talk.symbols.get(seat, []), talk.answers.get(seat % self._seats, [])) if talk else ([], [])
            )
            others = [entry for entry in range(len(sizes)) if entry not in (*symbols, *answers)]
            entries = {"other": others, "symbol": symbols, "answer": answers}[role]
            by_seat.append([entry for entry in entries if (sizes[entry] == REAL) == real])
        return by_seat

    def _add_head(self, role: str, by_seat: list[list[int]], real: bool) -> None:
        for seat, entries in enumerate(by_seat):
            self.columns[seat][entries] = self._width + np.arange(len(entries))
            self._flags[seat][entries] = sum(self.sizes) + np.arange(len(entries))
        choices = (self._entries[seat][entry] for seat, entries in enumerate(by_seat) for entry in entries)
        self.sizes.append(max(map(len, by_seat)) if real else max(choices))
        self.roles.append(role)
        self._width += self.sizes[-1] if real else 1

    def _mask(self, seat: int, allowed: list[Any]) -> np.ndarray:
        mask = self.idle.copy()
        for start, size, flags in zip(self._flags[seat], self._entries[seat], allowed, strict=True):
            if flags is None or flags.any():  # a mask of zeros is how some games say "wait"
                mask[start : start + max(size, 1)] = True if flags is None else flags
        return mask

    def _by_factor(self, seat: int, allowed: Any) -> list[np.ndarray]:
        sizes = self._entries[seat]
        joint, axes = allowed.reshape(sizes, order="F"), range(len(sizes))
        by_factor = [joint.any(tuple(other for other in axes if other != axis)) for axis in axes]
        if np.prod([flags.sum() for flags in by_factor]) != joint.sum():
            raise WorldError(
                f"The action_mask of {self._agents[seat]} ties its factors to one another, but each is "
                "chosen "
                'by itself. Mask each factor\'s values alone, or remove metadata["talk"]["factors"].'
            )
        return by_factor
