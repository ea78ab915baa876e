"""One episode's room, with its peer and the rule for success."""

from collections.abc import Mapping
from itertools import repeat
from random import Random

from scenarios.social.language import COLOURS, Move
from scenarios.social.room import Room, Rules
from scenarios.social.scripts import Point, Script
from scenarios.social.things import POINTED, STOPPED_POINTING, Body, Place

Parameters = Mapping[str, str]


class Scene:
    """Making one draws its layout, and may raise Unfit."""

    smallest = 1  # how far a side of the room may fall short of the size

    def __init__(self, parameters: Parameters, rules: Rules, random: Random) -> None:
        self.parameters = parameters
        width, height = (random.randint(max(5, rules.size - self.smallest), rules.size) for _ in range(2))
        self.room = Room(width, height, rules, random)
        self.script: Script = repeat(Move.STAY)  # the peer's
        self.introduced = True
        self.said: str | None = None  # by the peer, in this step

    def step(self, move: int, sentence: str | None) -> None:
        room, self.said = self.room, None
        room.steps += 1
        room.act(room.agent, move)
        for tick in room.tickers:
            tick()
        if room.peer:
            self._hear(sentence)
            action = next(self.script, Move.STAY)
            if isinstance(action, Point):
                room.peer.pointing = action.heading
                room.peer.last_action = STOPPED_POINTING if action.heading is None else POINTED
            else:
                room.act(room.peer, action)

    def is_earned(self) -> bool:
        """Whether the apple that the agent has just eaten pays."""
        return True

    def is_lost(self) -> bool:
        """Whether it is sure that nothing can earn the apple any more."""
        return False

    def solve(self, heeds_cue: bool) -> Script:
        """The agent's moves, by one who knows the layout."""
        raise NotImplementedError

    def _hear(self, sentence: str | None) -> None:
        pass

    def _place_agent(self, area: set[Place]) -> None:
        room = self.room
        options = area - room.things.keys() - {room.peer and room.peer.place}
        room.agent = Body(room.pick(options), room.random.randrange(4))

    def _place_peer(self, options: set[Place], heading: int = 1) -> Body:
        room = self.room
        room.peer = Body(room.pick(options - room.things.keys()), heading, room.random.choice(COLOURS))
        return room.peer
