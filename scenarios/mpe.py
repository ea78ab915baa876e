"""Two of mpe2's games, with their talk declared. They are the worked examples of docs/extending.md.

A listener succeeds if it ends nearest to its goal. Arguments are those of mpe2.
"""

from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper

from scenarios.core.extras import need_extra

__all__ = ["simple_reference", "simple_speaker_listener"]

_GOALS = {"attributes": {"goal": 3}, "names": {"goal": ["red", "green", "blue"]}, "chance": 1 / 3}


def simple_speaker_listener(**arguments: Any) -> ParallelEnv:
    """A speaker that cannot move tells a listener which landmark to go to. Its whole action is its speech."""
    need_extra("mpe", "mpe2")
    from mpe2 import simple_speaker_listener_v4

    symbols = [0, 1, 2] if arguments.get("continuous_actions") else [0]
    return _Talking(simple_speaker_listener_v4.parallel_env(**arguments), {"symbols": {"speaker_0": symbols}})


def simple_reference(**arguments: Any) -> ParallelEnv:
    """Two agents guide each other. An action is one of 5 moves and one of 10 symbols."""
    need_extra("mpe", "mpe2")
    from mpe2 import simple_reference_v3

    env = simple_reference_v3.parallel_env(**arguments)
    agents = env.possible_agents
    if arguments.get("continuous_actions"):
        return _Talking(env, {"symbols": dict.fromkeys(agents, range(5, 15))})
    return _Talking(
        env, {"symbols": {agent: [1] for agent in agents}, "factors": {agent: [5, 10] for agent in agents}}
    )


class _Talking(BaseParallelWrapper):
    def __init__(self, env: ParallelEnv, talk: dict[str, Any]) -> None:
        super().__init__(env)
        self.metadata = {**env.metadata, "talk": _GOALS | talk}
        self._world = env.unwrapped.world
        self._speakers = [agent for agent in self._world.agents if agent.name in talk["symbols"]]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        observations, infos = self.env.reset(seed=seed, options=options)
        meanings = {speaker.name: {"meaning": (self._goal(speaker),)} for speaker in self._speakers}
        return observations, infos | meanings

    def step(self, actions: dict) -> tuple[dict, dict, dict, dict, dict]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        for speaker in self._speakers if not self.env.agents else ():
            listener = speaker.goal_a
            distances = [
                np.linalg.norm(each.state.p_pos - listener.state.p_pos) for each in self._world.landmarks
            ]
            infos = infos | {listener.name: {"success": bool(np.argmin(distances) == self._goal(speaker))}}
        return observations, rewards, terminated, truncated, infos

    def _goal(self, speaker: Any) -> int:
        return self._world.landmarks.index(speaker.goal_b)
