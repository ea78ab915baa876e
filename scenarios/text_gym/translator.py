"""What a task must say about itself."""

from typing import Any

import gymnasium
import numpy as np


class Translator:
    """Describes a Gym task in words. A subclass needs only `state`, whose text is all that a policy sees."""

    game = ""
    goal = ""
    actions: tuple[str, ...] = ()  # the name of each action

    def __init__(self, env: gymnasium.Env) -> None:
        self.env: Any = env.unwrapped

    def state(self, observation: Any) -> str:
        """Describe an observation in words."""
        raise NotImplementedError

    def secrets(self) -> str:
        """Hidden facts about the world, which a description includes only with `reveal=True`."""
        return ""

    def remark(self, before: Any, action: int, reward: float, terminated: bool) -> str:
        """An extra sentence about the step in which `action` was taken at the observation `before`."""
        return ""

    def action_name(self, action: int) -> str:
        """An action as the texts write it: its number, counted from 1, and its name if it has one."""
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
