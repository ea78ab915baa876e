"""An agent in a gridworld: `python -m experiment.grid --env MiniGrid-DoorKey-5x5-v0`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiment.core.command import run_training
from experiment.stored import train_agent

if TYPE_CHECKING:
    from experiment.grid.agent import Agent

__all__ = ["Agent", "train"]

_MODULE = "experiment.grid"


def train(**settings: Any) -> Path:
    """Train an agent in a gridworld, and return its run folder.

    `settings` are the flags of `glossogeny grid`, with underscores in place of hyphens.
    """
    return train_agent(_MODULE, settings, f"{_MODULE}.train()")


def __getattr__(name: str) -> Any:
    if name != "Agent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from experiment.grid.agent import Agent

    return Agent


def main(argv: Sequence[str] | None = None) -> None:
    run_training(_MODULE, argv, partial(train_agent, _MODULE))
