"""What a task must say about itself."""

from typing import Any

import gymnasium
import numpy as np


class Translator:
    """Puts one task into words. A subclass needs only `state`, which is all that a policy sees."""

    game = ""
    goal = ""
    actions: tuple[str, ...] = ()  # a name for each

    def __init__(self, env: gymnasium.Env) -> None:
        self.env: Any = env.unwrapped

    def state(self, observation: Any) -> str:
        raise NotImplementedError

    def secrets(self) -> str:
        """Facts about the world that a description gives only on request."""
        return ""

    def remark(self, before: Any, action: int, reward: float, terminated: bool) -> str:
        """More about a step from the observation `before`."""
        return ""

    def action_name(self, action: int) -> str:
        """Texts number the actions from 1."""
        return f"{action + 1} ({self.actions[action]})" if self.actions else str(action + 1)


class RawState(Translator):
    """The observation's bare numbers, for any task."""

    def state(self, observation: Any) -> str:
        return " ".join(f"{round(float(number), 3):g}" for number in _numbers(observation))


def _numbers(observation: Any) -> list[Any]:
    if isinstance(observation, dict):
        observation = tuple(observation.values())
    if isinstance(observation, tuple):
        return [number for part in observation for number in _numbers(part)]
    return [] if isinstance(observation, str) else np.ravel(observation).tolist()
