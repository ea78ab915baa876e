"""Lineages that differ only in their seeds, and train as one. Most cohorts hold a single lineage."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from experiment.core.builder import Experiment, Stage, open_experiment
from experiment.core.recorder import Record
from experiment.iterated.agents import Agent
from experiment.iterated.lineage import Lineage
from experiment.iterated.planning import founder, plan
from experiment.iterated.results import Results
from experiment.iterated.settings import Settings
from experiment.iterated.teaching import Classroom, classroom


@contextmanager
def open_cohort(batch: Sequence[Settings], command: str) -> Iterator["Cohort"]:
    """Start or resume the runs. If the block ends well, they are finished and get their reports."""
    lineages = [Lineage(settings) for settings in batch]
    with open_experiment([plan(lineage, command) for lineage in lineages]) as experiment:
        cohort = Cohort(lineages, experiment)
        yield cohort
        for results in cohort.results:
            results.finish()


class Cohort:
    """Agents come in lists, with one for each lineage."""

    def __init__(self, lineages: Sequence[Lineage], experiment: Experiment) -> None:
        self.lineages, self._experiment = lineages, experiment
        self.same_agent = lineages[0].settings.lineage.same_agent
        self.results = [
            Results(lineage, recorder, experiment.terminal)
            for lineage, recorder in zip(lineages, experiment.recorders, strict=True)
        ]

    def remaining_generations(self) -> range:
        return self._experiment.remaining_stages()

    def founder(self) -> list[Agent]:
        return [founder(lineage) for lineage in self.lineages]

    def newborn(self, generation: int) -> list[Agent]:
        return [lineage.new_pupil(generation) for lineage in self.lineages]

    def stored(self, generation: int) -> list[Agent]:
        """That generation's pupil, from its checkpoint."""
        return [lineage.load(generation) for lineage in self.lineages]

    def classroom(
        self, generation: int, pupil: Sequence[Agent], teacher: Sequence[Agent] | None
    ) -> AbstractContextManager[Classroom]:
        generations = [
            lineage.generation(generation, pupil[index], teacher[index] if teacher else None)
            for index, lineage in enumerate(self.lineages)
        ]
        return classroom(self.lineages, generations)

    def train_and_score(self, stage: Stage) -> None:
        self._experiment.run(stage, self._show)

    def _show(self, records: list[Record]) -> None:
        for results, record in zip(self.results, records, strict=True):
            results.show(record)
