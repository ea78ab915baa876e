"""A block of worlds as one member of a SuperSuit vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from scenarios.referential.game import Game
from scenarios.referential.physics import Array
from scenarios.referential.worlds import Worlds


class Block(VectorEnv):
    """Behaves as PettingZoo environments joined by `scenarios.core.vector`, without a Python loop over them.

    The arguments are those of `Worlds`. On a device, only the done flags are NumPy arrays.
    """

    def __init__(self, games: Game | Sequence[Game], count: int, **where: Any) -> None:
        self._worlds = Worlds(games, count, **where)
        game = self._worlds.game
        self.num_envs = self._worlds.count * game.agents
        self.observation_space, self.action_space = game.observation_space(), game.action_space()
        self.metadata, self.render_mode = {"name": game.name}, None
        self._unknown = self._worlds.array(np.full(self.num_envs, np.nan))

    def reset(self, seed: Any = None, options: dict | None = None) -> tuple[Array, dict[str, Array]]:
        observations = self._worlds.reset(seed).reshape(self.num_envs, -1)
        return observations, {"guide": self._worlds.scenes.guides.ravel()}

    def step(self, actions: Array) -> tuple[Array, Array, np.ndarray, np.ndarray, dict[str, Array]]:
        worlds = self._worlds
        rewards = worlds.step(actions.reshape(worlds.count, worlds.game.agents, *actions.shape[1:]))
        observations = worlds.observe().reshape(self.num_envs, -1)
        truncated = np.full(self.num_envs, worlds.finished)
        infos = {"final_obs": observations, "success": self._unknown}
        if worlds.finished:
            infos["success"] = worlds.successes().ravel() * worlds.array(np.ones(1))
            observations, _ = self.reset()
        return observations, rewards.ravel(), np.zeros_like(truncated), truncated, infos
