"""Settings of the recurrent learner. This module does not import torch."""

from dataclasses import dataclass
from typing import Literal

from learners.core.settings import Depth, Positive, Weight, WidthOrZero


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
    critic_per_world: bool = False
    """The critic reads a world in seat order, and values all seats at once. Faster with --minibatches 1."""
    prediction: bool = True
    """Predict the next observation, and act on that prediction too."""
    attention: bool = False
    """Average the other agents' channels by attention, so that weights fit any number of agents."""
    credit_apart: bool = False
    """Give symbols their own advantage, ratio and entropy bonus. On in a game that talks."""
    signalling_bias: Weight = 0.0
    """Weight of a loss for saying different things in different episodes. It fades out in each generation."""
    answer_pull: Weight = 0.0
    """Weight of a loss that keeps a listener trying every answer or, without any, every action."""
    input_gain: Positive = 1.0
    """Multiplies the GRUs' first input weights. A speaker's first code then depends more on what it sees."""
    entities: bool = False
    """Attend over a walking game's landmarks, in place of reading them as one row.

    On there, except with the other network's --attention, --prediction, --critic-per-world or --memory none.
    """

    @property
    def stacks(self) -> bool:
        """The attention is torch's own, and the bias would compare rows of different networks."""
        return not (self.attention or self.signalling_bias)
