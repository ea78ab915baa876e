"""What stands in a room: things, and the bodies of the agent and its peer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

Place = tuple[int, int]  # x to the east, y to the south
Touch = Literal["toggle", "push", "marble"]

HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # east, south, west, north
OPEN, CLOSED, LOCKED = range(3)
BY_HAND, BY_MARBLE = 1, 2  # the states of a generator
ABSENT = 255  # the code of a timer that is not running, or a finger that is not pointing

# The codes of a peer's last action. Pointing adds its direction.
WALKED, TURNED_LEFT, TURNED_RIGHT, TOGGLED, POINTED, STOPPED_POINTING, IDLED = 0, 1, 2, 3, 5, 9, 10


class Kind(IntEnum):
    """Up to 10, these are MiniGrid's codes."""

    UNSEEN = 0
    EMPTY = 1
    WALL = 2
    DOOR = 4
    PEER = 11
    SWITCH = 12
    BOX = 13
    APPLE = 14
    GENERATOR = 15
    PLATFORM = 16
    MARBLE = 17
    TEE = 18
    FENCE = 19
    REMOTE_DOOR = 20
    LEVER = 21


DOORS = (Kind.DOOR, Kind.REMOTE_DOOR)


@dataclass(eq=False)
class Body:
    place: Place
    heading: int
    colour: str = "red"
    pointing: int | None = None  # a heading
    last_action: int = IDLED
    adversarial: bool = False
    has_eaten: bool = False

    @property
    def ahead(self) -> Place:
        return moved(self.place, self.heading)


@dataclass(eq=False)
class Thing:
    """`reactions` are told who touched it, or who pushed the marble that did."""

    kind: Kind
    colour: str
    state: int = 0
    timer: int | None = None  # steps for which a lever still holds its door open
    reactions: dict[Touch, Callable[[Body], None]] = field(default_factory=dict)

    @property
    def passable(self) -> bool:
        return self.kind in DOORS and self.state == OPEN

    def touch(self, how: Touch, by: Body) -> None:
        if how in self.reactions:
            self.reactions[how](by)


def moved(place: Place, heading: int, steps: int = 1) -> Place:
    dx, dy = HEADINGS[heading % 4]
    return place[0] + steps * dx, place[1] + steps * dy


def distance(one: Place, other: Place) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def heading_towards(start: Place, end: Place) -> int:
    """The nearest compass direction."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    return (0 if dx > 0 else 2) if abs(dx) >= abs(dy) else (1 if dy > 0 else 3)


def lies_along(start: Place, heading: int, end: Place) -> bool:
    """Whether `end` is straight ahead of `start`, whatever stands between."""
    return start != end and moved(start, heading, distance(start, end)) == end
