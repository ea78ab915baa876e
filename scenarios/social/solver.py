"""A scripted agent for every social world. It knows the layout, but has to get the answer from its peer."""

from typing import Any

import gymnasium

from scenarios.social.language import Move


class PlayedBySolver(gymnasium.Wrapper):
    """Takes the solver's action in place of the one given, and reports it as `info["action"]`.

    Unless it `heeds_cue`, it tries the nearer object, and steals without a look at the peer.
    """

    def __init__(self, env: gymnasium.Env, heeds_cue: bool = True) -> None:
        super().__init__(env)
        self._heeds_cue = heeds_cue

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict[str, Any]]:
        start = self.env.reset(seed=seed, options=options)
        self._scene = self.env.get_wrapper_attr("scene")
        self._script = self._scene.solve(self._heeds_cue)
        return start

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        asks = self._heeds_cue and not self._scene.introduced
        action = [int(next(self._script, Move.STAY)), int(asks), 1, 0]  # "Help", "please"
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, {**info, "action": action}
