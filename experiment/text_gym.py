"""An agent that reads a Gym task as text: `python -m experiment.text_gym --env CartPole-v1`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from experiment.command import command_line, given_flags, run_command
from experiment.text_tasks.settings import Settings

__all__ = ["train"]


def train(**settings: Any) -> Path:
    """Train an agent, and return its run folder. `settings` are the command's flags, with underscores."""
    return _train(settings, command="experiment.text_gym.train()")


def _train(flags: dict[str, Any], command: str) -> Path:
    # Imported late, so that --help and most errors need not wait for torch.
    from experiment.text_tasks.resolve import resolve

    settings = resolve(flags)

    from experiment.text_tasks.training import TextTraining

    return TextTraining(settings).run(command)


def main(argv: Sequence[str] | None = None) -> None:
    flags = given_flags(Settings, argv, "python -m experiment.text_gym")
    _train(flags, command_line("experiment.text_gym", argv))


if __name__ == "__main__":
    run_command(main)
