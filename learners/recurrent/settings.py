"""Settings of the recurrent learner. This module does not import torch."""

from dataclasses import dataclass
from typing import Literal

from learners.core.settings import Depth, Weight, WidthOrZero


@dataclass(frozen=True)
class RecurrentSettings:
    """The recurrent learner."""

    memory: Literal["gru", "none"] = "gru"
    """What the actor and the critic each carry from step to step."""
    memory_width: WidthOrZero = 0
    """Units of each GRU. 0: --width."""
    memory_layers: Depth = 1
    """Layers of each GRU."""
    layers: Depth = 2
    """ReLU layers after each GRU."""
    central_critic: bool = True
    """Show the critic every agent's observation."""
    prediction: bool = True
    """Predict the next observation, and act on that prediction too."""
    attention: bool = False
    """Average the other agents' channels by attention, so that weights fit any number of agents."""
    credit_apart: bool = False
    """Give symbols their own advantage, ratio and entropy bonus. On in an outside game that talks."""
    distinctness: Weight = 0.0
    """With --credit-apart, a bonus for symbols that other episodes would not have given. It fades out."""
