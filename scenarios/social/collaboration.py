"""Collaboration: role A to the left of a fence and role B to its right, each needing the other.

One script plays a role, whether for the peer or for the solver.
"""

from functools import partial
from itertools import chain, repeat
from random import Random
from typing import ClassVar

from scenarios.social import scripts
from scenarios.social.language import COLOURS, Move
from scenarios.social.problems import PROBLEMS
from scenarios.social.room import Marble, Rules, Unfit, rectangle
from scenarios.social.scene import Parameters, Scene
from scenarios.social.scripts import Script
from scenarios.social.things import BY_HAND, BY_MARBLE, CLOSED, OPEN, Body, Kind, Place, Thing, distance

_EAST = 0


class Collaboration(Scene):
    fence_shift: ClassVar[int] = 0
    dawdling: ClassVar[int] = 0  # random moves with which the peer begins

    def __init__(self, parameters: Parameters, rules: Rules, random: Random) -> None:
        super().__init__(parameters, rules, random)
        room, role = self.room, parameters["Role"]
        self.social = parameters["Version"] == "Social"
        self.fence, self.last = room.width // 2 + self.fence_shift, room.width - 2  # columns
        rows = range(1, room.height - 1)
        self.sides = {
            "A": rectangle(range(1, self.fence), rows),
            "B": rectangle(range(self.fence + 1, self.last + 1), rows),
        }
        room.things |= {(self.fence, y): Thing(Kind.FENCE, "grey") for y in rows}
        self.keep_clear: set[Place] = set()
        self._lay_out()
        if not all(map(room.leaves_access, self.sides.values())):
            raise Unfit
        self._place_agent(self.sides[role] - self.keep_clear)
        if self.social:
            other = "A" if role == "B" else "B"
            peer = self._place_peer(self.sides[other] - self.keep_clear)
            self.script = chain(self._dawdle(peer), self._play(other, peer, room.agent))

    def solve(self, heeds_cue: bool) -> Script:
        agent = self.room.agent
        yield from repeat(Move.STAY, self.dawdling * self.social)
        yield from self._play(self.parameters["Role"], agent, self.room.peer or agent)

    def _play(self, role: str, body: Body, partner: Body) -> Script:
        yield from (self._play_a if role == "A" else self._play_b)(body, partner)
        yield from scripts.eat(self.room, body, self.sides[role])

    def _dawdle(self, peer: Body) -> Script:
        for _ in range(self.dawdling):
            yield self.room.random.choice(
                [Move.LEFT, Move.RIGHT] + [Move.FORWARD] * self.room.is_free(peer.ahead)
            )

    def _free(self, role: str) -> set[Place]:
        return self.sides[role] - self.keep_clear - self.room.things.keys()

    def _add_generator(self, place: Place, state: int) -> None:
        """With a platform on each side, for its two apples."""
        room = self.room
        generator = room.things[place] = Thing(Kind.GENERATOR, room.random.choice(COLOURS), state)
        platforms = [room.pick(self._free(role)) for role in self.sides]
        room.things |= {platform: Thing(Kind.PLATFORM, "grey") for platform in platforms}

        def generate(by: Body) -> None:
            generator.reactions = {}
            for platform in platforms:
                room.put_apple(platform)

        generator.reactions["push" if state == BY_HAND else "marble"] = generate

    def _add_marble(self, row: int, columns: list[int]) -> None:
        """It rolls along its `row`, through a gap in the fence."""
        del self.room.things[self.fence, row]
        self.keep_clear |= rectangle(range(self.room.width), range(row, row + 1))
        self.marble = Marble(self.room, (self.room.random.choice(columns), row))

    def _lay_out(self) -> None:
        raise NotImplementedError

    def _play_a(self, body: Body, partner: Body) -> Script:
        raise NotImplementedError

    def _play_b(self, body: Body, partner: Body) -> Script:
        raise NotImplementedError


