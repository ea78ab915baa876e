"""Iterated learning: `python -m experiment.iterated --generations 9`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from experiment.command import command_line, given_flags, run_command
from experiment.lineage.settings import Settings

__all__ = ["train"]


def train(**settings: Any) -> Path:
    """Train a lineage, and return its run folder. `settings` are the command's flags, with underscores."""
    return train_batch([settings], command="experiment.iterated.train()")[0]


def train_batch(batch: Sequence[dict[str, Any]], command: str) -> list[Path]:
    """Train lineages that differ only in `seed` and `out` as one. Each ends as it would alone."""
    # Imported late, so that --help and most errors need not wait for torch.
    from experiment.lineage.resolve import resolve

    settings = [resolve(flags) for flags in batch]

    from experiment.builder import open_experiment
    from experiment.lineage.lineage import Lineage
    from experiment.lineage.planning import founder, plan
    from experiment.lineage.results import Results
    from experiment.lineage.scores import Generation
    from experiment.lineage.teaching import classroom

    lineages, same_agent = [Lineage(each) for each in settings], settings[0].lineage.same_agent

    def hand_over(lineage: Lineage, number: int) -> Generation:
        """The first agent invents a language with itself. Each later one is taught by the one before."""
        if number == 1:
            return lineage.generation(number, pupil=founder(lineage), teacher=None)
        pupil = lineage.load(number - 1) if same_agent else lineage.new_pupil(number)
        return lineage.generation(number, pupil, teacher=lineage.load(number - 1))

    with open_experiment([plan(lineage, command) for lineage in lineages]) as experiment:
        results = [
            Results(*each, experiment.terminal) for each in zip(lineages, experiment.journals, strict=True)
        ]
        for number in experiment.remaining_stages():
            # A generation meets only some kinds of landmark.
            with classroom(lineages, [hand_over(lineage, number) for lineage in lineages]) as lessons:
                # A new pupil imitates its teacher on those kinds,
                if not same_agent:
                    lessons.imitate()
                # then learns by PPO, playing with itself and with its teacher,
                # and is scored on the kinds it met and on those it did not.
                records = experiment.run(lessons.play())
            for result, record in zip(results, records, strict=True):
                result.show(record)
        for result in results:
            result.finish()
    return [lineage.folder.path for lineage in lineages]


def main(argv: Sequence[str] | None = None) -> None:
    flags = given_flags(Settings, argv, "python -m experiment.iterated")
    train_batch([flags], command_line("experiment.iterated", argv))


if __name__ == "__main__":
    run_command(main)
