"""What surrounds every training loop: seeds, schedules, logs, checkpoints, stopping and resuming.

An experiment is a batch of runs that differ only in their seeds, and train as one. Most are a batch of one.
"""

import math
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from analysis.core.command import command_name
from analysis.core.errors import InputError
from analysis.core.stored import WAITING
from experiment.core.logger import as_scalars
from experiment.core.recorder import Plan, Record, Recorder
from experiment.core.seeds import derive_seed
from experiment.core.stopping import stop_deferred
from experiment.core.terminal import Terminal
from experiment.core.wandb_run import check_wandb
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.trainer import Resumable, RolloutStats


@contextmanager
def open_experiment(plans: Sequence[Plan]) -> Iterator["Experiment"]:
    """Start or resume the runs, and record how they end. They must have finished equally many stages."""
    first = plans[0]
    check_wandb(first.wandb)
    with ExitStack() as closing:
        for plan in plans:
            closing.enter_context(plan.folder.claimed(plan.run.resume))
        experiment = Experiment([Recorder(plan) for plan in plans], closing)
        try:
            yield experiment
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt)
            for recorder in experiment.recorders:
                if recorder.status not in ("finished", WAITING):
                    with suppress(OSError):  # the first error says more
                        recorder.write_summary("interrupted" if stopped else "failed")
            if stopped:
                experiment.terminal.say(f"Stopped. {experiment.advice}")
            elif isinstance(error, OSError):
                error.add_note(f"What was finished is stored. {experiment.advice}")
            elif isinstance(error, RuntimeError) and "without overflow" in str(error):
                raise InputError(
                    "A setting is too large for 32-bit numbers. Start again with a lower rate or clip."
                ) from error
            raise


class Experiment:
    """A batch of runs in training. A *stage* is a generation of a lineage, or a round of a single agent."""

    def __init__(self, recorders: list[Recorder], closing: ExitStack) -> None:
        self.recorders, self._first, self._plan = recorders, recorders[0], recorders[0].plan
        assert len({len(recorder.records) for recorder in recorders}) == 1
        in_step = len({recorder.position.updates for recorder in recorders}) == 1
        for recorder in recorders:
            if not in_step:  # stopped between one run's checkpoint and the next one's
                recorder.restart_stage()
            recorder.begin(closing)
        done = sum(self._plan.updates[: len(self._first.records)]) + self._first.position.updates
        self.terminal = closing.enter_context(Terminal(done, sum(self._plan.updates)))

    @property
    def advice(self) -> str:
        """The command that resumes it."""
        plan = self._plan
        has_code = plan.run.allow_import or bool(plan.facts.get("parts"))
        again = [*command_name(plan.module).split(), "--resume", "--out", str(plan.folder.path)]
        return "To continue: " + shlex.join(again + ["--allow-import"] * has_code)

    def remaining_stages(self) -> range:
        return range(self._first.position.stage, len(self._plan.updates) + 1)

    @contextmanager
    def stage(self, trainer: Resumable, seconds: float = 0.0) -> Iterator["Stage"]:
        """The next stage, of which `seconds` are spent already. A request to stop waits for a checkpoint."""
        if self._first.unfinished_state:
            trainer.load_state([recorder.unfinished_state for recorder in self.recorders])
        else:
            for recorder in self.recorders:
                recorder.position.seconds = seconds / len(self.recorders)
        with stop_deferred() as stop_requests:
            yield Stage(self.recorders, self.terminal, trainer, stop_requests)


class Stage:
    """The updates of one stage, with their logs and checkpoints. Lists have an entry for each run."""

    def __init__(
        self, recorders: list[Recorder], terminal: Terminal, trainer: Resumable, stop_requests: list[int]
    ) -> None:
        self._recorders, self._terminal, self._trainer = recorders, terminal, trainer
        self._plan, self._position = recorders[0].plan, recorders[0].position
        self._updates, self._stop_requests = self._plan.updates[self._position.stage - 1], stop_requests

    def updates(self, span: tuple[float, float] = (0.0, 1.0)) -> Iterator[tuple[Progress, BatchRNG]]:
        """The updates that remain, over this `span` of the schedules. Each must end in a call of `log`.

        An update's draws come from the run's seed and its own number, so no generator need be stored.
        """
        position, (start, end), last_checkpoint = self._position, span, time.monotonic()
        while position.updates < self._updates:
            numbers, self._started = (position.stage, position.updates), time.perf_counter()
            seeds = [derive_seed(recorder.plan.run.seed, "update", *numbers) for recorder in self._recorders]
            progress = Progress(start + (end - start) * position.updates / self._updates, position.stage == 1)
            yield progress, BatchRNG(seeds, self._trainer.device)
            stopping = bool(self._stop_requests)
            is_due = stopping or time.monotonic() - last_checkpoint >= self._plan.run.checkpoint_seconds
            if is_due and position.updates < self._updates:
                for run, recorder in enumerate(self._recorders):
                    recorder.save_unfinished(self._trainer.state(run))
                last_checkpoint = time.monotonic()
                if stopping:
                    raise KeyboardInterrupt

    def log(
        self,
        statistics: list[RolloutStats],
        losses: list[dict[str, float]],
        score: Callable[[int], Record] | None = None,
    ) -> None:
        """Count an update and log it. `score(run)` is called as often as --evaluate-every asks."""
        plan, position = self._plan, self._position
        faulty = {name: None for each in losses for name in each if not math.isfinite(each[name])}
        if names := [name for name in faulty if name.endswith("_loss")]:
            raise self._recorders[0].diverged(f" ({', '.join(names)})")
        seconds = (time.perf_counter() - self._started) / len(self._recorders)
        rows = [_advance(*each, seconds) for each in zip(self._recorders, statistics, losses, strict=True)]
        every = plan.run.evaluate_every
        is_due = every and position.updates % every == 0 and position.updates < self._updates
        for run, (recorder, row) in enumerate(zip(self._recorders, rows, strict=True)):
            scores = as_scalars(score(run)) if score and is_due else {}
            if scores or row["charts/update"] % plan.run.log_every == 0:
                recorder.logger.scalars(row | scores, recorder.position.step, position.stage)
        earned = rows[0].get("charts/episodic_return", math.nan)
        described = f"{plan.unit} {position.stage}/{len(plan.updates)}"
        self._terminal.advance(described + f", return {earned:.2f}" * math.isfinite(earned))


def _advance(
    recorder: Recorder, stats: RolloutStats, losses: dict[str, float], seconds: float
) -> dict[str, Any]:
    """Move a run on by one update. Returns its row of metrics."""
    position = recorder.position
    position.step += stats.steps
    position.updates += 1
    position.episodes += stats.episodes
    position.seconds += seconds
    charts = {
        **stats.charts,
        "update": sum(recorder.plan.updates[: position.stage - 1]) + position.updates,
        "duration": sum(record["seconds"] for record in recorder.records) + position.seconds,
        "SPS": stats.steps / seconds,
        "learning_rate": losses.pop("learning_rate"),
    }
    named = {f"charts/{k}": v for k, v in charts.items()} | {f"losses/{k}": v for k, v in losses.items()}
    recorder.logged.update(named)
    return named | stats.others
