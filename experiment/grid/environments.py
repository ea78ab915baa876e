"""The environments that settings name, or that a user hands over."""

import copy
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium import spaces

from analysis.core.errors import InputError
from experiment.core.settings import Values, flag
from experiment.grid.settings import Settings
from experiment.single.environment import Environment
from scenarios.core.conformity import Checked
from scenarios.core.seeding import TRAINING_SEEDS
from scenarios.grid import Rows, make_env, speed_up_view
from scenarios.grid.missions import check_distinct, in_vocabulary
from scenarios.ltl import ENV_IDS

LOGIC = ("sampler", "formula", "progression")
_MISSIONS_TO_COMPARE = 20
_MISSIONS_TO_TELL_APART = 500  # if they have words that may share an id
HANDED_OVER = "(made in Python)"  # the `env` of a run whose environment has no id


@dataclass(frozen=True)
class GridEnvironment(Environment):
    """An id with its arguments or, if there is a `factory`, whatever that makes."""

    maker: Callable[..., gymnasium.Env] = make_env
    factory: Callable[[], gymnasium.Env] | None = None
    original: gymnasium.Env | None = None  # that the factory copies

    @classmethod
    def named(cls, settings: Settings) -> "GridEnvironment":
        task = settings.task
        for name in task.env_args.keys() & LOGIC:
            raise InputError(f"{name} is a setting of its own. Give it as {flag(name)}, not in --env-args.")
        maker = partial(make_env, pixels=settings.model.image_input == "pixels")
        return cls(task.env, task.env_args, maker).changed(
            **{name: getattr(settings.logic, name) for name in LOGIC}
        )

    @classmethod
    def handed(cls, env: Any) -> "GridEnvironment":
        """`env` is an environment, which is copied, or a function that makes one."""
        if not isinstance(env, gymnasium.Env) and not callable(env):
            raise InputError(f"{env!r} is not a Gymnasium environment, a function that makes one, or an id.")
        if not isinstance(env, gymnasium.Env):
            return cls(HANDED_OVER, {}, factory=partial(_prepared, env))
        return cls(HANDED_OVER, {}, factory=partial(_prepared, partial(copy.deepcopy, env)), original=env)

    def changed(
        self, env: str | None = None, env_args: Values | None = None, **logic: str | None
    ) -> "GridEnvironment":
        """Another `env` keeps only the task in logic. A new sampler or formula replaces the old of both."""
        given = {name: value for name, value in logic.items() if value is not None}
        base = self
        if env is not None and env != self.id:
            task = {name: value for name, value in self.arguments.items() if name in LOGIC and env in ENV_IDS}
            base = GridEnvironment(env, task, self.maker)
        if given.keys() >= {"sampler", "formula"}:
            raise InputError("--formula replaces --sampler. Give only one of them.")
        if given and base.id not in ENV_IDS and ":" not in base.id:
            raise InputError(f"{flag(min(given))} needs a world of temporal logic, such as Letter-7x7-v3.")
        replaced = {"sampler", "formula"} if given.keys() & {"sampler", "formula"} else set()
        kept = {name: value for name, value in base.arguments.items() if name not in replaced}
        return replace(base, arguments=kept | (env_args or {}) | given)

    def make(self, render_mode: str | None = None) -> gymnasium.Env:
        if self.factory:
            return self.factory()
        if self.id == HANDED_OVER:
            raise InputError(
                "This run's environment was made in Python. Name one with --env, or use set_env."
            )
        return super().make(render_mode)

    def describe(self, text: bool) -> Values:
        """What a network must know, as config.json holds it."""
        with closing(self.make()) as env:
            try:
                return {
                    "observations": Rows(env.observation_space, text).describe(),
                    "actions": spaces.flatdim(env.action_space),
                }
            except ValueError as error:
                raise InputError(f"{self.id} cannot be observed. {error}") from error

    def check_fits(self, wanted: Values) -> None:
        own = self.describe(wanted["observations"]["text"])
        ours, theirs = ((Rows.described(s["observations"]).layout, s["actions"]) for s in (own, wanted))
        if ours != theirs:
            raise InputError(
                f"{self.id} has the observations {ours[0]} and {ours[1]} actions, but the agent has "
                f"{theirs[0]} and {theirs[1]}. Choose an environment with the same view and actions."
            )
        if own["observations"].get("numbered") != wanted["observations"].get("numbered"):
            raise InputError(
                f"One of {self.id} and the agent has missions in numbers, and the other in words. "
                "Use the wrappers that the agent learnt with."
            )

    def mission_varies(self) -> bool:
        return len(set(map(str, self._missions(_MISSIONS_TO_COMPARE)))) > 1

    def check_missions(self) -> None:
        """Refuse missions in text that an agent could not tell apart."""
        texts = [each for each in self._missions(_MISSIONS_TO_COMPARE) if isinstance(each, str)]
        if not all(map(in_vocabulary, texts)):
            check_distinct(self._missions(_MISSIONS_TO_TELL_APART))

    def _missions(self, count: int) -> list[Any]:
        with closing(self.make()) as env:
            if (
                not isinstance(env.observation_space, spaces.Dict)
                or "mission" not in env.observation_space.spaces
            ):
                return []
            return [env.reset(seed=seed)[0]["mission"] for seed in TRAINING_SEEDS[:count]]


def _prepared(make: Callable[[], Any]) -> gymnasium.Env:
    env = make()
    env = Checked(env) if isinstance(env, gymnasium.Env) else env
    if not isinstance(env, gymnasium.Env) or not isinstance(env.action_space, spaces.Discrete):
        raise InputError(f"An agent needs a Gymnasium environment with discrete actions, not {env}.")
    if env.action_space.start != 0:
        raise InputError(
            f"{env} has the actions {env.action_space}, but an agent numbers its actions from 0. "
            "Shift them with gymnasium.wrappers.TransformAction."
        )
    if not speed_up_view(env):
        return env
    from scenarios.grid.episodes import MiniGridEpisodes

    return MiniGridEpisodes(env)
