"""A block of worlds as one member of a SuperSuit vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from scenarios.referential.env import closing_infos, opening_infos
from scenarios.referential.game import Game
from scenarios.referential.worlds import Worlds


class Block(VectorEnv):
    """Behaves as `count` PettingZoo environments joined by SuperSuit, without a Python loop over them."""

    def __init__(self, game: Game, count: int) -> None:
        self._worlds = Worlds(game, count)
        self.num_envs = count * game.agents
        self.observation_space, self.action_space = game.observation_space(), game.action_space()
        self.metadata, self.render_mode = {"name": game.name}, None

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Any]:
        return self._worlds.reset(seed).reshape(self.num_envs, -1), opening_infos(self._worlds)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Any]:
        worlds = self._worlds
        rewards = worlds.step(actions.reshape(worlds.count, worlds.game.agents, *actions.shape[1:]))
        observations = worlds.observe().reshape(self.num_envs, -1)
        truncated = np.full(self.num_envs, worlds.finished)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if worlds.finished:
            closing, last = closing_infos(worlds), observations
            observations, opening = self.reset()
            infos = [
                {**end, "terminal_observation": row, **start}
                for end, row, start in zip(closing, last, opening, strict=True)
            ]
        return observations, rewards.ravel().astype(np.float32), np.zeros_like(truncated), truncated, infos
