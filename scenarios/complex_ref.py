"""Four agents in a fixed ring of guides, in a larger arena with four small landmarks.

Observation  as in `scenarios.full_ref`. Agent i guides agent i + 1.
Action       move + 5 x symbol, with 20 symbols. There is no silence, and speech is free.
Reward       A guide earns minus its mover's distance from the target. It keeps half, and the other half
             is shared.
End          Truncation after 50 steps.

With `distinct_kinds=False` colours are drawn with replacement, as published. Then 58% of targets share
their colour with another landmark, and no message can tell them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils import parallel_to_aec

from scenarios.referential import Game, ReferentialEnv

__all__ = ["env", "parallel_env"]


@dataclass(frozen=True, kw_only=True)
class ComplexRef(Game):
    name = "complex_ref_v0"
    arena = 2.0
    radii = (0.05, 0.05)
    has_silence = False

    agents: int = 4
    attributes: Sequence[int] = (4,)
    landmarks: int = 4
    vocabulary: int = 20
    speech_cost: float = 0.0
    steps: int = 50
    dead_zone: float | None = 0.0

    def choose_movers(self, draws: np.ndarray) -> np.ndarray:
        return np.tile((np.arange(self.agents) + 1) % self.agents, (len(draws), 1))


def parallel_env(*, render_mode: str | None = None, **settings: Any) -> ReferentialEnv:
    """`settings` are fields of `Game`."""
    return ReferentialEnv(ComplexRef(**settings), render_mode)


def env(**settings: Any) -> AECEnv:
    """The same game, turn by turn. Takes the arguments of `parallel_env`."""
    return parallel_to_aec(parallel_env(**settings))
