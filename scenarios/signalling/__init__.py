"""A sender sees a target and says one message. A receiver then names its attributes, or picks it out.

Observation  the sender's target, the receiver's candidates, the message so far, the step and the role
             (see `SignallingEnv.layout`). What an agent may not see is zero.
Action       a symbol, and then the answer: a value for each attribute, or a candidate's place. The sender's
             symbol counts in the first `message_length` steps, and the receiver's answer in the step after.
Reward       In that last step, both get the share of attributes that are right, or 1 for the right candidate,
             less `speech_cost` for each symbol before the end symbol.
End          Termination after `message_length` + 1 steps.
"""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils import parallel_to_aec

from scenarios.signalling.env import SignallingEnv
from scenarios.signalling.game import Game

__all__ = ["env", "parallel_env"]


def parallel_env(*, render_mode: str | None = None, **settings: Any) -> SignallingEnv:
    """`settings` are the rules of a `BatchedGame`."""
    return SignallingEnv(Game(**settings), render_mode)


def env(**settings: Any) -> AECEnv:
    """The same game, turn by turn. Takes the arguments of `parallel_env`."""
    return parallel_to_aec(parallel_env(**settings))
