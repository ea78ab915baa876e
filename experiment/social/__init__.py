"""An agent that asks, listens and follows a peer's cues: `python -m experiment.social`."""

from collections.abc import Sequence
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
    return train_one(settings, f"{_MODULE}.train()")


def train_one(flags: dict[str, Any], command: str) -> Path:
    return train_agent(_MODULE, flags, command)


def main(argv: Sequence[str] | None = None) -> None:
    run_training(_MODULE, argv, train_one)
