"""An agent that asks, listens and follows a peer's cues: `python -m experiment.social`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from experiment.core.command import run_training
from experiment.stored import train_agent

__all__ = ["train"]

_MODULE = "experiment.social"


def train(**settings: Any) -> Path:
    """Train an agent in a social world, and return its run folder.

    `settings` are the flags of `glossogeny social`, with underscores in place of hyphens.
    """
    return train_agent(_MODULE, settings, f"{_MODULE}.train()")


def main(argv: Sequence[str] | None = None) -> None:
    run_training(_MODULE, argv, partial(train_agent, _MODULE))
