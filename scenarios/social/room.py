"""A walled room, and how bodies and marbles move in it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import TypeVar

from scenarios.core.checks import check_count, check_flag, check_number
from scenarios.social.language import COLOURS, Move
from scenarios.social.things import (
    HEADINGS,
    IDLED,
    TOGGLED,
    TURNED_LEFT,
    TURNED_RIGHT,
    WALKED,
    Body,
    Kind,
    Place,
    Thing,
    moved,
)

Item = TypeVar("Item")
_ACTION_CODES = {
    Move.LEFT: TURNED_LEFT,
    Move.RIGHT: TURNED_RIGHT,
    Move.FORWARD: WALKED,
    Move.TOGGLE: TOGGLED,
}


class Unfit(Exception):
    """A layout broke a rule, and has to be drawn again."""


@dataclass(frozen=True)
class Rules:
    """The environment's arguments."""

    size: int = 10  # of the largest room, walls included
    max_steps: int = 80
    n_colors: int = 3  # of the objects in InformationSeeking
    see_through_walls: bool = False
    hidden_npc: bool = False  # the peer is not shown, and can be walked through
    switch_no_light: bool = True
    lever_active_steps: int = 10
    egocentric: bool = True  # if not, cells also hold their x and y, and directions are absolute
    flat_reward: bool = False  # success pays 1, however late
    step_cost: float = 0.0

    def __post_init__(self) -> None:
        check_count("size", self.size, 5, 30)
        check_count("max_steps", self.max_steps, 1, 10_000)
        check_count("n_colors", self.n_colors, 2, len(COLOURS))
        check_count("lever_active_steps", self.lever_active_steps, 1, 60)
        check_number("step_cost", self.step_cost, 0, 1)
        for name in ("see_through_walls", "hidden_npc", "switch_no_light", "egocentric", "flat_reward"):
            check_flag(name, getattr(self, name))


class Room:
    """Every cell that is not `floor` is a wall, unless a thing is set into it."""

    agent: Body

    def __init__(self, width: int, height: int, rules: Rules, random: Random) -> None:
        self.width, self.height, self.rules, self.random = width, height, rules, random
        self.floor = self.inside(1)
        self.things: dict[Place, Thing] = {}
        self.peer: Body | None = None
        self.steps = 0
        self.tickers: list[Callable[[], None]] = []  # called in each step, after the agent has moved

    def inside(self, margin: int) -> set[Place]:
        return rectangle(range(margin, self.width - margin), range(margin, self.height - margin))

    def pick(self, options: Iterable[Item]) -> Item:
        if listed := sorted(options):  # type: ignore[type-var]
            return self.random.choice(listed)
        raise Unfit

    def is_clear(self, place: Place) -> bool:
        """Whether it could be walked on, were no body there."""
        thing = self.things.get(place)
        return place in self.floor if thing is None else thing.passable

    def is_free(self, place: Place) -> bool:
        has_peer = self.peer is not None and place == self.peer.place and not self.rules.hidden_npc
        return self.is_clear(place) and place != self.agent.place and not has_peer

    def leaves_access(self, area: set[Place], blocked: Place | None = None) -> bool:
        """Whether the clear cells of an `area` hang together, with one beside every thing there."""
        clear = area - self.things.keys() - {blocked}
        waiting, reached = [*clear][:1], set[Place]()
        while waiting:
            x, y = waiting.pop()
            for dx, dy in HEADINGS:
                if (place := (x + dx, y + dy)) not in reached:
                    reached.add(place)
                    if place in clear:
                        waiting.append(place)
        return clear <= reached and area & self.things.keys() <= reached

    def act(self, body: Body, move: int) -> None:
        ahead = body.ahead
        body.last_action = _ACTION_CODES.get(move, IDLED)  # type: ignore[call-overload]
        if move in (Move.LEFT, Move.RIGHT):
            body.heading = (body.heading + (1 if move == Move.RIGHT else -1)) % 4
        elif move == Move.FORWARD and self.is_free(ahead):
            body.place = ahead
        elif move in (Move.FORWARD, Move.TOGGLE) and ahead in self.things:
            self.things[ahead].touch("push" if move == Move.FORWARD else "toggle", body)

    def put_apple(self, place: Place) -> None:
        def eat(by: Body) -> None:
            apple.colour, apple.reactions, by.has_eaten = "yellow", {}, True

        apple = self.things[place] = Thing(Kind.APPLE, "red", reactions={"toggle": eat})


class Marble:
    """Once pushed, it rolls a cell in each step until it meets something. It leaves a tee where it lay."""

    def __init__(self, room: Room, place: Place) -> None:
        self._room, self.place, self._on_tee = room, place, True
        self.rolling: Callable[[], None] | None = None
        room.things[place] = Thing(Kind.MARBLE, "green", reactions={"push": self._push})
        room.tickers.append(lambda: self.rolling() if self.rolling else None)

    def _push(self, by: Body) -> None:
        self.rolling = partial(self._roll, by.heading, by)

    def _roll(self, heading: int, pusher: Body) -> None:
        things, ahead = self._room.things, moved(self.place, heading)
        if not self._room.is_free(ahead):
            self.rolling = None
            if ahead in things:
                things[ahead].touch("marble", pusher)
            return
        things[ahead] = things.pop(self.place)
        if self._on_tee:
            things[self.place] = Thing(Kind.TEE, "grey")
        self.place, self._on_tee = ahead, False


def rectangle(columns: Iterable[int], rows: range) -> set[Place]:
    return {(x, y) for x in columns for y in rows}
