"""An environment as training sees it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from experiment.single.environment import Environment

# From a step's info to numbers that follow the row. Bonuses and logs may read them, but no policy does.
Facts = Callable[[Mapping[str, Any]], Sequence[float]]


class InRows(gymnasium.Wrapper):
    """Observations are rows of this `size`. Of the info only `success` stays, as batching infos is slow."""

    def __init__(
        self, environment: Environment, rows: Callable[[Any], np.ndarray], facts: Facts | None, size: int = 1
    ) -> None:
        super().__init__(environment.make())
        self._rows, self._facts = rows, facts
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        return self._row(*self.env.reset(seed=seed, options=options)), {}

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool, dict]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        kept = {"success": info["success"]} if (terminated or truncated) and "success" in info else {}
        return self._row(observation, info), reward, terminated, truncated, kept

    def _row(self, observation: Any, info: dict) -> np.ndarray:
        row = self._rows(observation)
        return np.concatenate([row, self._facts(info)], dtype=np.float32) if self._facts else row
