"""How a generation is taught: its worlds, imitation, and play."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from gymnasium.vector import VectorEnv
from torch import nn

from experiment.core.builder import Part, Stage
from experiment.core.seeds import derive_seed
from experiment.iterated.agents import stack_agents
from experiment.iterated.examining import examine
from experiment.iterated.lineage import Lineage
from experiment.iterated.scores import Generation
from learners.core import imitation
from learners.core.rollout import collect
from learners.core.trainer import EpisodeTrainer


@contextmanager
def classroom(lineages: Sequence[Lineage], generations: Sequence[Generation]) -> Iterator["Classroom"]:
    """Opens worlds in which each generation meets only its own training kinds."""
    first, kinds = lineages[0], [generation.train_kinds for generation in generations]
    worlds = first.settings.world.worlds
    with closing(first.scenario.vectorise(kinds, worlds, first.workers, first.agents.device)) as envs:
        yield Classroom(lineages, generations, envs)


@dataclass
class Classroom:
    """One generation of each lineage in a batch. The pupils are one stack, and the teachers another."""

    lineages: Sequence[Lineage]
    generations: Sequence[Generation]
    envs: VectorEnv

    def __post_init__(self) -> None:
        self._first, self._seconds = self.lineages[0], 0.0
        self._chain, self._worlds = self._first.settings.lineage, self._first.settings.world.worlds
        teachers = [generation.teacher for generation in self.generations if generation.teacher]
        self._pupil = stack_agents([generation.pupil for generation in self.generations])
        self._teacher = stack_agents(teachers) if teachers else None

    def imitate(self) -> None:
        """A pupil copies what its teacher says and does when playing with itself."""
        chain, learner, started = self._chain, self._first.learner, time.perf_counter()
        # Outside a referential game speech cannot be told from moves, so the lower limit holds for all.
        steps = [min(chain.moving_imitation, chain.language_imitation)] * len(learner.task.actions.sizes)
        smoothing: list[float | None] = [None] * len(steps)
        if self._first.game:
            steps = [chain.moving_imitation, chain.language_imitation]
            smoothing = [None, chain.imitation_smoothing]
        if self._teacher and max(steps):
            pupils, teachers = (
                self._first.agents.alone(a, self._worlds) for a in (self._pupil, self._teacher)
            )
            number = self.generations[0].number
            seeds = [derive_seed(each.settings.run.seed, "demonstration", number) for each in self.lineages]
            demonstration = collect(self.envs, teachers, seeds, rng=None)
            imitation.imitate(
                learner, pupils, teachers, demonstration, steps, smoothing, chain.imitation_rate
            )
        self._seconds = time.perf_counter() - started

    def play(self) -> Stage:
        """The generation's play, for the builder."""
        agents, chain = self._first.agents, self._chain
        if self._teacher:
            team = agents.together(self._pupil, self._teacher, self._worlds, chain.self_play)
        else:
            team = agents.alone(self._pupil, self._worlds)
        slowed = dict.fromkeys(self._teacher or (), chain.teacher_rate)
        trainer = EpisodeTrainer(self._first.learner, team, self.envs, slowed)
        return Stage(trainer, list(map(_part, self.lineages, self.generations)), self._seconds)


def _part(lineage: Lineage, generation: Generation) -> Part:
    networks = nn.ModuleDict({"pupil": generation.pupil})
    if generation.teacher:
        networks["teacher"] = generation.teacher
    facts = {
        "agents": [generation.number - 1, generation.number],
        "train_kinds": generation.train_kinds,
        "held_out_kinds": generation.held_out_kinds,
    }
    return Part(networks.state_dict, partial(examine, lineage, generation), facts)
