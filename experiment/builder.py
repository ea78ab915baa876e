"""The experiment builder: the one loop that collects, updates, evaluates, logs and checkpoints."""

import math
import platform
import shlex
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import Any

import torch
from gymnasium.vector import VectorEnv
from torch import nn

from experiment.checkpoints import load_checkpoint, save_checkpoint
from experiment.dashboards import TensorBoard, Wandb, check_wandb
from experiment.errors import UserError
from experiment.logger import Dashboard, Logger
from experiment.run_folder import RunFolder
from experiment.seeds import derive_seed
from experiment.settings import RunSettings, Values, WandbSettings
from experiment.terminal import Terminal
from learners.rollout import Rollout, collect
from learners.schedules import Progress
from learners.trainer import Trainer

Record = dict[str, Any]

_PACKAGES = ("glossogeny", "torch", "numpy", "pettingzoo", "supersuit", "gymnasium")
_UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Plan:
    """A run: stages in a row, such as the generations of a lineage."""

    module: str  # the command that runs it
    unit: str  # what a stage is called
    updates: Sequence[int]  # per stage
    settings: Values
    command: str
    facts: Record  # more for config.json
    summary: Record  # more for summary.json


@dataclass
class Stage:
    envs: VectorEnv
    trainer: Trainer
    networks: nn.Module  # what its checkpoint holds
    evaluate: Callable[[bool], Record]  # scores; told whether training has ended
    facts: Record  # more for its record
    seconds: float = 0.0  # of training done before it reaches the builder


@dataclass
class _Position:
    """How far the current stage has come."""

    stage: int
    step: int  # world steps since the run began
    updates: int = 0
    episodes: int = 0
    seconds: float = 0.0


def stage_name(unit: str, number: int) -> str:
    return f"{unit}-{number:03d}"


def finished_records(folder: RunFolder, unit: str) -> list[Record]:
    """A stage is finished once summary.json lists it."""
    if not (folder.path / "summary.json").exists() and not folder.checkpoint(stage_name(unit, 2)).exists():
        return []  # stopped before its first summary
    return folder.read_json("summary.json", f"{unit}s")[f"{unit}s"]