class LeverDoor(Collaboration):
    """A pulls a lever, which opens a door for a while. B walks through it, into a generator."""

    dawdling = 10

    def _lay_out(self) -> None:
        row = self.room.random.randrange(1, self.room.height - 1)
        self._add_door(row, self.room.pick(self._free("A")))
        self._add_generator((self.last + 1, row), BY_HAND)

    def _add_door(self, row: int, lever_place: Place) -> None:
        room, self.door, self.lever = self.room, (self.last, row), lever_place
        colour = room.random.choice(COLOURS)
        door = self._door = room.things[self.door] = Thing(Kind.REMOTE_DOOR, colour, CLOSED * self.social)
        lever = room.things[self.lever] = Thing(Kind.LEVER, colour)

        def pull(by: Body) -> None:
            lever.state, lever.timer, lever.reactions, door.state = 1, room.rules.lever_active_steps, {}, OPEN

        def tick() -> None:
            if lever.timer:
                lever.timer -= 1
            elif lever.timer == 0 and room.things.get(self.door) is door and room.is_free(self.door):
                lever.state, lever.timer, door.state = 0, None, CLOSED  # it never shuts on anything

        lever.reactions["toggle"] = pull
        room.tickers.append(tick)

    def _play_a(self, body: Body, partner: Body) -> Script:
        yield from scripts.face(self.room, body, self.lever)
        yield from scripts.wait(lambda: distance(partner.place, self.door) <= 1)
        yield Move.TOGGLE

    def _play_b(self, body: Body, partner: Body) -> Script:
        yield from scripts.face(self.room, body, self.door)
        yield from scripts.use(self.room, body, (self.last + 1, self.door[1]), Move.FORWARD)


class MarblePush(LeverDoor):
    """B pulls the lever, and A pushes a marble through the door."""

    def _lay_out(self) -> None:
        room = self.room
        row = room.random.randrange(1, room.height - 1)
        self._add_marble(row, [self.fence - 1, self.fence])
        self._add_door(row, room.pick({(self.last, row - 1), (self.last, row + 1)} & self.sides["B"]))
        self._add_generator((self.last + 1, row), BY_MARBLE)

    def _play_a(self, body: Body, partner: Body) -> Script:
        yield from scripts.face(self.room, body, self.marble.place, _EAST)
        yield from scripts.wait(lambda: distance(partner.place, self.lever) == 1)
        yield Move.FORWARD

    def _play_b(self, body: Body, partner: Body) -> Script:
        x, y = self.marble.place
        yield from scripts.face(self.room, body, self.lever)
        yield from scripts.wait(lambda: partner.place in ((x - 1, y), (x + 1, y)))
        yield Move.TOGGLE


class MarblePass(Collaboration):
    """A pushes a marble to the far wall, and B pushes it along that wall into a generator."""

    def _lay_out(self) -> None:
        room = self.room
        row = room.pick(range(2, room.height - 2))
        self._add_marble(row, [self.fence - 1, self.fence] if self.social else [self.last])
        column = rectangle([self.last], range(1, room.height - 1))
        self._generator = room.pick(column - self.keep_clear)
        self.keep_clear |= column | {(self.last - 1, row - 1), (self.last - 1, row + 1)}  # and ways into it
        self._add_generator(self._generator, BY_MARBLE)

    def _play_a(self, body: Body, partner: Body) -> Script:
        return scripts.use(self.room, body, self.marble.place, Move.FORWARD, _EAST)

    def _play_b(self, body: Body, partner: Body) -> Script:
        marble = self.marble
        yield from scripts.wait(lambda: marble.place[0] == self.last)
        south = self._generator[1] > marble.place[1]
        yield from scripts.use(self.room, body, marble.place, Move.FORWARD, 1 if south else 3)


class ColourMatching(Collaboration):
    """B opens either of two boxes. Of A's two objects, the one of that colour then works."""

    fence_shift = 1

    def _lay_out(self) -> None:
        room = self.room
        self._problem = PROBLEMS[self.parameters["Problem"]](
            room, self.sides["A"], room.random.sample(COLOURS, 2)
        )
        self._boxes: list[Place] = []
        for index, colour in enumerate(self._problem.colours):
            self._boxes.append(room.pick(self._free("B")))
            opening = partial(self._open, index)
            room.things[self._boxes[index]] = Thing(Kind.BOX, colour, CLOSED, reactions={"toggle": opening})

    def _open(self, index: int, by: Body) -> None:
        if self._problem.answer is None:
            self._problem.answer = index
            self.room.put_apple(self._boxes[index])

    def _play_a(self, body: Body, partner: Body) -> Script:
        yield from scripts.watch(body, partner, until=lambda: self._problem.answer is not None)
        opened = [self.room.things[box].kind == Kind.APPLE for box in self._boxes].index(True)
        yield from self._problem.work(body, opened)

    def _play_b(self, body: Body, partner: Body) -> Script:
        yield from scripts.use(self.room, body, self.room.random.choice(self._boxes), Move.TOGGLE)


COLLABORATIONS: dict[str, type[Collaboration]] = {
    "LeverDoor": LeverDoor,
    "MarblePush": MarblePush,
    "MarblePass": MarblePass,
    **dict.fromkeys(("Boxes", "Switches", "Generators", "Marble"), ColourMatching),
}
