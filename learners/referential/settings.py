"""Settings of the additive and mlp learners. This module does not import torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PointingSettings:
    """The additive and mlp learners."""

    belief_loss: bool = True
    """Training aid: teach the listener's belief the true target."""
    belief_credit: bool = True
    """Training aid: credit a symbol with its hearers' gain in belief, not with their advantage."""
