"""Training on CUDA beside one CPU thread: `python -m benchmarks.devices [NAME...]`.

Each side first trains briefly, so that loading its kernels is left out.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from experiment import grid, llm
from experiment.core.machine import wants_gpu
from experiment.iterated import train_batch
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve

ONE = {"generations": 1, "evaluation_episodes": 2, "measure_episodes": 2, "report": False}
THOUSAND = {"scenario": "signalling", "attributes": (10, 10, 10), "learner": "gru"}
# Name: the seeds in its batch, its updates, and its settings.
LINEAGES: dict[str, tuple[int, int, dict[str, Any]]] = {
    "walking": (1, 20, {}),
    "walking-16-seeds": (16, 6, {}),
    "walking-8192-worlds": (1, 4, {"worlds": 8192}),
    "walking-recurrent-128": (1, 6, {"learner": "recurrent", "width": 128}),
    "walking-recurrent-256": (1, 4, {"learner": "recurrent", "width": 256}),
    "signalling": (1, 200, {"scenario": "signalling"}),
    "signalling-gru-128": (1, 60, THOUSAND | {"width": 128}),
    "signalling-gru-256": (1, 40, THOUSAND | {"width": 256}),
    "signalling-gru-1024": (1, 6, THOUSAND | {"width": 1024}),
    "outside-256": (1, 4, {"scenario": "tests.toy_talk:Lewis", "width": 256}),
}
SCORED = {"evaluation_episodes": 2, "validation_episodes": 0, "evaluate_every": 999, "report": False}
AGENTS: dict[str, tuple[Any, int, dict[str, Any]]] = {
    "grid": (grid, 8192, {"env": "MiniGrid-DoorKey-5x5-v0"}),
    "llm-tiny": (llm, 1024, {"model": "tiny", "env": "BabyAI-GoToLocalS5N2-v0", "probes": "none"}),
}


def lineage_rate(name: str, device: str, folder: Path) -> float:
    """World steps per second of training."""
    seeds, updates, settings = LINEAGES[name]
    for count in 1, updates:
        own = settings | ONE | {"first_updates": count, "device": device}
        runs = train_batch([own | {"seed": n, "out": folder / f"{count}-{n}"} for n in range(seeds)], "")
    records = [json.loads((run / "summary.json").read_text())["generations"][0] for run in runs]
    return sum(each["step"] for each in records) / sum(each["seconds"] for each in records)


def agent_rate(name: str, device: str, folder: Path) -> float:
    """Frames per second, from a run's start to its end."""
    pipeline, frames, settings = AGENTS[name]
    for count in 1, frames:
        started = time.perf_counter()
        run = pipeline.train(**settings, **SCORED, frames=count, device=device, out=folder / str(count))
    return json.loads((run / "summary.json").read_text())["frames"] / (time.perf_counter() - started)


def main(names: list[str]) -> None:
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a CUDA device.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for name in names:
        rate = lineage_rate if name in LINEAGES else agent_rate
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            cpu, cuda = (rate(name, device, Path(folder, device)) for device in ("cpu", "cuda"))
        about = ""
        if name in LINEAGES:
            weights = Lineage(resolve(LINEAGES[name][2])).weights
            choice = "CUDA" if wants_gpu("auto", weights) else "the CPU"
            about = f". It has {weights:,} weights, and auto takes {choice}"
        print(
            f"{name}: {cpu:,.0f} a second on the CPU, {cuda:,.0f} on CUDA, {cuda / cpu:.2f}x{about}",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or [*LINEAGES, *AGENTS])
