"""Iterated learning: `python -m experiment.iterated --generations 9`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from experiment.command import command_line, given_flags, run_command
from experiment.lineage.settings import Settings

__all__ = ["train"]


def train(**settings: Any) -> Path:
    """Train a lineage, and return its run folder. `settings` are the command's flags, with underscores."""
    return _train(settings, command="experiment.iterated.train()")


def _train(flags: dict[str, Any], command: str) -> Path:
    # Imported late, so that --help and most errors need not wait for torch.
    from experiment.lineage.resolve import resolve

    settings = resolve(flags)

    from experiment.builder import open_experiment
    from experiment.lineage import planning, teaching
    from experiment.lineage.lineage import Lineage
    from experiment.lineage.results import Results

    lineage, same_agent = Lineage(settings), settings.lineage.same_agent
    plan = planning.plan(lineage, command)
    with open_experiment(lineage.folder, plan, settings.run, settings.logging) as experiment:
        results = Results(lineage, experiment)
        for number in experiment.remaining_stages():
            # The first agent invents a language with itself. Each later one is taught by the one before.
            if number == 1:
                teacher, pupil = None, planning.founder(lineage)
            else:
                teacher = lineage.load(number - 1)
                pupil = lineage.load(number - 1) if same_agent else lineage.new_pupil(number)

            # A generation meets only some kinds of landmark.
            generation = lineage.generation(number, pupil, teacher)
            with teaching.training_worlds(lineage, generation) as worlds:
                # A new pupil imitates its teacher on those kinds,
                seconds = 0.0 if same_agent else teaching.imitate(lineage, generation, worlds)
                # then learns by PPO, playing with itself and with its teacher,
                # and is scored on the kinds it met and on those it did not.
                results.show(experiment.run(teaching.play(lineage, generation, worlds, seconds)))
        results.finish()
    return lineage.folder.path


def main(argv: Sequence[str] | None = None) -> None:
    _train(
        given_flags(Settings, argv, "python -m experiment.iterated"),
        command_line("experiment.iterated", argv),
    )


if __name__ == "__main__":
    run_command(main)
