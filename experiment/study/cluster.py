"""Running cells on a Ray cluster. A cell's folder travels there and back, so no disk is shared."""

import logging
import signal
import tempfile
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.core import checksums
from analysis.core.errors import InputError
from analysis.core.stored import write_atomically
from experiment.core.terminal import say
from experiment.study.cells import Batch, Cell, Outcome, after_death, in_batches, run_batch
from scenarios.core.errors import OUR_PACKAGES
from scenarios.core.extras import need_extra

Files = dict[str, bytes]  # by path within a cell's folder
_SECONDS_BETWEEN_CHECKS = 60


@contextmanager
def connected(address: str) -> Iterator[None]:
    need_extra("ray", "ray")
    import ray

    say(f"Connecting to Ray at {address}")
    on_sigterm = signal.getsignal(signal.SIGTERM)
    # Workers search our current folder first, where a user's analysis.py would hide our package.
    # So Ray is started from our own folder, and the user's comes second.
    job = ray.job_config.JobConfig(_py_driver_sys_path=[str(Path.cwd())])
    is_hidden = any(Path(name).exists() or Path(f"{name}.py").exists() for name in OUR_PACKAGES)
    try:
        with chdir(Path(__file__).parents[2] if is_hidden else "."):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, job_config=job)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {error}. Start one with `ray start`."
        ) from None
    if signal.getsignal(signal.SIGTERM) != on_sigterm:
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would exit without a word
    try:
        yield
    finally:
        ray.shutdown()


def run_on_cluster(cells: Sequence[Cell]) -> Generator[list[Outcome], None, None]:
    """Yields each batch's outcomes. A lost worker's batch runs again, from the state that was sent."""
    import ray

    # Ray's own retries would go on for ever with a batch that is too large for a node's memory.
    # A worker that was used again would stay on the GPU of its first task.
    task = ray.remote(max_retries=0, max_calls=1)(_run_elsewhere)

    def submit(batches: Sequence[Batch]) -> dict[Any, Batch]:
        offered = ray.cluster_resources()
        return {
            task.options(**resources(batch[0], offered)).remote(
                batch, [_pack(cell.folder) for cell in batch]
            ): batch
            for batch in batches
        }

    def cores() -> int:
        return int(ray.cluster_resources().get("CPU", 0))

    at_once = cores() // max((cell.cpus for cell in cells), default=1)
    running, deaths = submit(in_batches(cells, max(1, at_once))), Counter[Path]()
    _say_if_stuck(running.values())
    while running:
        ready, _ = ray.wait(list(running), timeout=_SECONDS_BETWEEN_CHECKS)
        if not ready:
            _say_if_stuck(running.values())
            continue
        batch = running.pop(ready[0])
        try:
            results = ray.get(ready[0])
        except ray.exceptions.RayTaskError as failure:
            results = [({}, f"It failed on Ray: {str(failure).strip().splitlines()[-1]}")] * len(batch)
        except ray.exceptions.RayError:
            outcomes, again = after_death(batch, deaths)
            yield outcomes
            running |= submit(again)
            continue
        for cell, (files, _) in zip(batch, results, strict=True):
            _unpack(files, cell.folder)
        yield [(cell, error) for cell, (_, error) in zip(batch, results, strict=True)]


def resources(cell: Cell, offered: Mapping[str, float]) -> dict[str, int]:
    """The CPUs and GPUs that a cell asks Ray for. With --device auto, no GPU if the cluster has none."""
    needs_gpu = str(cell.settings.get("device")).startswith("cuda")
    return {"num_cpus": cell.cpus, "num_gpus": int(needs_gpu or (cell.wants_gpu and "GPU" in offered))}


def _say_if_stuck(batches: Iterable[Batch]) -> None:
    """An autoscaler may still bring a node that fits, so this is no error."""
    import ray

    offered, nodes = ray.cluster_resources(), [node["Resources"] for node in ray.nodes() if node["Alive"]]
    for cpus, gpus in {tuple(resources(batch[0], offered).values()) for batch in batches}:
        if not any(node.get("CPU", 0) >= cpus and node.get("GPU", 0) >= gpus for node in nodes):
            say(f"No node has {cpus} CPUs and {gpus} GPUs for a cell. Add one, or stop with Ctrl-C.")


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
    """Write a cell's files. In case of a kill, a new folder appears whole, and a summary changes last."""
    if not files:
        return
    target = folder if folder.exists() else folder.with_name(f"{folder.name}.partial")
    (target / checksums.LIST).unlink(missing_ok=True)  # or, after a kill, it would accuse the new files
    for name in sorted(files, key=lambda name: (name == checksums.LIST, name == "summary.json")):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target / name, files[name])
    if target != folder:
        target.rename(folder)
