"""Iterated learning: `python -m experiment.iterated --generations 9`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiment.core.command import command_line, given_flags
from experiment.core.settings import Values
from experiment.iterated.settings import Settings

if TYPE_CHECKING:
    from experiment.iterated.cohort import Cohort

__all__ = ["train"]

_MODULE = "experiment.iterated"


def iterated_learning(cohort: "Cohort") -> None:
    """The method. docs/method.md gives its reasons."""
    for generation in cohort.remaining_generations():
        if generation == 1:
            # The first agent has no teacher, and invents a language with itself.
            teacher, pupil = None, cohort.founder()
        elif cohort.same_agent:
            # In the control, that agent simply goes on.
            teacher, pupil = cohort.stored(generation - 1), cohort.stored(generation - 1)
        else:
            # Otherwise the last pupil becomes the teacher of one with fresh weights.
            teacher, pupil = cohort.stored(generation - 1), cohort.newborn(generation)

        # A generation meets only some kinds of landmark.
        with cohort.classroom(generation, pupil, teacher) as lessons:
            # A new pupil imitates its teacher on those kinds,
            if teacher and not cohort.same_agent:
                lessons.imitate()
            # then learns by PPO, playing with itself and with its teacher,
            # and is scored on the kinds it met and on those it did not.
            cohort.train_and_score(lessons.play())


def train(**settings: Any) -> Path:
    """Train a lineage, and return its run folder. `settings` are the command's flags, with underscores."""
    return train_batch([settings], f"{_MODULE}.train()")[0]


def train_batch(batch: Sequence[Values], command: str) -> list[Path]:
    """Train lineages that differ only in `seed` and `out` as one. Each ends as it would alone."""
    # Imported late, so that --help and most errors need not wait for torch.
    from experiment.iterated.resolve import resolve

    settings = [resolve(flags) for flags in batch]

    from experiment.iterated.cohort import open_cohort

    with open_cohort(settings, command) as cohort:
        iterated_learning(cohort)
    return [lineage.folder.path for lineage in cohort.lineages]


def main(argv: Sequence[str] | None = None) -> None:
    train_batch([given_flags(_MODULE, Settings, argv)], command_line(_MODULE, argv))
