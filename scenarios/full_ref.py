"""Two to four agents and four coloured landmarks. Who guides whom is a new cycle in each episode.

Observation  as in `scenarios.iterated`, with every other agent's place, target and message. Nobody is
             told who its guide is.
Action       move + 5 x symbol, with 10 symbols. Symbol 0 is silence.
Reward       A guide earns minus its mover's distance from the target, minus 0.03 for each symbol. It
             keeps half, and the other half is shared.
End          Truncation after 25 steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils import parallel_to_aec

from scenarios.referential import Game, ReferentialEnv

__all__ = ["env", "parallel_env"]


@dataclass(frozen=True, kw_only=True)
class FullRef(Game):
    name = "full_ref_v0"

    attributes: Sequence[int] = (4,)
    landmarks: int = 4
    vocabulary: int = 10
    speech_cost: float = 0.03
    dead_zone: float | None = 0.0


def parallel_env(agents: int = 2, *, render_mode: str | None = None, **settings: Any) -> ReferentialEnv:
    """`settings` are fields of `Game`."""
    return ReferentialEnv(FullRef(agents=agents, **settings), render_mode)


def env(*args: Any, **settings: Any) -> AECEnv:
    """The same game, turn by turn. Takes the arguments of `parallel_env`."""
    return parallel_to_aec(parallel_env(*args, **settings))
