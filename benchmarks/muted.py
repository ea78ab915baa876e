"""mpe2's simple_speaker_listener with the channel muted: the control for learning to talk."""

from typing import Any

from mpe2 import simple_speaker_listener_v4
from pettingzoo.utils import BaseParallelWrapper

SYMBOLS = 3  # the last numbers of the listener's observation


class Muted(BaseParallelWrapper):
    def step(self, actions: dict[str, Any]) -> Any:
        observations, *rest = self.env.step(actions)
        observations["listener_0"][-SYMBOLS:] = 0
        return observations, *rest


def parallel_env(**settings: Any) -> Muted:
    return Muted(simple_speaker_listener_v4.parallel_env(**settings))
