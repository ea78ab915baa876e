"""A language model that plays BabyAI-Text: `python -m experiment.llm`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from experiment.core.command import run_training
from experiment.stored import train_agent

__all__ = ["train"]

_MODULE = "experiment.llm"


def train(**settings: Any) -> Path | None:
    """Train a language model to play BabyAI-Text, and return its run folder.

    `settings` are the flags of `glossogeny llm`, with underscores in place of hyphens. When several processes
    train together, all but the first return None.
    """
    return _train(settings, f"{_MODULE}.train()")


def _train(flags: dict[str, Any], command: str) -> Path | None:
    # Imported late, so that --help and most errors need not wait for torch.
    from experiment.llm.processes import launched_together, lead_or_serve

    if launched_together():
        return lead_or_serve(flags, command)
    return train_agent(_MODULE, flags, command)


def main(argv: Sequence[str] | None = None) -> None:
    run_training(_MODULE, argv, _train)
