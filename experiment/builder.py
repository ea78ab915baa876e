"""The experiment builder: the one loop that collects, updates, evaluates, logs and checkpoints.

An experiment is a batch of runs that differ only in their seeds, and train as one. Most are a batch of one.
"""

import math
import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from experiment.errors import UserError
from experiment.journal import Journal, Plan, Record
from experiment.seeds import derive_seed
from experiment.stopping import stop_deferred
from experiment.terminal import Terminal
from experiment.wandb_run import check_wandb
from learners.schedules import Progress
from learners.streams import Streams
from learners.trainer import Trainer


@dataclass
class Part:
    """One run's part in a stage."""

    state: Callable[[], Mapping[str, Tensor]]  # what its checkpoint holds
    evaluate: Callable[[bool], Record]  # scores; told whether the stage's training has ended
    facts: Record  # more for its record


@dataclass
class Stage:
    trainer: Trainer
    parts: Sequence[Part]  # per run
    seconds: float = 0.0  # of training done before it reaches the builder
    span: tuple[float, float] = (0.0, 1.0)  # the stretch of the schedules that it covers


@contextmanager
def open_experiment(plans: Sequence[Plan]) -> Iterator["Experiment"]:
    """Start or resume the runs, and record how they end. They must have finished equally many stages."""
    first = plans[0]
    check_wandb(first.wandb)
    with ExitStack() as closing:
        for plan in plans:
            closing.enter_context(plan.folder.claimed(plan.run.resume))
        experiment = Experiment([Journal(plan) for plan in plans], closing)
        try:
            yield experiment
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt)
            for journal in experiment.journals:
                if journal.status != "finished":
                    with suppress(OSError):  # the first error says more
                        journal.write_summary("interrupted" if stopped else "failed")
            again = ["python", "-m", first.module, "--resume", "--out", str(first.folder.path)]
            advice = "To continue: " + shlex.join(again + ["--allow-import"] * first.run.allow_import)
            if stopped:
                experiment.terminal.say(f"Stopped. {advice}")
            elif isinstance(error, OSError):
                error.add_note(f"What was finished is stored. {advice}")
            raise


