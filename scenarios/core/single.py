"""Many copies of a one-agent Gymnasium environment, with the conventions of `scenarios.core.vector`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from scenarios.core.vector import Step, vectorise_blocks


def vectorise_gymnasium(make_env: Callable[[], gymnasium.Env], worlds: int, workers: int = 0) -> VectorEnv:
    """Observations must be Boxes. Each process steps its share as one Gymnasium vector environment."""
    return (
        vectorise_blocks(partial(Copies, make_env), worlds, workers) if workers else Copies(make_env, worlds)
    )


class Copies(VectorEnv):
    def __init__(self, make_env: Callable[[], gymnasium.Env], count: int) -> None:
        # By default, Gymnasium would spend a step on each restart.
        self._vector = SyncVectorEnv([make_env] * count, autoreset_mode=AutoresetMode.SAME_STEP)
        self.envs, self.num_envs = self._vector.envs, count
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space
        self.metadata, self.render_mode = {}, None

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Any]:
        return self._vector.reset(seed=seed, options=options)[0], {}

    def step(self, actions: np.ndarray) -> Step:
        observations: np.ndarray
        observations, rewards, terminated, truncated, infos = self._vector.step(actions)
        final, successes = observations, np.full(self.num_envs, np.nan, np.float32)
        if "final_obs" in infos:
            final, ended, last = observations.copy(), infos["_final_obs"], infos["final_info"]
            final[ended] = np.stack(infos["final_obs"][ended])
            if "success" in last:
                successes[last["_success"]] = last["success"][last["_success"]]
        arrays = {"final_obs": final, "success": successes}
        return observations, rewards.astype(np.float32), terminated, truncated, arrays

    def close(self, **unused: Any) -> None:
        self._vector.close()
