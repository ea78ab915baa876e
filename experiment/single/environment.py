"""An environment as a run names it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import gymnasium
from gymnasium.spaces import MultiDiscrete

from experiment.core.importing import as_bad_input
from experiment.core.settings import Values


@dataclass(frozen=True)
class Environment:
    id: str
    arguments: Values
    maker: Callable[[str, Values, str | None], gymnasium.Env]  # also takes the render mode

    def make(self, render_mode: str | None = None) -> gymnasium.Env:
        with as_bad_input():
            return self.maker(self.id, self.arguments, render_mode)

    def count_actions(self) -> int | list[int]:
        """A count for each part, if an action has several. Also checks that an episode can start."""
        with self.make() as env:
            with as_bad_input():
                env.reset(seed=0)
            space = env.action_space
        return space.nvec.tolist() if isinstance(space, MultiDiscrete) else gymnasium.spaces.flatdim(space)

    def given(self, **arguments: object) -> Self:
        return replace(self, arguments=self.arguments | arguments)
