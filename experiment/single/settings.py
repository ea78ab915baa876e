"""Settings that every single-agent command has. This module does not import torch."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from learners.core.settings import Count, Needs, PPOSettings

Frames = Annotated[int, Field(ge=0, le=10**10)]
# A single agent's defaults for PPO. Each command adds its own rate, passes and so on.
SingleAgentPPO = partial(
    PPOSettings, rate_schedule="linear", minibatches=8, gae_lambda=0.95, value_weight=0.5, max_grad_norm=0.5
)


@dataclass(frozen=True)
class ScoringSettings:
    """Scoring, which ends each round of --evaluate-every updates. By default a run has ten rounds."""

    evaluation_episodes: Annotated[int, Field(ge=1, le=1_000_000)] = 200
    """Fixed episodes behind each score."""
    validation_episodes: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Fixed episodes, apart from those that are scored, by which the best round is chosen."""
    evaluation_envs: tuple[str, ...] = ()
    """Other environments to score in too."""


@dataclass(frozen=True)
class StartSettings:
    """Starting from another run."""

    warm_start: Path | None = None
    """A run whose network and weights this one starts from."""
    warm_start_round: Annotated[Count | None, Needs("--warm-start", lambda run: run.warm_start)] = None
    """The round of the --warm-start run to take weights from. None: its last."""
