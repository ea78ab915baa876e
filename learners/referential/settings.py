"""Settings of the pointing learner. This module does not import torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PointingSettings:
    """The learners that have a speaker and a listener."""

    belief_loss: bool | None = None
    """Training aid: teach the listener's belief the true target. None: as --feedback says."""
    belief_credit: bool | None = None
    """Training aid: credit a symbol with its hearers' gain in belief, not with their advantage. Likewise."""
    belief_critic: bool | None = None
    """Show the critic the listener's belief in the true target. None: if either aid is on."""
