"""One cell of a study, and running many in local processes."""

import contextlib
import io
import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from experiment.errors import UserError
from experiment.iterated import train
from experiment.run_folder import RunFolder
from experiment.settings import Values

ATTEMPTS = 3  # at a cell whose process dies


@dataclass(frozen=True)
class Cell:
    condition: str
    seed: int
    settings: Values
    folder: Path

    @property
    def finished(self) -> bool:
        if self.settings.get("report") and not (self.folder / "report.html").exists():
            return False
        try:
            return RunFolder(self.folder).read_json("summary.json", "status")["status"] == "finished"
        except UserError:
            return False


# A cell, and why it failed, if it did.
Outcome = tuple[Cell, str | None]


def run_cell(cell: Cell) -> str | None:
    """Start or resume the cell. Returns why it failed, if it did."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            train(**cell.settings, seed=cell.seed, out=cell.folder, resume=RunFolder(cell.folder).holds_run)
    except Exception as error:  # one cell must not stop the others
        return str(error) if isinstance(error, UserError) else repr(error)
    return None


def run_locally(cells: Sequence[Cell], processes: int) -> Generator[Outcome, None, None]:
    """Yields outcomes as they come.

    The standard library's pools give up all their work when one process dies, so this keeps its own.
    """
    waiting, deaths = deque(cells), Counter[Path]()
    workers: dict[Any, Any] = {}  # by the pipe to each
    busy: dict[Any, Cell] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                pipe = next((pipe for pipe in workers if pipe not in busy), None) or _start(workers)
                busy[pipe] = waiting.popleft()
                with contextlib.suppress(OSError):  # a dead worker shows when its answer is read
                    pipe.send(busy[pipe])
            ready: Any = wait(busy)[0]
            cell = busy.pop(ready)
            try:
                yield cell, ready.recv()
            except (EOFError, OSError):
                workers.pop(ready).join()
                deaths[cell.folder] += 1
                if deaths[cell.folder] < ATTEMPTS:
                    waiting.appendleft(cell)
                else:
                    yield cell, f"Its process died {ATTEMPTS} times. It may need more memory."
    finally:
        for worker in workers.values():
            worker.kill()  # a run survives that at any moment
            worker.join()


def _start(workers: dict[Any, Any]) -> Any:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    workers[ours] = context.Process(target=_serve, args=(theirs,))
    workers[ours].start()
    theirs.close()
    return ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the study ends its workers
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(run_cell(pipe.recv()))


def _end_with_parent() -> None:
    """An orphan would keep its cell locked against the study's resume."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
