"""The cells of a study, in batches, and running them in local processes."""

import contextlib
import io
import linecache
import math
import multiprocessing
import re
import sys
import traceback
from collections import Counter, defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from analysis.core import checksums
from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES, WAITING
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values
from experiment.iterated.inputs import Inputs, using_inputs
from experiment.study.own_code import Parcel
from experiment.study.pipelines import train
from scenarios.core.errors import WorldError, from_users_code
from scenarios.core.workers import deaf_to_ctrl_c, follow_parent

_ATTEMPTS = 3  # at a batch whose process dies


@dataclass(frozen=True)
class Cell:
    condition: str
    seed: int
    settings: Values
    folder: Path
    largest_batch: int = 1  # of cells of its condition
    pipeline: str = LINEAGES
    cpus: int = 1
    wants_gpu: bool = False  # any one, if there is one
    inputs: Inputs | None = field(default=None, compare=False)
    requests: int = 0  # the most that it makes to a language model
    code: Parcel | None = field(default=None, compare=False)
    set_up: int = 0  # the number of its set-up of --robustness, or 0 for the study's own cells

    @property
    def name(self) -> str:
        return f"{f'Set-up {self.set_up}, ' if self.set_up else ''}{self.condition}, seed {self.seed}"

    @property
    def finished(self) -> bool:
        if self.settings.get("report") and not (self.folder / "report.html").exists():
            return False
        try:  # A resume mends any faults, or says why it cannot.
            return not checksums.faults(self.folder) and self._status() == "finished"
        except InputError:
            return False

    @property
    def is_waiting(self) -> bool:
        """Whether it has stopped for a person's answers."""
        return self._status() == WAITING

    def _status(self) -> str | None:
        try:
            return str(RunFolder(self.folder).read_json("summary.json", "status")["status"])
        except InputError:
            return None

    @property
    def has_begun(self) -> bool:
        return RunFolder(self.folder).holds_run or bool(checksums.read_list(self.folder))

    @property
    def generations_done(self) -> int:
        try:
            return len(RunFolder(self.folder).read_json("summary.json", "generations")["generations"])
        except InputError:
            return 0


Batch = tuple[Cell, ...]
# A cell, and why it failed, if it did.
Outcome = tuple[Cell, str | None]


def in_batches(cells: Sequence[Cell], processes: int) -> list[Batch]:
    """Cells of one condition that have come equally far, in batches that keep all `processes` busy.

    Early seeds come first, so that a study stopped early still has pairs to compare.
    """
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.set_up, cell.condition, cell.generations_done].append(cell)
    counts = {key: math.ceil(len(group) / group[0].largest_batch) for key, group in groups.items()}
    while sum(counts.values()) % processes and sum(counts.values()) < len(cells):
        largest = max(math.ceil(len(groups[key]) / count) for key, count in counts.items())
        counts = {
            key: count + (math.ceil(len(groups[key]) / count) == largest) for key, count in counts.items()
        }
    batches = [
        tuple(group[index] for index in indices)
        for key, group in groups.items()
        for indices in np.array_split(np.arange(len(group)), counts[key])
    ]
    place = {cell.folder: index for index, cell in enumerate(cells)}
    return sorted(batches, key=lambda batch: place[batch[0].folder])


def run_batch(batch: Batch) -> list[str | None]:
    """Start or resume the cells. Returns why each failed, if it did."""
    code = batch[0].code
    allowed = {"allow_changed_code": True} if code and code.allow_changes else {}
    flags = [
        cell.settings | allowed | {"seed": cell.seed, "out": cell.folder, "resume": cell.has_begun}
        for cell in batch
    ]
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            using_inputs(batch[0].inputs),
            code.opened() if code else contextlib.nullcontext(),
        ):
            train(batch[0].pipeline, flags)
    except Exception as error:  # one cell must not stop the others
        if len(batch) > 1:  # they go on alone, which shows the one at fault
            return [None if cell.finished else run_batch((cell,))[0] for cell in batch]
        is_refusal = isinstance(error, InputError | WorldError) or (
            isinstance(error, OSError) and not from_users_code(error)
        )
        return [str(error) if is_refusal else f"{error!r}\n{traceback.format_exc().rstrip()}"]
    return [None] * len(batch)


def after_death(batch: Batch, deaths: Counter[Path]) -> tuple[list[Outcome], list[Batch]]:
    """The outcomes that are settled once a batch's process has died, and the batches to run again."""
    deaths.update(cell.folder for cell in batch)
    lost = f"Its process died {_ATTEMPTS} times. It may need more memory."
    again = [cell for cell in batch if not cell.finished and deaths[cell.folder] < _ATTEMPTS]
    outcomes = [(cell, None if cell.finished else lost) for cell in batch if cell not in again]
    # In smaller batches, in case memory ran out.
    return outcomes, in_batches([replace(cell, largest_batch=math.ceil(len(batch) / 4)) for cell in again], 1)


def on_free_gpu(batch: Batch, others: Iterable[Batch], gpus: int) -> Batch:
    """The `batch` on the GPU that the `others` use least, if it wants one and there is a choice."""
    if not batch[0].wants_gpu or gpus < 2:
        return batch
    used = Counter(each[0].settings.get("device") for each in others)
    device = min((f"cuda:{index}" for index in range(gpus)), key=used.__getitem__)
    return tuple(replace(cell, settings=cell.settings | {"device": device}) for cell in batch)


def run_locally(cells: Sequence[Cell], processes: int, gpus: int = 0) -> Generator[list[Outcome], None, None]:
    """Yields each batch's outcomes as they come.

    The standard library's pools give up all their work when one process dies, so this keeps its own.
    """
    waiting, deaths = deque(in_batches(cells, processes)), Counter[Path]()
    workers: dict[Any, Any] = {}  # by the pipe to each
    busy: dict[Any, Batch] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                pipe = next((pipe for pipe in workers if pipe not in busy), None) or _start(workers)
                busy[pipe] = on_free_gpu(waiting.popleft(), busy.values(), gpus)
                with contextlib.suppress(OSError):  # a dead worker shows when its answer is read
                    pipe.send(busy[pipe])
            ready: Any = wait(busy)[0]
            batch = busy.pop(ready)
            try:
                yield list(zip(batch, ready.recv(), strict=True))
            except (EOFError, OSError):
                workers.pop(ready).join()
                outcomes, again = after_death(batch, deaths)
                yield outcomes
                waiting.extendleft(again)
    finally:
        for worker in workers.values():
            worker.kill()  # a run survives that at any moment
            worker.join()


def _start(workers: dict[Any, Any]) -> Any:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    workers[ours] = context.Process(target=_serve, args=(theirs,))
    with deaf_to_ctrl_c(), _without_unguarded_script():
        workers[ours].start()
    theirs.close()
    return ours


@contextlib.contextmanager
def _without_unguarded_script() -> Iterator[None]:
    """A new process first runs the user's script, which without a main guard would start the study again."""
    script = sys.modules["__main__"]
    text = "".join(linecache.getlines(getattr(script, "__file__", "")))
    if not re.search(r"^if .*__name__", text, re.MULTILINE):
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


def _serve(pipe: Connection) -> None:
    follow_parent()
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(run_batch(pipe.recv()))
