"""Episodes to clone, from BabyAI's bot or from another run's agent."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import gymnasium
import numpy as np

from analysis.core.errors import InputError
from experiment.core.settings import Values
from experiment.llm.model import LanguageModel
from experiment.single.environment import Environment
from experiment.single.filming import steps
from experiment.single.scoring import Actor, RandomActor
from learners.core.cloning import Demonstration
from scenarios.babyai_text.env import PlayedByBot

_FAILURES = 50  # in a row, after which a teacher is given up


def played_by_bot(environment: Environment) -> Environment:
    return replace(environment, maker=partial(_with_bot, environment.maker))


def _with_bot(
    maker: Callable[..., gymnasium.Env], env_id: str, arguments: Values, mode: Any
) -> gymnasium.Env:
    return PlayedByBot(maker(env_id, arguments, mode))


class Demonstrator:
    """Called with a first seed, it gives the teacher's successful episodes in the `pupil`'s rows."""

    def __init__(self, environment: Environment, pupil: LanguageModel) -> None:
        teacher, device = pupil.settings.cloning.teacher, pupil.settings.machine.device
        self._rows, self._environment = pupil.rows, environment if teacher else played_by_bot(environment)
        # The teacher's own environment is never made, so no code that its run names is run.
        self._teacher = teacher and LanguageModel.open(teacher, allow_import=True, device=device)[0]
        if self._teacher:
            self._teacher.check_fits(environment)

    def __call__(self, first_seed: int) -> Iterator[Demonstration]:
        actor: Actor = self._teacher.actor(first_seed, self._environment) if self._teacher else RandomActor(1)
        failures = 0
        with self._environment.make() as env:
            for seed in count(first_seed):
                episode = list(steps(actor, env, seed))
                failures = 0 if episode[-1]["info"]["success"] else failures + 1
                if failures == _FAILURES:
                    raise InputError(
                        f"The teacher failed {_FAILURES} episodes of {self._environment.id} in a row. "
                        "Use --actions canonical, another --teacher, or --cloning-frames 0."
                    )
                if not failures:
                    yield (
                        np.stack([self._rows(step["observation"]) for step in episode[:-1]]),
                        np.array([step["info"].get("action", step["action"]) for step in episode[1:]]),
                        np.array([step["reward"] for step in episode[1:]]),
                    )
