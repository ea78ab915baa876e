"""Time and peak memory of a study of 16 lineages and of 160: `python -m benchmarks.scaling`."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

# Short lineages of the default game.
STUDY = "[conditions.short]\ngenerations = 2\nfirst_updates = 10\nlater_updates = 10\n"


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


def cost(lineages: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "study.toml")
        file.write_text(f"seeds = {list(range(lineages))}\n{STUDY}")
        seconds, samples = watch("-m", "experiment.study", str(file), "--out", f"{scratch}/study")
    print(f"{lineages} lineages: {seconds:.0f} s, peak memory {max(samples) / 1e6:.0f} MB", flush=True)
    return seconds, max(samples)


if __name__ == "__main__":
    few, many = cost(16), cost(160)
    print(f"time {many[0] / few[0]:.1f}x, memory {many[1] / few[1]:.1f}x")
