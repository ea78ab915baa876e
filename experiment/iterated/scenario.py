"""The scenario that settings name, and its vector environments."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv

from analysis.core.errors import InputError
from experiment.core.importing import import_callable
from experiment.core.settings import flag
from experiment.iterated.settings import Settings
from scenarios.core.adapter import Adapter
from scenarios.core.vector import vectorise_blocks, vectorise_pettingzoo
from scenarios.referential import ReferentialEnv
from scenarios.referential.block import Block

BUILT_IN = {name: f"scenarios.{name}:parallel_env" for name in ("iterated", "full_ref", "complex_ref")}


class Scenario:
    """A referential game, or, where `game` is None, any other PettingZoo parallel environment."""

    def __init__(self, settings: Settings) -> None:
        self.settings = world = settings.world
        if world.scenario not in BUILT_IN and ":" not in world.scenario:
            raise InputError(
                f"There is no scenario {world.scenario!r}. Choose {', '.join(BUILT_IN)}, or module:function."
            )
        self._factory = import_callable(BUILT_IN.get(world.scenario, world.scenario), "scenario")
        rules = {name: value for name, value in asdict(settings.game).items() if value is not None}
        for name in rules.keys() & world.scenario_args.keys():
            raise InputError(
                f"{name} is a setting of its own. Give it as {flag(name)}, not in --scenario-args."
            )
        self._arguments = rules | world.scenario_args
        with closing(self._example()) as env:
            self.game = env.game if isinstance(env, ReferentialEnv) else None
            self.agents = len(env.possible_agents)
            self.choices = env.choices if isinstance(env, Adapter) else ()
            self.agents_alike = not isinstance(env, Adapter) or env.agents_alike
            self.observation_space = env.observation_space(env.possible_agents[0])
            self.action_space = env.action_space(env.possible_agents[0])
        if self.game and (self.game.landmark_ind is not None or self.game.target_ind is not None):
            raise InputError("A lineage chooses its own kinds: use --train-kinds and --never-seen instead.")

    def vectorise(
        self, kinds: Sequence[list[int] | None], worlds: int, workers: int = 0, device: Any = "cpu"
    ) -> VectorEnv:
        """So many `worlds` for each entry of `kinds`, in which only those kinds appear.

        Only a block in this process can hold more than one entry, or live on another `device`.
        """
        if self.game is None:
            make_env = partial(_adapted, self._factory, self._arguments, self.settings.max_steps)
            return vectorise_pettingzoo(make_env, worlds, workers)
        games = [replace(self.game, landmark_ind=each) for each in kinds]
        if self.settings.vector == "pettingzoo":
            return vectorise_pettingzoo(partial(ReferentialEnv, games[0]), worlds, workers, opening=["guide"])
        if str(device) != "cpu" and not workers:
            import torch

            return Block(games, worlds, arrays=torch, device=device)
        return vectorise_blocks(partial(Block, games), worlds, workers)

    def renderable(self) -> ParallelEnv:
        """One environment that draws RGB frames."""
        return self._example(render_mode="rgb_array")

    def _example(self, **more: Any) -> ParallelEnv:
        name = self.settings.scenario
        try:
            env = self._factory(**self._arguments | more)
            if type(env) is ReferentialEnv:  # a subclass may have rules of its own, which blocks would skip
                return env
            if isinstance(env, ParallelEnv):
                return _tried(Adapter(env, self.settings.max_steps))
        except Exception as error:  # the user's function may raise anything
            cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            advice = (
                "" if cause.endswith(".") else ". Check its arguments, and PettingZoo's parallel_api_test."
            )
            raise InputError(f"The scenario {name} cannot be made: {cause}{advice}") from error
        hint = "its parallel_env function" if isinstance(env, AECEnv) else "a function that returns one"
        raise InputError(
            f"The scenario {name} returned a {type(env).__name__}, not a PettingZoo parallel environment. "
            f"Name {hint}."
        )


def _adapted(factory: Any, arguments: dict[str, Any], max_steps: int) -> Adapter:
    return Adapter(factory(**arguments), max_steps)


def _tried(env: Adapter) -> Adapter:
    """One reset and one step, so that a broken environment fails before a run folder is made."""
    env.reset(seed=0)
    env.step({agent: np.zeros_like(env.action_space(agent).sample()) for agent in env.agents})
    return env
