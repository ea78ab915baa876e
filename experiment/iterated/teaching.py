"""What a newcomer is shown of its teachers' language."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from experiment.core.seeds import derive_seed
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.scenario import Agent, Training
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Lesson
from learners.core.policy import Policy
from scenarios.batched.pools import Pool

_WORLDS = 128  # of a demonstration in a population, whose own worlds are many


@dataclass(frozen=True)
class Newcomer:
    lineage: Lineage
    generation: Generation
    member: int
    teachers: list[Agent]

    def seed(self, purpose: str, visit: int) -> int:
        numbers = (self.member, visit) if self.lineage.population.size > 1 else ()
        return derive_seed(self.lineage.settings.run.seed, purpose, self.generation.number, *numbers)

    def taught_kinds(self, visit: int) -> Collection[int] | None:
        """Those that one of its teachers shows it. The draw is the same for them all."""
        chain, scenario, kinds = (
            self.lineage.settings.lineage,
            self.lineage.scenario,
            self.generation.train_kinds,
        )
        if kinds is None or not (chain.taught_kinds or chain.drop_homonyms):
            return kinds
        count = chain.taught_kinds or len(scenario.sample(kinds))
        random = np.random.default_rng(self.seed("taught", 0))
        if isinstance(kinds, Pool):  # too many to list
            shown = kinds.take(random.choice(len(kinds), count, replace=False)).tolist()
        else:
            shown = random.permutation(list(kinds))[:count].tolist()
        if chain.drop_homonyms:
            by_word = dict(zip(scenario.speak(self.teachers[visit], shown), shown, strict=True))
            # If too few are left to fill a scene, some homonyms must stay.
            shown = list(dict.fromkeys([*by_word.values(), *shown]))[
                : max(len(by_word), scenario.fewest_kinds)
            ]
        return sorted(shown)


def seat_pupils(newcomers: Sequence[Newcomer]) -> JointPolicy:
    """Newcomers are taught as a batch of runs is."""
    return _seat(newcomers[0].lineage, [each.generation.members[each.member] for each in newcomers])


def demonstrate(
    newcomers: Sequence[Newcomer], pupils: JointPolicy, visit: int, smoothing: Sequence[float | None]
) -> list[tuple[Policy, Lesson]]:
    """One teacher of each plays with itself. Returns the networks of `pupils`, each with a lesson."""
    lineage, number = newcomers[0].lineage, newcomers[0].generation.number
    training = Training(
        agents=[[each.teachers[visit]] for each in newcomers],
        kinds=[each.taught_kinds(visit) for each in newcomers],
        seating=lineage.scenario.alone(_worlds(lineage)),
        rate_shares=[0.0] * len(newcomers[0].teachers[0]),
        generation=number,
    )
    with lineage.scenario.trainer(lineage.learner, training) as trainer:
        return trainer.lessons(pupils, [each.seed("demonstration", visit) for each in newcomers], smoothing)


def _seat(lineage: Lineage, agents: Sequence[Agent]) -> JointPolicy:
    return lineage.scenario.seat([[agent] for agent in agents], lineage.scenario.alone(_worlds(lineage)))


def _worlds(lineage: Lineage) -> int:
    return lineage.settings.world.worlds if lineage.population.size == 1 else _WORLDS
