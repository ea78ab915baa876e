"""Settings of the signalling learner. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

Temperature = Annotated[float, Field(ge=0.01, le=100)]


@dataclass(frozen=True)
class ExchangeSettings:
    """Learning a signalling game."""

    repeats: Annotated[int, Field(ge=1, le=1000)] = 1
    """Worlds that play the same scene. The others' mean reward is each one's baseline."""
    straight_through: bool = True
    """With --feedback gumbel, send a hard symbol and take the gradient of a soft one. Otherwise send that."""
    temperature: Temperature = 1.5
    """With --feedback gumbel, that of the softmax at the start of each generation."""
    final_temperature: Temperature | None = None
    """Anneal it geometrically to this over each generation. None: keep it."""
    learn_temperature: bool = False
    """Each speaker learns its own, starting from --temperature."""
