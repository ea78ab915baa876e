"""Imitation: a pupil copies what its teachers say and do when they play with themselves."""

import copy
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import torch

from experiment.core.seeds import derive_seed
from experiment.iterated.lineage import Lineage
from experiment.iterated.scenario import Agent, Training, Word
from learners.core.imitation import study
from learners.core.lockstep import jointly
from learners.core.randomness import isolated

_WORLDS = 128  # of a demonstration in a population, whose own worlds are many
_KINDS_IN_LESSON = 16  # or up to twice as many, so that even drawn scenes show each
_MOST_VERSIONS = 20  # of a language whose meanings have several words


@dataclass(frozen=True)
class Demonstration:
    """What one teacher shows a pupil: episodes about some `kinds`, which are None in a game without talk."""

    teacher: Agent
    kinds: Collection[int] | None
    seed: int
    words: Mapping[int, Word] | None = None  # by kind, to learn in place of the teacher's own


@dataclass(frozen=True)
class Course:
    """A pupil's imitation. Without `steps`, the settings give them. Only the weights of the `role` learn."""

    lineage: Lineage
    generation: int
    pupil: Agent
    demonstrations: Sequence[Demonstration]
    steps: int | None
    role: str

    def take(self) -> None:
        """Like courses of other jobs in lockstep are computed with it, as one stack."""
        shape = self.steps, self.role, *(each.words is None for each in self.demonstrations)
        # The other jobs run in the meantime, and must neither get nor change this one's global state.
        with isolated(), torch.enable_grad():
            jointly(_take_together, self, shape if self.lineage.scenario.batches else id(self))


def teach_founder(lineage: Lineage, founder: Agent, member: int) -> None:
    """Teach a founder the given language: every meaning, and each of its words by its share of rows."""
    assert lineage.language is not None
    taught, demonstrations = lineage.language.taught, list[Demonstration]()
    versions = min(math.lcm(*map(len, taught.values())), _MOST_VERSIONS)
    lessons = max(1, len(taught) // max(_KINDS_IN_LESSON, lineage.scenario.fewest_kinds))
    for version, first in product(range(versions), range(lessons)):
        kinds = sorted(taught)[first::lessons]
        words = {kind: taught[kind][int((version + 0.5) / versions * len(taught[kind]))] for kind in kinds}
        seed = derive_seed(lineage.settings.run.seed, "founder", member, len(demonstrations))
        demonstrations.append(Demonstration(founder, kinds, seed, words))
    Course(lineage, 1, founder, demonstrations, lineage.settings.given.founder_imitation, "both").take()


def _take_together(courses: list[Course]) -> list[None]:
    """The pupils are stacked as the runs of a batch are, and each learns from all its teachers at once."""
    first = courses[0]
    lineage, scenario, chain = first.lineage, first.lineage.scenario, first.lineage.settings.lineage
    task = scenario.task
    is_language = [head in task.symbols + task.answers for head in range(len(task.actions.sizes))]
    # Without talk, speech cannot be told from moves, so the lower limit holds for all.
    moving = chain.moving_imitation if lineage.talk else min(chain.moving_imitation, chain.language_imitation)
    steps = [chain.language_imitation if language else moving for language in is_language]
    steps = steps if first.steps is None else [first.steps] * len(steps)
    smoothing = [chain.imitation_smoothing if language else None for language in is_language]
    if not max(steps):
        return [None] * len(courses)
    seating = scenario.seats.alone(lineage.settings.world.worlds if lineage.population.size == 1 else _WORLDS)
    agents, visits = [course.pupil for course in courses], []
    pupils = scenario.seats.players([[agent] for agent in agents], seating)
    for shown in zip(*(course.demonstrations for course in courses), strict=True):
        # A network's weights can be in only one stack, so a pupil that also teaches does so by a copy.
        teachers = [
            [copy.deepcopy(each.teacher) if each.teacher in agents else each.teacher] for each in shown
        ]
        frozen = [0.0] * len(first.pupil)
        words = [each.words for each in shown if each.words is not None] or None
        kinds = [each.kinds for each in shown]
        training = Training(teachers, kinds, seating, frozen, first.generation, shows_each_kind=bool(words))
        with scenario.trainer(lineage.learner, training) as trainer:
            visits.append(trainer.lessons(pupils, [each.seed for each in shown], smoothing, words))
    stacks = {stack.network: stack for stack in pupils.stacks}
    for taught in zip(*visits, strict=True):
        (network, *_), lessons = zip(*taught, strict=True)
        names = (name for name, _ in network.named_parameters())
        kept = [
            name for name in names if not lineage.is_of_role(f"{stacks[network].index}.{name}", first.role)
        ]
        with isolated(courses[stacks[network].runs.start].demonstrations[0].seed):  # for its dropout
            study(network, lessons, steps, chain.imitation_rate, kept)
    return [None] * len(courses)
