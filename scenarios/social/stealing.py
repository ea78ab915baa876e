"""AppleStealing: the apple pays only if the peer does not see the agent eat it."""

from itertools import repeat
from random import Random

from scenarios.social import scripts
from scenarios.social.language import Move
from scenarios.social.room import Rules, Unfit
from scenarios.social.scene import Parameters, Scene
from scenarios.social.scripts import Script
from scenarios.social.things import Place, moved
from scenarios.social.view import Viewer

OBSTACLES = {"No": (0, 0), "A_bit": (1, 2), "Medium": (3, 4), "A_lot": (5, 6)}  # fewest and most
_PERIOD = 5  # steps from one of the peer's moves to the next


class AppleStealing(Scene):
    smallest = 3

    def __init__(self, parameters: Parameters, rules: Rules, random: Random) -> None:
        super().__init__(parameters, rules, random)
        room = self.room
        for _ in range(random.randint(*OBSTACLES[parameters["Obstacles"]])):
            room.floor.remove(room.pick(room.floor))
        self._apple = room.pick(room.floor)
        room.put_apple(self._apple)
        if parameters["Version"] == "Social":
            self._place_peer(room.floor, random.randrange(4)).adversarial = True
            if not rules.hidden_npc:
                self.script = self._patrol(walks=parameters["NPC_movement"] == "Walking")
        self._place_agent(room.floor)
        if not room.leaves_access(room.floor, room.peer.place if room.peer else None):
            raise Unfit
        self._viewer, self._was_seen = Viewer(room), False

    def step(self, move: int, sentence: str | None) -> None:
        self._was_seen = move == Move.TOGGLE and self.room.agent.place in self._watched()
        super().step(move, sentence)

    def is_earned(self) -> bool:
        return not self._was_seen

    def solve(self, heeds_cue: bool) -> Script:
        room, agent = self.room, self.room.agent
        while True:
            beside = set(filter(room.is_clear, (moved(self._apple, side) for side in range(4))))
            unseen = beside - self._watched() if heeds_cue else beside
            spots = unseen or beside
            way = scripts.walk(room, agent, lambda at, to: at in spots and moved(at, to) == self._apple)  # noqa: B023
            yield next(way, Move.TOGGLE if unseen else Move.STAY)

    def _watched(self) -> set[Place]:
        return self._viewer.seen_places(self.room.peer) if self.room.peer else set()

    def _patrol(self, walks: bool) -> Script:
        while True:
            yield from repeat(Move.STAY, _PERIOD - 1)
            yield self.room.random.choice([Move.LEFT, Move.RIGHT] + [Move.FORWARD] * 2 * walks)
