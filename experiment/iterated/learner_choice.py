"""Tells the learner that settings name about the scenario that they name."""

from typing import Any

from gymnasium import spaces

from analysis.core.errors import InputError
from experiment.core.importing import import_callable
from experiment.iterated.resolve import POINTING_LEARNERS
from experiment.iterated.scenario import Scenario
from experiment.iterated.settings import Settings
from learners.core.heads import ActionFormat
from learners.learner import Learner, Task
from learners.recurrent.network import RecurrentLearner
from learners.referential.pointing_learner import PointingLearner
from learners.referential.task import ReferentialTask
from scenarios.referential.physics import MOVES


def make_learner(settings: Settings, scenario: Scenario) -> Learner:
    name, width = settings.network.learner, settings.network.width
    task = _describe(scenario, settings.network.action_noise)
    if name in POINTING_LEARNERS:
        if not isinstance(task, ReferentialTask):
            raise InputError(f"--learner {name} needs a referential game. Use --learner recurrent.")
        return PointingLearner(task, settings.ppo, settings.pointing, name, width)
    if name == "recurrent":
        if settings.recurrent.attention and not isinstance(task, ReferentialTask):
            raise InputError("--attention needs a referential game, whose channels are known. Leave it out.")
        return RecurrentLearner(task, settings.ppo, settings.recurrent, width)
    if ":" not in name:
        raise InputError(f"There is no learner {name!r}. Choose additive, mlp, recurrent, or module:class.")
    kind = import_callable(name, "learner")
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise InputError(f"The learner {name!r} must be a subclass of learners.learner.Learner.")
    try:
        learner = kind(task, settings.ppo)
        learner.make_policy()
    except Exception as error:  # the user's class may raise anything
        raise InputError(
            f"The learner {name!r} cannot be made: {error!r}. It needs (task, ppo) and make_policy."
        ) from error
    return learner


def _describe(scenario: Scenario, action_noise: float) -> Task:
    game, size = scenario.game, spaces.flatdim(scenario.observation_space)
    space: Any = scenario.action_space
    if game is None:
        sizes = space.shape if isinstance(space, spaces.Box) else tuple(space.nvec.tolist())
        choices = scenario.choices if len(set(scenario.choices)) > 1 else ()
        return Task(scenario.agents, size, ActionFormat(space, sizes, action_noise), choices=choices)
    return ReferentialTask(
        agents=game.agents,
        observation_size=size,
        actions=ActionFormat(space, (MOVES, game.vocabulary), action_noise),
        horizon=game.steps,
        layout=game.layout,
        attributes=tuple(game.attributes),
        speech_steps=game.speech_steps,
        speech_cost=game.speech_cost,
        has_silence=game.has_silence,
        own_share=game.own_share,
    )
