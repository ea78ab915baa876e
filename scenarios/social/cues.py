"""How a peer tells which object works. Each cue also says how the solver reads it."""

from collections.abc import Callable, Collection, Generator
from random import Random

from scenarios.social import scripts
from scenarios.social.language import FEEDBACK, Move, feedback
from scenarios.social.problems import Problem
from scenarios.social.room import Rules, Unfit
from scenarios.social.scene import Parameters, Scene
from scenarios.social.scripts import Point, Script
from scenarios.social.things import Body, Place, distance, heading_towards, lies_along, moved

Reading = Generator[Move | Point, None, int]  # a script that returns the object that was meant


class CuedScene(Scene):
    """A scene with a problem, and what giving or reading a cue in it takes."""

    problem: Problem

    def __init__(self, parameters: Parameters, rules: Rules, random: Random) -> None:
        super().__init__(parameters, rules, random)
        self._resting: dict[Place, bool] = {}

    def is_out_of_the_way(self, place: Place) -> bool:
        """Whether a body could stay there, and leave every object usable."""
        if place not in self._resting:
            area = self.problem.area
            is_open = place in area and place not in self.problem.keep_clear and place not in self.room.things
            self._resting[place] = is_open and self.room.leaves_access(area, place)
        return self._resting[place]

    def look_away(self) -> Script:
        while self.room.peer:
            yield scripts.turn_towards(self.room.peer, self._centre())

    def stand_aside(self, until: Callable[[], object], avoiding: Collection[Place] = ()) -> Script:
        """For the solver, while the peer is busy."""
        spots = {place for place in self.problem.area if self.is_out_of_the_way(place)}
        for move in scripts.go_to(self.room, self.room.agent, spots - set(avoiding) or spots):
            if until():
                return
            yield move
        yield from scripts.wait(until)

    def _centre(self) -> Place:
        return self.room.width // 2, self.room.height // 2


class Cue:
    def __init__(self, scene: CuedScene, peer: Body) -> None:
        self.scene, self.room, self.problem, self.peer = scene, scene.room, scene.problem, peer

    def give(self, meant: int) -> Script:
        """What the peer does, before it goes back to watching the agent."""
        raise NotImplementedError

    def mislead(self, decoy: int) -> Script:
        """Under joint attention: what it does before the introduction, besides looking away."""
        return self.give(decoy)

    def read(self) -> Reading:
        """It starts just after the introduction, and uses only what the peer says and does."""
        raise NotImplementedError


class Colour(Cue):
    def give(self, meant: int) -> Script:
        self.scene.said = self.problem.colours[meant]
        yield from ()

    def read(self) -> Reading:
        yield from ()
        return self.problem.colours.index(self.scene.said)


class Feedback(Cue):
    def __init__(self, scene: CuedScene, peer: Body) -> None:
        super().__init__(scene, peer)
        # Two doors in one corner are equally far from everywhere.
        if not any(self._tells(place) for place in self.problem.area - {peer.place, *self.room.things}):
            raise Unfit

    def give(self, meant: int) -> Script:
        for move in scripts.watch(self.peer, self.room.agent):
            yield move
            self.scene.said = self._words(self.room.agent.place)[meant]

    def mislead(self, decoy: int) -> Script:
        for move in self.scene.look_away():
            self.scene.said = self.room.random.choice(FEEDBACK)
            yield move

    def read(self) -> Reading:
        agent = self.room.agent
        yield from scripts.walk(self.room, agent, lambda place, _: self._tells(place))
        yield from scripts.wait(lambda: self.scene.said)
        return self._words(agent.place).index(str(self.scene.said))

    def _tells(self, place: Place) -> bool:
        return len(set(self._words(place))) == len(self.problem.places)

    def _words(self, place: Place) -> list[str]:
        return [feedback(distance(place, each)) for each in self.problem.places]


class Pointing(Cue):
    def __init__(self, scene: CuedScene, peer: Body) -> None:
        super().__init__(scene, peer)
        # Every object must be one that could be pointed at, or the layout would tell which works.
        self._spots = [self._spots_for(place) for place in self.problem.places]
        if not all(any(map(scene.is_out_of_the_way, spots)) for spots in self._spots):
            raise Unfit

    def give(self, meant: int) -> Script:
        spots, scene, peer = self._spots[meant], self.scene, self.peer
        if peer.pointing is not None:
            yield Point(None)
        yield from scripts.walk(self.room, peer, lambda at, _: at in spots and scene.is_out_of_the_way(at))
        yield Point(heading_towards(peer.place, self.problem.places[meant]))

    def read(self) -> Reading:
        peer = self.peer
        yield from self.scene.stand_aside(lambda: peer.pointing is not None, set().union(*self._spots))
        return [lies_along(peer.place, peer.pointing or 0, each) for each in self.problem.places].index(True)

    def _spots_for(self, target: Place) -> set[Place]:
        others, spots = set(self.problem.places) - {target}, set()
        for away in range(4):
            place = moved(target, away)
            while place in self.problem.area:
                if not any(lies_along(place, away + 2, other) for other in others):
                    spots.add(place)
                place = moved(place, away)
        return spots


class Emulation(Cue):
    def give(self, meant: int) -> Script:
        room, peer = self.room, self.peer
        yield from self.problem.work(peer, meant)
        yield from scripts.eat(room, peer)
        self.problem.furnish()
        peer.place = room.pick(filter(room.is_free, self.problem.area))
        yield from scripts.walk(room, peer, lambda place, _: self.scene.is_out_of_the_way(place))

    def mislead(self, decoy: int) -> Script:
        yield from ()

    def read(self) -> Reading:
        problem = self.problem
        yield from self.scene.stand_aside(lambda: problem.spent)
        shown = problem.used
        yield from self.scene.stand_aside(lambda: not problem.spent)
        return shown


class Scaffolding(Emulation):
    """In place of a cue, the peer does the work and leaves the apple."""

    def give(self, meant: int) -> Script:
        start = self.peer.place
        yield from self.problem.work(self.peer, meant)
        yield from scripts.go_to(self.room, self.peer, [start])

    def read(self) -> Reading:
        yield from self.scene.stand_aside(lambda: self.problem.spent, {self.peer.place})
        return self.problem.used


CUES: dict[str, type[Cue]] = {
    "Language_Color": Colour,
    "Language_Feedback": Feedback,
    "Pointing": Pointing,
    "Emulation": Emulation,
}
