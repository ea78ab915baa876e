"""Running cells on a Ray cluster. A cell's folder travels there and back, so no disk is shared."""

import importlib.util
import logging
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from experiment.errors import UserError
from experiment.run_folder import write_atomically
from experiment.studies.cells import ATTEMPTS, Batch, Cell, Outcome, in_batches, run_batch

Files = dict[str, bytes]  # by path within a cell's folder


@contextmanager
def connected(address: str) -> Iterator[None]:
    if importlib.util.find_spec("ray") is None:
        raise UserError('--ray needs Ray. In the project\'s folder, run: pip install ".[ray]"')
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise UserError(
            f"No Ray cluster answers at {address}: {error}. Start one with `ray start`."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def run_on_cluster(cells: Sequence[Cell]) -> Generator[Outcome, None, None]:
    """Yields outcomes as they come. Ray runs a lost worker's batch again, from the state that was sent."""
    import ray

    task = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_run_elsewhere)
    batches = in_batches(cells, max(1, int(ray.cluster_resources().get("CPU", 1))))
    running = {task.remote(batch, [_pack(cell.folder) for cell in batch]): batch for batch in batches}
    while running:
        (ready,), _ = ray.wait(list(running))
        batch = running.pop(ready)
        try:
            results = ray.get(ready)
        except ray.exceptions.RayError as lost:
            results = [({}, f"Ray lost it: {str(lost).strip().splitlines()[-1]}")] * len(batch)
        for cell, (files, error) in zip(batch, results, strict=True):
            _unpack(files, cell.folder)
            yield cell, error


def _run_elsewhere(batch: Batch, sent: list[Files]) -> list[tuple[Files, str | None]]:
    with tempfile.TemporaryDirectory() as scratch:
        here = tuple(replace(cell, folder=Path(scratch, *cell.folder.parts[-2:])) for cell in batch)
        for cell, files in zip(here, sent, strict=True):
            _unpack(files, cell.folder)
        return [(_pack(cell.folder), error) for cell, error in zip(here, run_batch(here), strict=True)]


def _pack(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: Files, folder: Path) -> None:
    """A kill is harmless: a new folder appears whole, and in an old one summary.json changes last."""
    if not files:
        return
    target = folder if folder.exists() else folder.with_name(f"{folder.name}.partial")
    for name in sorted(files, key=lambda name: name == "summary.json"):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target / name, files[name])
    if target != folder:
        target.rename(folder)
