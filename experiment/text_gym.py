"""An agent that reads a Gym task as text: `python -m experiment.text_gym --env CartPole-v1`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from experiment.command import command_line, given_flags, run_command
from experiment.text_tasks.settings import Settings

__all__ = ["train"]

_MODULE = "experiment.text_gym"


def train(**settings: Any) -> Path:
    """Train an agent, and return its run folder. `settings` are the command's flags, with underscores."""
    return _train(settings, f"{_MODULE}.train()")


def _train(flags: dict[str, Any], command: str) -> Path:
    # Imported late, so that --help and most errors need not wait for torch.
    from experiment.text_tasks.resolve import resolve

    settings = resolve(flags)

    from experiment.text_tasks.training import TextTraining

    return TextTraining(settings).run(command)


def main(argv: Sequence[str] | None = None) -> None:
    _train(given_flags(_MODULE, Settings, argv), command_line(_MODULE, argv))


if __name__ == "__main__":
    run_command(main)
