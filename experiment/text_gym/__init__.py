"""An agent that reads a Gym task as text: `python -m experiment.text_gym --env CartPole-v1`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from experiment.core.command import run_training
from experiment.stored import train_agent

__all__ = ["train"]

_MODULE = "experiment.text_gym"


def train(**settings: Any) -> Path:
    """Train an agent that reads a Gym task as text, and return its run folder.

    `settings` are the flags of `glossogeny text_gym`, with underscores in place of hyphens.
    """
    return train_agent(_MODULE, settings, f"{_MODULE}.train()")


def main(argv: Sequence[str] | None = None) -> None:
    run_training(_MODULE, argv, partial(train_agent, _MODULE))
