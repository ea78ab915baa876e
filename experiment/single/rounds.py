"""A single agent's run: rounds of training, each of which ends in scores and a checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from torch import Tensor

from analysis.core.errors import InputError
from experiment.core.checkpoints import load_checkpoint
from experiment.core.recorder import Record, finished_records, intact_records, stage_name
from experiment.core.run_folder import RunFolder

UNIT = "round"
_ROUNDS, _MOST_ROUNDS = 10, 100_000


@dataclass(frozen=True)
class Budget:
    frames: int  # of learning from reward, in the run's whole life
    per_update: int
    round_updates: int  # 0: a tenth of all
    opening: Sequence[int] = ()  # the updates of each round before that learning starts

    def updates(self, records: list[Record]) -> list[int]:
        """Per round, starting with the finished ones. A run has at least one, though it may be empty."""
        ends = [0, *accumulate(self.opening)]
        wanted = math.ceil(self.frames / self.per_update)
        if self.round_updates and wanted > self.round_updates * _MOST_ROUNDS:
            raise InputError(f"That makes over {_MOST_ROUNDS:,} rounds. Raise --evaluate-every.")
        total = ends[-1] + wanted
        ends += [record["step"] // self.per_update for record in records[len(self.opening) :]]
        while ends[-1] < total or len(ends) == 1:
            ends.append(min(total, ends[-1] + (self.round_updates or math.ceil(wanted / _ROUNDS))))
        return [end - start for start, end in pairwise(ends)]


def summarise(records: list[Record]) -> Record:
    """The head of summary.json."""
    last = records[-1] if records else {}
    return {
        "frames": last.get("step", 0),
        "seconds": sum(record["seconds"] for record in records),
        "eval": last.get("eval"),
        "best_round": _best_round(records),
    }


def _best_round(records: list[Record]) -> int | None:
    """By the return on validation episodes; the latest of equals."""
    ranked = [(record["validation"]["return"], record[UNIT]) for record in records if record["validation"]]
    return max(ranked)[1] if ranked else None


def stored_record(folder: RunFolder, number: int | None = None, best: bool = False) -> Record:
    """That of a finished round: the last, unless given its `number` or asked for the `best`."""
    records = finished_records(folder, UNIT) if number else intact_records(folder, UNIT, telling=True)
    if not records:
        raise InputError(f"{folder.path} has no finished round yet. Continue it with --resume.")
    if best and number is not None:
        raise InputError("--best and --round contradict each other. Give one.")
    if best and (number := _best_round(records)) is None:
        raise InputError("The run has no best round, since it had no --validation-episodes. Use --round.")
    if number is not None and not 1 <= number <= len(records):
        raise InputError(f"The run has no round {number}. Choose from 1 to {len(records)}.")
    return records[(number or 0) - 1]


def stored_state(folder: RunFolder, number: int | None = None) -> dict[str, Tensor]:
    """The weights and optimiser moments with which a round ended."""
    return load_checkpoint(folder.checkpoint(stage_name(UNIT, stored_record(folder, number)[UNIT])))[0]
