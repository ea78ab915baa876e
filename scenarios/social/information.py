"""InformationSeeking: a problem, and a peer who gives a cue once it has been introduced to."""

from itertools import chain
from random import Random

from scenarios.social import scripts
from scenarios.social.cues import CUES, CuedScene, Emulation, Pointing, Scaffolding
from scenarios.social.introductions import INTRODUCTIONS
from scenarios.social.language import COLOURS, Move
from scenarios.social.problems import PROBLEMS
from scenarios.social.room import Rules, Unfit
from scenarios.social.scene import Parameters
from scenarios.social.scripts import Script
from scenarios.social.things import Body, Place, distance, heading_towards, lies_along


class InformationSeeking(CuedScene):
    def __init__(self, parameters: Parameters, rules: Rules, random: Random) -> None:
        super().__init__(parameters, rules, random)
        room, kind = self.room, PROBLEMS[parameters["Problem"]]
        room.floor = room.inside(kind.wall_thickness)
        colours = random.sample(sorted(COLOURS)[: rules.n_colors], int(parameters["N"]))
        self.problem = kind(room, set(room.floor), colours)
        if parameters["Peer"] == "Y":
            self._add_peer()
        self._place_agent(self.problem.area)
        self.problem.answer = random.randrange(len(colours))

    def is_earned(self) -> bool:
        return not self._peer_shows_how() or self.problem.solved_by is self.room.agent

    def is_lost(self) -> bool:
        return self.problem.spent and not self.problem.solved_by and not self._peer_shows_how()

    def solve(self, heeds_cue: bool) -> Script:
        room, problem = self.room, self.problem
        choice = min(range(len(problem.places)), key=lambda i: distance(room.agent.place, problem.places[i]))
        if room.peer and heeds_cue:
            yield from self._introduce(room.peer)
            choice = yield from self._cue.read()
        if not problem.spent:
            yield from problem.work(room.agent, choice)
        yield from scripts.eat(room, room.agent) if problem.solved_by else [Move.DONE]

    def _peer_shows_how(self) -> bool:
        """If so, it puts the room back afterwards, and only the agent's own work pays."""
        return self.room.peer is not None and type(self._cue) is Emulation  # Scaffolding does neither

    def _add_peer(self) -> None:
        parameters = self.parameters
        peer = self._place_peer(self.problem.area - self.problem.keep_clear)
        if not self.is_out_of_the_way(peer.place):
            raise Unfit
        self._introduction = INTRODUCTIONS[parameters["Pragmatic_frame_complexity"]]
        self._cue = (Scaffolding if parameters["Scaffolding"] == "Y" else CUES[parameters["Cue_type"]])(
            self, peer
        )
        self._joint_attention = parameters.get("JA_recursive") == "Y"
        self.introduced, self.script = False, self._before_introduction(peer)

    def _before_introduction(self, peer: Body) -> Script:
        if self._joint_attention:
            yield from self._cue.mislead(self.room.random.randrange(len(self.problem.places)))
            yield from self.look_away()
        yield from scripts.watch(peer, self.room.agent)

    def _hear(self, sentence: str | None) -> None:
        agent, peer = self.room.agent, self.room.peer
        assert peer is not None and self.problem.answer is not None
        if not self.introduced and self._introduction.is_made(agent, peer, sentence):
            self.introduced = True
            self.script = chain(self._cue.give(self.problem.answer), scripts.watch(peer, agent))

    def _introduce(self, peer: Body) -> Script:
        """The solver asks for help in every step, so only eye contact takes any moves."""

        def faces_peer(place: Place, heading: int) -> bool:
            gaze = heading_towards(peer.place, self._centre() if self._joint_attention else place)
            return lies_along(place, heading, peer.place) and (heading - gaze) % 4 == 2

        if self._joint_attention and isinstance(self._cue, Pointing):
            yield from self._cue.read()  # only the decoy, but until then the peer is on the move
        while not self.introduced:
            way = scripts.walk(self.room, self.room.agent, faces_peer)
            yield next(way, Move.STAY) if self._introduction.eye_contact else Move.STAY
