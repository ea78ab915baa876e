"""Settings that every single-agent command has. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

Frames = Annotated[int, Field(ge=0, le=10**10)]


@dataclass(frozen=True)
class ScoringSettings:
    """Scoring, which ends each round of --evaluate-every updates. By default a run has ten rounds."""

    evaluation_episodes: Annotated[int, Field(ge=1, le=1_000_000)] = 200
    """Fixed episodes behind each score."""
    validation_episodes: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Other fixed episodes, by which the best round is chosen."""
    evaluation_envs: tuple[str, ...] = ()
    """Other environments to score in too."""