@contextmanager
def open_experiment(
    folder: RunFolder, plan: Plan, run: RunSettings, wandb: WandbSettings
) -> Iterator["Experiment"]:
    """Start or resume a run, and record how it ends."""
    check_wandb(wandb)
    with folder.claimed(run.resume), ExitStack() as closing:
        experiment = Experiment(folder, plan, run, wandb, closing)
        try:
            yield experiment
        except BaseException as error:
            experiment.write_summary("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
            if isinstance(error, KeyboardInterrupt):
                again = shlex.join(["python", "-m", plan.module, "--resume", "--out", str(folder.path)])
                experiment.terminal.say(
                    f"Stopped. To continue: {again}{' --allow-import' * run.allow_import}"
                )
            raise


class Experiment:
    def __init__(
        self, folder: RunFolder, plan: Plan, run: RunSettings, wandb: WandbSettings, closing: ExitStack
    ) -> None:
        self.folder, self.plan, self._run = folder, plan, run
        self.records = finished_records(folder, plan.unit) if folder.holds_run else []
        self._position = _Position(len(self.records) + 1, self.records[-1]["step"] if self.records else 0)
        self._unfinished_state = self._load_unfinished()
        run_id = self._write_config()
        folder.make_subfolders()
        self.write_summary("running")

        board = TensorBoard(
            folder.path / "tensorboard", plan.unit, self.step, len(self.records), plan.settings
        )
        dashboards: list[Dashboard] = [closing.enter_context(board)]
        if wandb.wandb != "disabled":
            dashboards.append(
                closing.enter_context(Wandb(folder.path, plan.unit, run_id, wandb, plan.settings))
            )
        self.logger = Logger(folder.path, plan.unit, self.step, dashboards)
        done = sum(plan.updates[: len(self.records)]) + self._position.updates
        self.terminal = closing.enter_context(Terminal(done, sum(plan.updates)))

    @property
    def step(self) -> int:
        return self._position.step

    def remaining_stages(self) -> range:
        return range(len(self.records) + 1, len(self.plan.updates) + 1)

    def run(self, stage: Stage) -> Record:
        """Train, score and store the next stage. Returns its record, as summary.json lists it."""
        position, unit = self._position, self.plan.unit
        if self._unfinished_state:
            stage.trainer.load_state(self._unfinished_state)
        else:
            position.seconds = stage.seconds
        self._train(stage, self.plan.updates[position.stage - 1])

        save_checkpoint(self.folder.checkpoint(stage_name(unit, position.stage)), stage.networks.state_dict())
        scores = stage.evaluate(True)
        self.logger.scalars(_as_scalars(scores), position.step, position.stage, final=True)
        self.logger.flush()
        effort = {"step": position.step, "episodes": position.episodes, "seconds": position.seconds}
        self.records.append({unit: position.stage, **stage.facts, **effort, **scores})
        self.write_summary("running")
        self.folder.checkpoint(_UNFINISHED).unlink(missing_ok=True)
        self._position, self._unfinished_state = _Position(position.stage + 1, position.step), {}
        return self.records[-1]

    def write_summary(self, status: str) -> None:
        summary = {"status": status, **self.plan.summary, f"{self.plan.unit}s": self.records}
        self.folder.write_json("summary.json", summary)

    def _train(self, stage: Stage, updates: int) -> None:
        position, run = self._position, self._run
        last_checkpoint = time.monotonic()
        while position.updates < updates:
            metrics = self._update(stage, Progress(position.updates / updates, position.stage == 1))
            last = position.updates == updates
            if run.evaluate_every and position.updates % run.evaluate_every == 0 and not last:
                metrics |= _as_scalars(stage.evaluate(False))
            self.logger.scalars(metrics, position.step, position.stage)
            self.terminal.advance(
                f"{self.plan.unit} {position.stage}/{len(self.plan.updates)}, "
                f"return {metrics['charts/episodic_return']:.1f}"
            )
            if time.monotonic() - last_checkpoint >= run.checkpoint_seconds and not last:
                self.logger.flush()
                save_checkpoint(self.folder.checkpoint(_UNFINISHED), stage.trainer.state(), asdict(position))
                last_checkpoint = time.monotonic()

    def _update(self, stage: Stage, progress: Progress) -> dict[str, Any]:
        position, trainer = self._position, stage.trainer
        started = time.perf_counter()
        rollout, diagnostics = train_once(
            stage.envs,
            trainer,
            progress,
            derive_seed(self._run.seed, "update", position.stage, position.updates),
        )
        if not math.isfinite(diagnostics["policy_loss"] + diagnostics["value_loss"]):
            raise UserError(
                f"The loss is no longer finite in {self.plan.unit} {position.stage}. Check the rewards, or "
                "start a new run with a lower --learning-rate. What was finished is stored."
            )
        seconds = time.perf_counter() - started
        agents = trainer.learner.task.agents
        lengths = rollout.lengths.view(-1, agents).amax(1)
        steps = int(lengths.sum())
        position.step += steps
        position.updates += 1
        position.episodes += len(lengths)
        position.seconds += seconds
        charts = {
            **_outcomes(rollout, agents),
            "episodic_length": steps / len(lengths),
            "SPS": steps / seconds,
        }
        charts["learning_rate"] = diagnostics.pop("learning_rate")
        return {f"charts/{k}": v for k, v in charts.items()} | {
            f"losses/{k}": v for k, v in diagnostics.items()
        }

    def _load_unfinished(self) -> dict[str, torch.Tensor]:
        path = self.folder.checkpoint(_UNFINISHED)
        if not path.exists():
            return {}
        try:
            state, facts = load_checkpoint(path)
        except UserError:
            raise UserError(f"{path} is damaged. Remove it, and the {self.plan.unit} starts again.") from None
        if facts["stage"] != self._position.stage:
            return {}  # left by a kill just after its stage finished
        self._position = _Position(**{name: facts[name] for name in asdict(self._position)})
        return state

    def _write_config(self) -> str:
        """Returns the run's id."""
        plan = self.plan
        versions = {
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _PACKAGES},
        }
        start = {"command": plan.command, "versions": versions}
        if self.folder.holds_run:
            config = self.folder.read_json("config.json", "id", "resumed")
            config["resumed"].append({**start, "step": self.step})
        else:
            config = {"module": plan.module, "id": uuid.uuid4().hex[:12], **start, "resumed": []}
        self.folder.write_json("config.json", {**config, "settings": plan.settings, **plan.facts})
        return config["id"]


def train_once(
    envs: VectorEnv, trainer: Trainer, progress: Progress, seed: int
) -> tuple[Rollout, dict[str, float]]:
    """Collect and update. All its randomness comes from `seed`, which is what makes a resume exact."""
    generator = torch.Generator(trainer.team.device).manual_seed(seed)
    rollout = collect(envs, trainer.team, seed, generator)
    return rollout, trainer.update(rollout, progress, generator)


def _outcomes(rollout: Rollout, agents: int) -> dict[str, float]:
    last_rewards = rollout.last_rewards.view(-1, agents).mean(0)
    outcomes = {"episodic_return": rollout.returns.mean().item(), "last_reward": last_rewards.mean().item()}
    if agents > 1:
        outcomes |= {f"last_reward_agent_{seat}": reward for seat, reward in enumerate(last_rewards.tolist())}
    successes = [bool(info["success"]) for info in rollout.last_infos if "success" in info]
    if successes:
        outcomes["success"] = sum(successes) / len(successes)
    return outcomes


def _as_scalars(scores: Record) -> dict[str, float | None]:
    """Grouped by measure, so that a dashboard shows success/seen beside success/held_out."""
    scalars: dict[str, float | None] = {}
    for name, score in scores.items():
        if isinstance(score, dict):
            scalars |= {
                f"{measure}/{name}": value for measure, value in score.items() if measure != "episodes"
            }
        else:
            scalars[f"measures/{name}"] = score
    return scalars
