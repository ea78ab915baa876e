"""How a generation is taught: its worlds, imitation, and play."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from gymnasium.vector import VectorEnv
from torch import nn

from experiment.builder import Stage
from experiment.lineage.examining import examine
from experiment.lineage.lineage import Lineage
from experiment.lineage.scores import Generation
from experiment.seeds import derive_seed
from learners import imitation
from learners.rollout import collect
from learners.team import Team
from learners.trainer import Trainer


@contextmanager
def training_worlds(lineage: Lineage, generation: Generation) -> Iterator[VectorEnv]:
    worlds = lineage.settings.world.worlds
    with closing(lineage.scenario.vectorise(generation.train_kinds, worlds, lineage.workers)) as envs:
        yield envs


def imitate(lineage: Lineage, generation: Generation, envs: VectorEnv) -> float:
    """The pupil copies what its teacher says and does when playing with itself. Returns seconds."""
    chain, worlds, started = lineage.settings.lineage, lineage.settings.world.worlds, time.perf_counter()
    # Outside a referential game speech cannot be told from moves, so the lower limit holds for all.
    steps = [min(chain.moving_imitation, chain.language_imitation)] * len(lineage.learner.task.actions.sizes)
    smoothing: list[float | None] = [None] * len(steps)
    if lineage.game:
        steps, smoothing = (
            [chain.moving_imitation, chain.language_imitation],
            [None, chain.imitation_smoothing],
        )
    if generation.teacher and max(steps):
        pupils, teachers = (lineage.agents.alone(a, worlds) for a in (generation.pupil, generation.teacher))
        seed = derive_seed(lineage.settings.run.seed, "demonstration", generation.number)
        demonstration = collect(envs, teachers, seed, generator=None)
        imitation.imitate(
            lineage.learner, pupils, teachers, demonstration, steps, smoothing, chain.imitation_rate
        )
    return time.perf_counter() - started


def play(lineage: Lineage, generation: Generation, envs: VectorEnv, seconds: float) -> Stage:
    """The generation's play, for the builder."""
    networks = nn.ModuleDict({"pupil": generation.pupil})
    if generation.teacher:
        networks["teacher"] = generation.teacher
    slowed = dict.fromkeys(generation.teacher or (), lineage.settings.lineage.teacher_rate)
    facts = {
        "agents": [generation.number - 1, generation.number],
        "train_kinds": generation.train_kinds,
        "held_out_kinds": generation.held_out_kinds,
    }
    trainer = Trainer(lineage.learner, _team(lineage, generation), slowed)
    return Stage(envs, trainer, networks, partial(examine, lineage, generation), facts, seconds)


def _team(lineage: Lineage, generation: Generation) -> Team:
    worlds = lineage.settings.world.worlds
    if generation.teacher is None:
        return lineage.agents.alone(generation.pupil, worlds)
    return lineage.agents.together(
        generation.pupil, generation.teacher, worlds, lineage.settings.lineage.self_play
    )
