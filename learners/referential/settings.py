"""Settings of the pointing learner. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated

from learners.core.settings import PAIR, STEPPED, Needs

_TARGET = Needs("--feedback target", lambda run: run.feedback == "target")


@dataclass(frozen=True)
class PointingSettings:
    """Training aids, which know the true target."""

    needs = PAIR

    belief_loss: Annotated[bool | None, _TARGET] = None
    """Teach the listener the true target, by cross-entropy."""
    belief_credit: Annotated[bool | None, _TARGET] = None
    """Credit a symbol with its listeners' gain in belief in the true target, in place of the reward."""
    belief_critic: Annotated[bool | None, STEPPED] = None
    """Show the critic the listener's belief in the true target."""
