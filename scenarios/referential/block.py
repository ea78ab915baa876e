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

    Without `restarts`, finished worlds stay as they ended. The other arguments are those of `Worlds`.
    On a device, only the done flags are NumPy arrays.
    """

    def __init__(self, games: Game | Sequence[Game], count: int, restarts: bool = True, **where: Any) -> None:
        self.worlds = Worlds(games, count, **where)
        game, self._restarts = self.worlds.game, restarts
        self.num_envs = self.worlds.count * game.agents
        self.observation_space, self.action_space = game.observation_space(), game.action_space()
        self.metadata, self.render_mode = {"name": game.name}, None
        self._unknown = self.worlds.array(np.full(self.num_envs, np.nan))

    def reset(self, seed: Any = None, options: dict | None = None) -> tuple[Array, dict[str, Array]]:
        """`options` are the other arguments of `Worlds.reset`."""
        observations = self.worlds.reset(seed, **options or {}).reshape(self.num_envs, -1)
        return observations, {"guide": self.worlds.scenes.guides.ravel()}

    def step(self, actions: Array) -> tuple[Array, Array, np.ndarray, np.ndarray, dict[str, Array]]:
        worlds = self.worlds
        rewards = worlds.step(actions.reshape(worlds.count, worlds.game.agents, *actions.shape[1:]))
        observations = worlds.observe().reshape(self.num_envs, -1)
        truncated = np.full(self.num_envs, worlds.finished)
        infos = {"final_obs": observations, "success": self._unknown}
        if worlds.finished:
            infos["success"] = worlds.successes().ravel() * worlds.array(np.ones(1))
            observations = self.reset()[0] if self._restarts else observations
        return observations, rewards.ravel(), np.zeros_like(truncated), truncated, infos
