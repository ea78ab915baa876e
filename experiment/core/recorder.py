"""One run's progress, and what its folder holds of it: config, summary, logs and checkpoints."""

import platform
import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from typing import Any

from torch import Tensor

from analysis.core.errors import InputError
from analysis.core.stored import FORMAT
from experiment.core.board import TensorBoard
from experiment.core.checkpoints import DamagedCheckpoint, is_damaged, load_checkpoint, save_checkpoint
from experiment.core.log_files import LogFiles
from experiment.core.logger import Dashboard, Logger, as_scalars
from experiment.core.run_folder import RunFolder, to_json
from experiment.core.settings import RunSettings, Values, WandbSettings
from experiment.core.terminal import tell
from experiment.core.wandb_run import Wandb, new_run_id

Record = dict[str, Any]

_PACKAGES = ("glossogeny", "torch", "numpy", "pettingzoo", "supersuit", "gymnasium")
_UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Plan:
    """A run: stages in a row, such as the generations of a lineage."""

    module: str  # the command that runs it
    unit: str  # what a stage is called
    updates: Sequence[int]  # per stage
    folder: RunFolder
    run: RunSettings
    wandb: WandbSettings
    settings: Values  # all of them, for config.json
    command: str
    facts: Record  # more for config.json
    summarise: Callable[[list[Record]], Record]  # more for summary.json, from the finished stages' records
    finished: int  # stages that were intact when the plan was made


@dataclass
class Position:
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
    if not (folder.path / "summary.json").exists() and not any(folder.path.glob("checkpoints/*.safetensors")):
        return []  # not begun, or stopped before its first summary
    return folder.read_json("summary.json", f"{unit}s")[f"{unit}s"]


def intact_records(folder: RunFolder, unit: str, telling: bool = False) -> list[Record]:
    """Those of the finished stages, without any at the end whose checkpoints are damaged."""
    records = finished_records(folder, unit)
    while len(records) > 1 and is_damaged(path := folder.checkpoint(stage_name(unit, len(records)))):
        records.pop()
        if telling:
            tell(f"{path} is damaged. Falling back to {unit} {len(records)}.")
    return records


class Recorder:
    """Making one only reads. `begin` starts to write."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.folder = plan, plan.folder
        self.records = intact_records(self.folder, plan.unit, telling=True)
        if len(self.records) != plan.finished:
            raise InputError(f"Another process has just added to {self.folder.path}. Run the command again.")
        self.logged: set[str] = set()  # the names of the figures that any update has given in this process
        self._texts: list[str] = []  # the records, as summary.json has them
        self.restart_stage()
        self._load_unfinished()

    def restart_stage(self) -> None:
        self.position = Position(len(self.records) + 1, self.records[-1]["step"] if self.records else 0)
        self.unfinished_state: dict[str, Tensor] = {}

    def begin(self, closing: ExitStack) -> None:
        plan, path, step = self.plan, self.folder.path, self.position.step
        run_id = self._write_config()
        self.folder.make_subfolders()
        self.folder.clear_damage()
        self.write_summary("running")
        begun = len(self.records) + bool(self.position.updates)  # stages whose rows in the logs still hold
        board = TensorBoard(
            path / "tensorboard", plan.unit, step + bool(begun), self.position.stage, plan.settings
        )
        dashboards: list[Dashboard] = [closing.enter_context(board)]
        if plan.wandb.wandb != "disabled":
            dashboards.append(
                closing.enter_context(Wandb(path, plan.unit, run_id, plan.wandb, plan.settings))
            )
        self.logger = Logger(LogFiles(self.folder, plan.unit, step, begun), plan.unit, dashboards)

    def save_unfinished(self, state: Mapping[str, Tensor]) -> None:
        self.logger.files.seal()
        save_checkpoint(self.folder.checkpoint(_UNFINISHED), self._sound(state), asdict(self.position))

    def save_stage(self, state: Mapping[str, Tensor]) -> None:
        save_checkpoint(
            self.folder.checkpoint(stage_name(self.plan.unit, self.position.stage)), self._sound(state)
        )

    def finish_stage(self, facts: Record, scores: Record) -> Record:
        """Returns the stage's record, as summary.json lists it."""
        position = self.position
        self.logger.scalars(as_scalars(scores), position.step, position.stage, final=True)
        self.logger.files.seal()
        effort = {"step": position.step, "episodes": position.episodes, "seconds": position.seconds}
        self.records.append({self.plan.unit: position.stage, **facts, **effort, **scores})
        self.write_summary("running")
        self.folder.checkpoint(_UNFINISHED).unlink(missing_ok=True)
        self.restart_stage()
        return self.records[-1]

    def amend_stage(self, scores: Record, measures: Record) -> None:
        """Give the last finished stage other `scores`. Its `measures` share their row in the logs."""
        record = self.records[-1]
        self.logger.amend(as_scalars(scores | measures), record["step"], len(self.records))
        record |= scores
        self.write_summary("running")

    def write_summary(self, status: str) -> None:
        self.status = status
        # Indented JSON is slow to make, so a long run makes each record's only while it is the last.
        self._texts[-1:] = [
            textwrap.indent(to_json(record, 2), "    ") for record in self.records[len(self._texts[:-1]) :]
        ]
        summary = {"format": FORMAT, "status": status, **self.plan.summarise(self.records)}
        opening, _, closing = to_json(summary | {f"{self.plan.unit}s": []}, 2).rpartition("[]")
        records = "[\n" + ",\n".join(self._texts) + "\n  ]" if self._texts else "[]"
        self.folder.write("summary.json", f"{opening}{records}{closing}\n".encode())

    def diverged(self, which: str = "") -> InputError:
        kept = " What was finished is stored, and --warm-start takes its weights." * bool(self.records)
        return InputError(
            f"The loss{which} is no longer finite in {self.plan.unit} {self.position.stage}. Check the "
            f"rewards, or start a new run with a lower --learning-rate.{kept}"
        )

    def _sound(self, state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """A finite loss can have a gradient that is not, and such weights must not replace good ones."""
        if any(tensor.isnan().any() for tensor in state.values()):
            raise self.diverged()
        return state

    def _load_unfinished(self) -> None:
        path = self.folder.checkpoint(_UNFINISHED)
        if not path.exists():
            return
        try:
            state, facts = load_checkpoint(path)
        except DamagedCheckpoint:
            tell(f"{path} is damaged, so its {self.plan.unit} starts again.")
            return
        if facts["stage"] == self.position.stage:  # or it was left by a kill just after its stage finished
            self.position = Position(**{name: facts[name] for name in asdict(self.position)})
            self.unfinished_state = state

    def _write_config(self) -> str:
        """Returns the run's id."""
        plan = self.plan
        start = {"command": plan.command, "versions": _versions()}
        if self.folder.holds_run:
            config = self.folder.read_json("config.json", "id", "resumed")
            config["resumed"].append({**start, "step": self.position.step})
        else:
            config = {"module": plan.module, "id": new_run_id(), **start, "resumed": []}
        self.folder.write_json("config.json", {**config, "settings": plan.settings, **plan.facts})
        return config["id"]


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}}
