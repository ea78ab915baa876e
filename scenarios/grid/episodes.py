"""The wrapper that every MiniGrid and BabyAI environment gets."""

import contextlib
import io
from functools import partial
from typing import Any

import gymnasium
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel


class MiniGridEpisodes(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Resets quietly, and sets `info["success"]` at the last step: the level ended with a positive reward."""

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._talkative = isinstance(env.unwrapped, RoomGridLevel)
        # Beneath the other wrappers, since they may add a bonus to the reward.
        vars(env.unwrapped).setdefault("step", partial(_judged_step, env.unwrapped))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict[str, Any]]:
        # BabyAI prints a line for each layout that it draws and rejects.
        with contextlib.redirect_stdout(io.StringIO()) if self._talkative else contextlib.nullcontext():
            return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        # minigrid compares the action with up to ten enum members, which is very slow for a NumPy integer.
        observation, reward, terminated, truncated, info = self.env.step(int(action))
        if terminated or truncated:
            info.setdefault("success", False)
        return observation, reward, terminated, truncated, info


def _judged_step(level: Any, action: Any) -> Any:
    outcome = type(level).step(level, action)
    if isinstance(outcome, tuple) and len(outcome) == 5 and outcome[2]:  # `Checked` refuses any other
        outcome[4].setdefault("success", bool(outcome[1] > 0))
    return outcome
