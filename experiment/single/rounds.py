"""A single agent's run: rounds of training, each of which ends in scores and a checkpoint."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from torch import Tensor

from experiment.builder import Experiment, Part, Stage
from experiment.checkpoints import load_checkpoint
from experiment.errors import UserError
from experiment.journal import Record, finished_records, stage_name
from experiment.run_folder import RunFolder
from learners.trainer import Trainer

UNIT = "round"
_ROUNDS = 10


@dataclass(frozen=True)
class Budget:
    frames: int  # in the run's whole life
    per_update: int
    round_updates: int  # 0: a tenth of all

    def updates(self, records: list[Record]) -> list[int]:
        """Per round, starting with the finished ones. A run has at least one, though it may be empty."""
        ends = [0, *(record["step"] // self.per_update for record in records)]
        total = math.ceil(self.frames / self.per_update)
        while ends[-1] < total or len(ends) == 1:
            ends.append(min(total, ends[-1] + (self.round_updates or math.ceil(total / _ROUNDS))))
        return [end - start for start, end in pairwise(ends)]


def summarise(records: list[Record]) -> Record:
    """The head of summary.json."""
    last = records[-1] if records else {}
    return {
        "frames": last.get("step", 0),
        "seconds": sum(record["seconds"] for record in records),
        "eval": last.get("eval"),
    }


def train_rounds(
    experiment: Experiment, trainer: Trainer, evaluate: Callable[[], Record], facts: Record
) -> Iterator[Record]:
    """Run the rounds that remain, and yield the record of each."""
    (journal,) = experiment.journals
    updates = journal.plan.updates
    if journal.records:
        trainer.load_state([stored_state(journal.folder)])
    part, total = Part(lambda: trainer.state(0), lambda final: evaluate(), facts), max(1, sum(updates))
    for number in experiment.remaining_stages():
        span = sum(updates[: number - 1]) / total, sum(updates[:number]) / total
        yield experiment.run(Stage(trainer, [part], span=span))[0]


def stored_record(folder: RunFolder, number: int | None = None) -> Record:
    """That of a finished round; of the last one if None."""
    records: list[Any] = finished_records(folder, UNIT)
    if not records:
        raise UserError(f"{folder.path} has no finished round yet. Continue it with --resume.")
    if number is not None and not 1 <= number <= len(records):
        raise UserError(f"The run has no round {number}. Choose from 1 to {len(records)}.")
    return records[(number or 0) - 1]


def stored_state(folder: RunFolder, number: int | None = None) -> dict[str, Tensor]:
    """The weights and optimiser moments with which a round ended."""
    return load_checkpoint(folder.checkpoint(stage_name(UNIT, stored_record(folder, number)[UNIT])))[0]
