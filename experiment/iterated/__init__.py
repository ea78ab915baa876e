"""Iterated learning: `python -m experiment.iterated --generations 9`. Start reading at method.py."""

import shlex
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

from experiment.core.command import run_training
from experiment.core.settings import Values
from experiment.iterated.settings import Settings

__all__ = ["train"]

_MODULE = "experiment.iterated"


def train(**settings: Any) -> Path:
    """Train a lineage, and return its run folder. `settings` are the command's flags, with underscores.

    A setting that takes code, such as `channel` or `speaker`, takes the function or class itself.
    """
    return train_batch([settings], f"{_MODULE}.train()")[0]


def train_batch(batch: Sequence[Values], command: str) -> list[Path]:
    """Train lineages that differ only in `seed` and `out` as one. Each learns as it would alone."""
    # Imported late, so that --help and most errors need not wait for torch.
    from experiment.iterated.resolve import resolve

    with resolve.naming_file(batch[0]), ExitStack() as stack:
        settings = [resolve(stack.enter_context(_with_code(flags))) for flags in batch]

        from experiment.iterated.lineage import Lineage
        from experiment.iterated.method import train_lineages

        lineages = list(map(Lineage, settings))
        train_lineages(lineages, command)
    return [lineage.folder.path for lineage in lineages]


def main(argv: Sequence[str] | None = None) -> None:
    run_training(_MODULE, argv, _train, _check, _with_code)


def _train(flags: Values, command: str) -> None:
    if answers := flags.get("answers"):
        # The file's name may say who gave them, and both the run and wandb record the command.
        def masked(words: list[str]) -> list[str]:
            return ["ANSWERS" if Path(answers).name in word else word for word in words]

        command, sys.argv[1:] = shlex.join(masked(shlex.split(command))), masked(sys.argv[1:])
    train_batch([flags], command)


def _with_code(flags: Values) -> AbstractContextManager[Values]:
    from experiment.iterated.own_code import for_training

    return for_training(flags)


def _check(settings: Settings) -> list[str]:
    from experiment.iterated.lineage import Lineage
    from experiment.iterated.link_generation import request_count, request_lines
    from experiment.iterated.planning import plan

    plan(lineage := Lineage(settings), command="")
    return request_lines(request_count(lineage))
