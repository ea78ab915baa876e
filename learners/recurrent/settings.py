"""Settings of the recurrent learner. This module does not import torch."""

from dataclasses import dataclass

from learners.settings import Count


@dataclass(frozen=True)
class RecurrentSettings:
    """The recurrent learner."""

    memory: bool = True
    """Give the actor and the critic a GRU each."""
    memory_layers: Count = 1
    """Layers of each GRU."""
    layers: Count = 2
    """ReLU layers after each GRU."""
    central_critic: bool = True
    """Show the critic every agent's observation."""
    prediction: bool = True
    """Predict the next observation, and act on that prediction too."""
    attention: bool = False
    """Average the other agents' channels by attention, so that weights fit any number of agents."""
