"""One row of action heads for agents whose action spaces differ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.entries import REAL, allowed_choices, entry_sizes, to_actions
from scenarios.core.errors import WorldError
from scenarios.talk import Talk

_ROLES = ("other", "symbol", "answer")


class Actions:
    """Each choice has a head, and real numbers share one. Symbols and answers have heads of their own.

    Choices come first. An action is a row with a number for each choice, and then the real numbers.
    A mask is a row with a flag for each choice of each head, and for each real number.

    Out of a speaker's turn, or once its steps of speech are over, the same entries are ordinary actions,
    with other heads. It then counts as one more seat, which `players` gives.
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
        self._seats, self._speech_steps = len(own_spaces), np.full(len(own_spaces), np.inf)
        self._has_turn = talk.has_turn if talk and talk.turns else None
        if talk and (talk.steps or talk.turns):
            self._agents, self._spaces, self._entries = self._agents * 2, self._spaces * 2, self._entries * 2
            self._speech_steps[list(talk.symbols)] = talk.steps or np.inf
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
        self.space: spaces.Space = spaces.MultiDiscrete(self.sizes)
        if reals := self._width - self.choices:
            highest = [size - 1 for size in self.sizes[: self.choices]] + [1] * reals
            self.space = spaces.Box(0, np.array(highest, np.float32))
        # With one choice in every head, an agent that is not in play has nothing to learn.
        self.idle = np.zeros(sum(self.sizes), bool)
        self.idle[np.cumsum([0, *self.sizes])[: self.choices]] = True
        self._unmasked = np.tile(self.idle, (len(self._entries), 1))
        for seat, sizes in enumerate(self._entries):
            for start, size in zip(self._flags[seat], sizes, strict=True):
                self._unmasked[seat, start : start + max(size, 1)] = True

    def players(
        self, playing: np.ndarray, turns: np.ndarray, step: int
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each seat that plays, the seat that it counts as, and in which worlds, in this `step`.

        `playing` and the `turns` taken so far are [worlds, seats].
        """
        is_past = turns >= self._speech_steps
        if self._has_turn:
            is_past |= ~self._has_turn(step)
        for seat in range(self._seats):
            for acting_as, part in (seat, ~is_past), (self._seats + seat, is_past):
                if len(worlds := np.flatnonzero(playing[:, seat] & part[:, seat])):
                    yield seat, acting_as, worlds

    def heads(self, role: str) -> tuple[int, ...]:
        return tuple(head for head, own in enumerate(self.roles) if own == role)

    def own_choices(self, seat: int) -> tuple[int, ...]:
        """How many choices a seat has in each head that is a choice."""
        flags = np.split(self._unmasked[seat], np.cumsum(self.sizes))
        return tuple(int(each.sum()) for each in flags[: self.choices])

    def for_game(self, seat: int, rows: np.ndarray) -> list[Any]:
        """A seat's actions in its own space, from its `rows` in some worlds."""
        entries = rows[:, self.columns[seat]]
        if seat % self._seats in self._factored:
            entries = np.ravel_multi_index(entries.astype(int).T, self._entries[seat], order="F")[:, None]
        return to_actions(self._spaces[seat], entries, self._truncates)

    def masks(self, seat: int, action_masks: Sequence[Any]) -> np.ndarray:
        """A row for each world in which a seat is in play, from the game's own `action_mask` or None."""
        masks, sizes = self._unmasked[[seat] * len(action_masks)], self._entries[seat]
        if all(each is None for each in action_masks):
            return masks
        space, agent = self._spaces[seat], self._agents[seat]
        allowed = np.array([allowed_choices(space, each, agent) for each in action_masks], bool)
        if seat % self._seats in self._factored:
            by_entry = self._by_factor(seat, allowed)
        else:
            by_entry = np.split(allowed, np.cumsum(np.maximum(sizes, 1))[:-1], 1)
        for start, flags in zip(self._flags[seat], by_entry, strict=True):
            masks[:, start : start + flags.shape[1]] = flags
            masks[~flags.any(1), start] = True  # a mask of zeros is how some games say "wait"
        return masks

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

    def _by_factor(self, seat: int, allowed: np.ndarray) -> list[Any]:
        """[worlds, choices] -> [worlds, values] for each factor"""
        sizes = self._entries[seat]
        joint, axes = allowed.reshape((-1, *sizes), order="F"), range(1, 1 + len(sizes))
        by_factor = [joint.any(tuple(other for other in axes if other != axis)) for axis in axes]
        if (np.prod([flags.sum(1) for flags in by_factor], 0) != allowed.sum(1)).any():
            raise WorldError(
                f"The action_mask of {self._agents[seat]} ties its factors to one another, but each is "
                "chosen by itself. Mask each factor's values alone, or remove "
                'metadata["talk"]["factors"].'
            )
        return by_factor
