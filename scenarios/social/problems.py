"""Ways of getting at an apple, each with look-alike objects of which one works, and only one try.

A problem is laid out before it has an answer, so its layout cannot give the answer away.
"""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from scenarios.social import scripts
from scenarios.social.language import Move
from scenarios.social.room import Marble, Room, Unfit
from scenarios.social.scripts import Script
from scenarios.social.things import (
    BY_HAND,
    BY_MARBLE,
    CLOSED,
    LOCKED,
    OPEN,
    Body,
    Kind,
    Place,
    Thing,
    Touch,
    heading_towards,
    moved,
)


class Problem:
    """An object of each of the `colours`, somewhere in the `area`."""

    kind: ClassVar[Kind]
    state: ClassVar[int] = 0  # of the objects, at first
    works_by: ClassVar[Touch] = "toggle"
    wall_thickness: ClassVar[int] = 1

    def __init__(self, room: Room, area: set[Place], colours: Sequence[str]) -> None:
        self.room, self.area, self.colours = room, area, colours
        self.answer: int | None = None  # until there is one, no object works
        self.keep_clear: set[Place] = set()  # doorways and the marble's lines
        self._taken: set[Place] = set()
        self.places = self._lay_out()
        self.furnish()
        if not room.leaves_access(area):
            raise Unfit

    def furnish(self) -> None:
        """Put everything as it was at first."""
        self.spent, self.used = False, 0  # whether an object has been touched, and which
        self.solved_by: Body | None = None
        for index, (place, colour) in enumerate(zip(self.places, self.colours, strict=True)):
            thing = self.room.things[place] = Thing(self.kind, colour, self.state)
            for how in ("toggle", "push", self.works_by):
                thing.reactions[how] = partial(self._try, index, how)

    def work(self, body: Body, choice: int) -> Script:
        """Use an object, and do whatever else brings the apple out."""
        move = Move.TOGGLE if self.works_by == "toggle" else Move.FORWARD
        return scripts.use(self.room, body, self.places[choice], move)

    def _lay_out(self) -> list[Place]:
        """Where the objects stand."""
        return [self._take(self.area) for _ in self.colours]

    def _take(self, options: set[Place]) -> Place:
        place = self.room.pick(options - self._taken - self.keep_clear)
        self._taken.add(place)
        return place

    def _try(self, index: int, how: Touch, by: Body) -> None:
        if self.spent:
            return
        self.spent, self.used = True, index
        if how == self.works_by:
            self._show_use(self.room.things[self.places[index]])
            if index == self.answer:
                self.solved_by = by
                self._pay_out(self.places[index])

    def _show_use(self, thing: Thing) -> None:
        """Right or wrong."""

    def _pay_out(self, used: Place) -> None:
        raise NotImplementedError


class Boxes(Problem):
    kind, state = Kind.BOX, CLOSED

    def _show_use(self, thing: Thing) -> None:
        thing.state = OPEN

    def _pay_out(self, used: Place) -> None:
        self.room.put_apple(used)


class Switches(Problem):
    kind = Kind.SWITCH

    def furnish(self) -> None:
        super().furnish()
        self.room.things[self._box] = Thing(Kind.BOX, "grey", LOCKED)

    def work(self, body: Body, choice: int) -> Script:
        yield from super().work(body, choice)
        yield from scripts.use(self.room, body, self._box, Move.TOGGLE)

    def _lay_out(self) -> list[Place]:
        self._box = self._take(self.area)
        return super()._lay_out()

    def _show_use(self, thing: Thing) -> None:
        thing.state = int(not self.room.rules.switch_no_light)

    def _pay_out(self, used: Place) -> None:
        box = self.room.things[self._box]
        box.state, box.reactions["toggle"] = CLOSED, lambda by: self.room.put_apple(self._box)


class Generators(Problem):
    kind, state = Kind.GENERATOR, BY_HAND
    works_by: ClassVar[Touch] = "push"

    def furnish(self) -> None:
        super().furnish()
        self.room.things[self._platform] = Thing(Kind.PLATFORM, "grey")

    def _lay_out(self) -> list[Place]:
        self._platform = self._take(self.area)
        return super()._lay_out()

    def _pay_out(self, used: Place) -> None:
        self.room.put_apple(self._platform)


class Marbles(Generators):
    state, works_by = BY_MARBLE, "marble"

    def furnish(self) -> None:
        for place in self.keep_clear:
            self.room.things.pop(place, None)
        super().furnish()
        self.room.tickers.clear()  # the old marble may still be rolling
        Marble(self.room, self._marble)

    def work(self, body: Body, choice: int) -> Script:
        heading = heading_towards(self._marble, self.places[choice])
        yield from scripts.use(self.room, body, self._marble, Move.FORWARD, heading)
        yield from scripts.wait(lambda: self.spent)

    def _lay_out(self) -> list[Place]:
        area = self.area
        middle = {(x, y) for x, y in area if {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)} <= area}
        self._marble = self._take(middle)
        lines = [{place for place in area if place[axis] == self._marble[axis]} for axis in (0, 1)]
        places = [self._take(line) for line in self.room.random.sample(lines, len(self.colours))]
        self.keep_clear = lines[0] | lines[1]
        in_line = {(i, j) for i, j in area if any(i == column or j == row for column, row in places)}
        self._platform = self._take(area - in_line)
        return places


class Doors(Problem):
    """The apple is in a niche of the outer wall, behind a door in the inner one."""

    kind, state, wall_thickness = Kind.DOOR, CLOSED, 2

    def _lay_out(self) -> list[Place]:
        self._niches: dict[Place, Place] = {}
        return [self._cut_door() for _ in self.colours]

    def _cut_door(self) -> Place:
        ways_out = {
            (place, out) for place in self.area for out in range(4) if moved(place, out) not in self.area
        }
        doorway, out = self.room.pick(way for way in ways_out if moved(*way) not in self._niches)
        door = moved(doorway, out)
        self._niches[door] = moved(door, out)
        self.room.floor.add(door)
        self.keep_clear |= {doorway, door}
        return door

    def furnish(self) -> None:
        super().furnish()
        for niche in self._niches.values():
            self.room.things.pop(niche, None)

    def _show_use(self, thing: Thing) -> None:
        thing.state = OPEN

    def _pay_out(self, used: Place) -> None:
        self.room.put_apple(self._niches[used])  # nobody could see it before


class Levers(Doors):
    kind, state = Kind.LEVER, 0

    def furnish(self) -> None:
        super().furnish()
        self.room.things[self._door] = Thing(Kind.REMOTE_DOOR, "grey", CLOSED)

    def _lay_out(self) -> list[Place]:
        self._niches = {}
        self._door = self._cut_door()
        return Problem._lay_out(self)

    def _show_use(self, thing: Thing) -> None:
        thing.state = 1

    def _pay_out(self, used: Place) -> None:
        self.room.things[self._door].state = OPEN
        super()._pay_out(self._door)


PROBLEMS: dict[str, type[Problem]] = {
    "Boxes": Boxes,
    "Switches": Switches,
    "Generators": Generators,
    "Marble": Marbles,
    "Doors": Doors,
    "Levers": Levers,
}
