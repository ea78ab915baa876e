"""Two agents guide each other to one of three landmarks, each with a colour and a size.

Observation  own velocity, the partner's goal, the landmarks in an order of the agent's own, the partner
             and its last message (see `Game.layout`). Never the agent's own target.
Action       move + 5 x symbol. Moves: stay, left, right, down, up. Symbol 0 is silence.
Reward       A guide earns minus its mover's distance from the target, minus 0.01 for each symbol. It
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
class Iterated(Game):
    name = "iterated_v0"


def parallel_env(
    landmark_ind: Sequence[int] | None = None,
    continuous_actions: bool = False,
    *,
    render_mode: str | None = None,
    **settings: Any,
) -> ReferentialEnv:
    """`landmark_ind` lists the kinds that may appear (default: all); `settings` are fields of `Game`."""
    game = Iterated(landmark_ind=landmark_ind, continuous_actions=continuous_actions, **settings)
    return ReferentialEnv(game, render_mode)


def env(*args: Any, **settings: Any) -> AECEnv:
    """The same game, turn by turn. Takes the arguments of `parallel_env`."""
    return parallel_to_aec(parallel_env(*args, **settings))
