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

from analysis.core.errors import InputError
from experiment.core.recorder import Plan, Record, Recorder
from experiment.core.seeds import derive_seed
from experiment.core.stopping import stop_deferred
from experiment.core.terminal import Terminal
from experiment.core.wandb_run import check_wandb
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.trainer import Trainer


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
        experiment = Experiment([Recorder(plan) for plan in plans], closing)
        try:
            yield experiment
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt)
            for recorder in experiment.recorders:
                if recorder.status != "finished":
                    with suppress(OSError):  # the first error says more
                        recorder.write_summary("interrupted" if stopped else "failed")
            again = ["python", "-m", first.module, "--resume", "--out", str(first.folder.path)]
            advice = "To continue: " + shlex.join(again + ["--allow-import"] * first.run.allow_import)
            if stopped:
                experiment.terminal.say(f"Stopped. {advice}")
            elif isinstance(error, OSError):
                error.add_note(f"What was finished is stored. {advice}")
            raise


class Experiment:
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

    def remaining_stages(self) -> range:
        return range(self._first.position.stage, len(self._plan.updates) + 1)

    def run(self, stage: Stage, show: Callable[[list[Record]], None]) -> None:
        """Train, score and store the next stage, and `show` each run's record."""
        if self._first.unfinished_state:
            stage.trainer.load_state([recorder.unfinished_state for recorder in self.recorders])
        else:
            for recorder in self.recorders:
                recorder.position.seconds = stage.seconds / len(self.recorders)
        with stop_deferred() as stop_requests:
            self._train(stage, stop_requests)
            show([self._store(*each) for each in zip(self.recorders, stage.parts, strict=True)])

    def _train(self, stage: Stage, stop_requests: list[int]) -> None:
        plan, position, (start, end) = self._plan, self._first.position, stage.span
        updates, every = plan.updates[position.stage - 1], plan.run.evaluate_every
        last_checkpoint = time.monotonic()
        while position.updates < updates:
            progress = Progress(start + (end - start) * position.updates / updates, position.stage == 1)
            rows = self._update(stage.trainer, progress)
            last = position.updates == updates
            scoring = every and position.updates % every == 0 and not last
            for recorder, part, row in zip(self.recorders, stage.parts, rows, strict=True):
                if scoring:
                    row |= _as_scalars(part.evaluate(False))
                if scoring or row["charts/update"] % plan.run.log_every == 0:
                    recorder.logger.scalars(row, recorder.position.step, position.stage)
            earned = rows[0].get("charts/episodic_return", math.nan)
            described = f"{plan.unit} {position.stage}/{len(plan.updates)}"
            self.terminal.advance(described + f", return {earned:.2f}" * math.isfinite(earned))
            stopping = bool(stop_requests)
            if (stopping or time.monotonic() - last_checkpoint >= plan.run.checkpoint_seconds) and not last:
                for copy, recorder in enumerate(self.recorders):
                    recorder.save_unfinished(self._sound(stage.trainer.state(copy)))
                last_checkpoint = time.monotonic()
                if stopping:
                    raise KeyboardInterrupt

    def _store(self, recorder: Recorder, part: Part) -> Record:
        recorder.save_stage(self._sound(part.state()))
        scores = part.evaluate(True)
        recorder.logger.scalars(_as_scalars(scores), recorder.position.step, recorder.position.stage, True)
        return recorder.finish_stage(part.facts, scores)

    def _sound(self, state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """A finite loss can have a gradient that is not, and such weights must not replace good ones."""
        if any(tensor.isnan().any() for tensor in state.values()):
            raise self._diverged()
        return state

    def _diverged(self) -> InputError:
        kept = " What was finished is stored, and --warm-start takes its weights." * bool(self._first.records)
        return InputError(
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
        seeds = [derive_seed(recorder.plan.run.seed, "update", stage, updates) for recorder in self.recorders]
        rollout, diagnostics = train_once(trainer, progress, seeds)
        if not all(
            math.isfinite(each[name]) for each in diagnostics for name in each if name.endswith("_loss")
        ):
            raise self._diverged()
        seconds, rows = (time.perf_counter() - started) / len(seeds), []
        for recorder, stats, losses in zip(
            self.recorders, trainer.statistics(rollout), diagnostics, strict=True
        ):
            position = recorder.position
            position.step += stats.steps
            position.updates += 1
            position.episodes += stats.episodes
            position.seconds += seconds
            charts = {
                **stats.charts,
                "update": sum(self._plan.updates[: stage - 1]) + position.updates,
                "duration": sum(record["seconds"] for record in recorder.records) + position.seconds,
                "SPS": stats.steps / seconds,
                "learning_rate": losses.pop("learning_rate"),
            }
            rows.append(
                {f"charts/{k}": v for k, v in charts.items()}
                | {f"losses/{k}": v for k, v in losses.items()}
                | stats.others
            )
        return rows


def train_once(
    trainer: Trainer, progress: Progress, seeds: Sequence[int]
) -> tuple[Any, list[dict[str, float]]]:
    """Collect and update. Each run's draws come from its seed, so no generator need be stored."""
    rng = BatchRNG(seeds, trainer.device)
    rollout = trainer.collect(rng)
    return rollout, trainer.update(rollout, progress, rng)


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