class Experiment:
    def __init__(self, journals: list[Journal], closing: ExitStack) -> None:
        self.journals, self._first, self._plan = journals, journals[0], journals[0].plan
        assert len({len(journal.records) for journal in journals}) == 1
        in_step = len({journal.position.updates for journal in journals}) == 1
        for journal in journals:
            if not in_step:  # stopped between one run's checkpoint and the next one's
                journal.restart_stage()
            journal.begin(closing)
        done = sum(self._plan.updates[: len(self._first.records)]) + self._first.position.updates
        self.terminal = closing.enter_context(Terminal(done, sum(self._plan.updates)))

    def remaining_stages(self) -> range:
        return range(self._first.position.stage, len(self._plan.updates) + 1)

    def run(self, stage: Stage, show: Callable[[list[Record]], None]) -> None:
        """Train, score and store the next stage, and `show` each run's record."""
        if self._first.unfinished_state:
            stage.trainer.load_state([journal.unfinished_state for journal in self.journals])
        else:
            for journal in self.journals:
                journal.position.seconds = stage.seconds / len(self.journals)
        with stop_deferred() as stop_requests:
            self._train(stage, stop_requests)
            show([self._store(*each) for each in zip(self.journals, stage.parts, strict=True)])

    def _train(self, stage: Stage, stop_requests: list[int]) -> None:
        plan, position, (start, end) = self._plan, self._first.position, stage.span
        updates, every = plan.updates[position.stage - 1], plan.run.evaluate_every
        last_checkpoint = time.monotonic()
        while position.updates < updates:
            progress = Progress(start + (end - start) * position.updates / updates, position.stage == 1)
            rows = self._update(stage.trainer, progress)
            last = position.updates == updates
            scoring = every and position.updates % every == 0 and not last
            for journal, part, row in zip(self.journals, stage.parts, rows, strict=True):
                if scoring:
                    row |= _as_scalars(part.evaluate(False))
                if scoring or row["charts/update"] % plan.run.log_every == 0:
                    journal.logger.scalars(row, journal.position.step, position.stage)
            earned = rows[0].get("charts/episodic_return", math.nan)
            described = f"{plan.unit} {position.stage}/{len(plan.updates)}"
            self.terminal.advance(described + f", return {earned:.2f}" * math.isfinite(earned))
            stopping = bool(stop_requests)
            if (stopping or time.monotonic() - last_checkpoint >= plan.run.checkpoint_seconds) and not last:
                for copy, journal in enumerate(self.journals):
                    journal.save_unfinished(self._sound(stage.trainer.state(copy)))
                last_checkpoint = time.monotonic()
                if stopping:
                    raise KeyboardInterrupt

    def _store(self, journal: Journal, part: Part) -> Record:
        journal.save_stage(self._sound(part.state()))
        scores = part.evaluate(True)
        journal.logger.scalars(_as_scalars(scores), journal.position.step, journal.position.stage, True)
        return journal.finish_stage(part.facts, scores)

    def _sound(self, state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """A finite loss can have a gradient that is not, and such weights must not replace good ones."""
        if any(tensor.isnan().any() for tensor in state.values()):
            raise self._diverged()
        return state

    def _diverged(self) -> UserError:
        kept = " What was finished is stored, and --warm-start takes its weights." * bool(self._first.records)
        return UserError(
            f"The loss is no longer finite in {self._plan.unit} {self._first.position.stage}. Check the "
            f"rewards, or start a new run with a lower --learning-rate.{kept}"
        )

    def _update(self, trainer: Trainer, progress: Progress) -> list[dict[str, Any]]:
        """Returns a row of metrics for each run."""
        stage, updates, started = (
            self._first.position.stage,
            self._first.position.updates,
            time.perf_counter(),
        )
        seeds = [derive_seed(journal.plan.run.seed, "update", stage, updates) for journal in self.journals]
        rollout, diagnostics = train_once(trainer, progress, seeds)
        if not all(
            math.isfinite(each[name]) for each in diagnostics for name in each if name.endswith("_loss")
        ):
            raise self._diverged()
        seconds, rows = (time.perf_counter() - started) / len(seeds), []
        for journal, tally, losses in zip(self.journals, trainer.tally(rollout), diagnostics, strict=True):
            position = journal.position
            position.step += tally.steps
            position.updates += 1
            position.episodes += tally.episodes
            position.seconds += seconds
            charts = {
                **tally.charts,
                "update": sum(self._plan.updates[: stage - 1]) + position.updates,
                "duration": sum(record["seconds"] for record in journal.records) + position.seconds,
                "SPS": tally.steps / seconds,
                "learning_rate": losses.pop("learning_rate"),
            }
            rows.append(
                {f"charts/{k}": v for k, v in charts.items()}
                | {f"losses/{k}": v for k, v in losses.items()}
                | tally.others
            )
        return rows


def train_once(
    trainer: Trainer, progress: Progress, seeds: Sequence[int]
) -> tuple[Any, list[dict[str, float]]]:
    """Collect and update. Each run's draws come from its seed, so no generator need be stored."""
    streams = Streams(seeds, trainer.device)
    rollout = trainer.collect(streams)
    return rollout, trainer.update(rollout, progress, streams)


def _as_scalars(scores: Record) -> dict[str, float | None]:
    """Grouped by measure, so that a dashboard shows success/seen beside success/held_out."""
    scalars: dict[str, float | None] = {}
    for name, score in scores.items():
        if name == "tests":
            scalars |= _as_scalars(score)
        elif isinstance(score, dict):
            scalars |= {
                f"{measure}/{name}": value for measure, value in score.items() if measure != "episodes"
            }
        else:
            scalars[f"measures/{name}"] = score
    return scalars
