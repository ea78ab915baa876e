"""Time and peak memory when a job grows tenfold: `python -m benchmarks.scaling [NAME...]`."""

import contextlib
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import psutil

# Short lineages of the default game.
STUDY = "[conditions.short]\ngenerations = 2\nfirst_updates = 10\nlater_updates = 10\n"
# Ten times the default lineage's.
TENFOLD = {"worlds": "--worlds 2560", "kinds": "--attributes 10 6", "generations": "--generations 90"}
# A smoke run of one generation, where training hides no other cost.
SMOKE = {
    "vocabulary": ("--vocabulary", 100),
    "steps": ("--steps", 75),
    "episodes": ("--vocabulary 200 --evaluation-episodes", 10_000),
}


def watch(*arguments: str) -> tuple[float, list[int]]:
    """Run Python. Returns the seconds taken, and samples of the bytes held by it and its children."""
    started, samples = time.perf_counter(), []
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                samples.append(sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - started, samples


@cache
def cost(job: int | str) -> tuple[float, int]:
    """Of a study with so many lineages, or of one lineage with these flags."""
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(job, int):
            Path(scratch, "study.toml").write_text(f"seeds = {list(range(job))}\n{STUDY}")
            command = ["experiment.study", f"{scratch}/study.toml"]
        else:
            command = ["experiment.iterated", "--seed", "100", *job.split()]
        seconds, samples = watch("-m", *command, "--out", f"{scratch}/out")
    return seconds, max(samples)


def jobs(name: str) -> list[int | str]:
    if name in SMOKE:
        flag, size = SMOKE[name]
        return [f"--preset smoke --generations 1 {flag} {times * size}" for times in (1, 10)]
    return [16, 160] if name == "lineages" else ["", TENFOLD[name]]


if __name__ == "__main__":
    for name in sys.argv[1:] or [*TENFOLD, *SMOKE, "lineages"]:
        few, many = map(cost, jobs(name))
        print(
            f"{name}: {many[0]:.0f} against {few[0]:.0f} s, {many[0] / few[0]:.1f}x. "
            f"Peak memory {many[1] / 1e6:.0f} against {few[1] / 1e6:.0f} MB, {many[1] / few[1]:.2f}x",
            flush=True,
        )
