"""Time topsim beside a Python loop over pairs, and measure `analysis.score` on 100,000 rows.

Run `python benchmarks/topsim.py` on Linux or macOS. It exits with status 1 if a target is missed.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import combinations
from operator import ne
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.stats import spearmanr

import analysis

TARGET_SPEEDUP = 10
TARGET_MEGABYTES = 1000

Table = list[list[int]]


def noisy_language(meaning_numbers: np.ndarray, attributes: int, noise: float) -> tuple[Table, Table]:
    """Meanings with 10 values an attribute, each spelt twice over with a share of symbols made random."""
    generator = np.random.default_rng(0)
    meanings = np.column_stack(np.unravel_index(meaning_numbers, (10,) * attributes))
    messages = np.tile(meanings, 2)
    garbled = generator.random(messages.shape) < noise
    messages[garbled] = generator.integers(10, size=garbled.sum())
    return meanings.tolist(), messages.tolist()


def topsim_by_loop(meanings: Table, messages: Table) -> float:
    """The definition, pair by pair, with the same compiled edit distance."""
    meaning_distances, message_distances = [], []
    for (meaning, message), (other_meaning, other) in combinations(zip(meanings, messages, strict=True), 2):
        meaning_distances.append(sum(map(ne, meaning, other_meaning)))
        message_distances.append(2 * Levenshtein.distance(message, other) / (len(message) + len(other)))
    return float(spearmanr(meaning_distances, message_distances).statistic)


def best_of_three(topsim: Callable[[Table, Table], float], *language: Table) -> tuple[float, float]:
    """The score, and the least processor time in seconds that it took."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        score = topsim(*language)
        seconds.append(time.process_time() - start)
    return score, min(seconds)


def compare_speed(name: str, meanings: Table, messages: Table) -> bool:
    """Print both timings, and return whether the scores agree and the target is met."""
    score, seconds = best_of_three(analysis.topsim, meanings, messages)
    loop_score, loop_seconds = best_of_three(topsim_by_loop, meanings, messages)
    print(
        f"2,000 meanings, {name}: {score:.6f} in {seconds:.3f} s; loop {loop_score:.6f} in "
        f"{loop_seconds:.2f} s; {loop_seconds / seconds:.1f}x (target {TARGET_SPEEDUP}x)"
    )
    return math.isclose(score, loop_score, abs_tol=1e-9) and loop_seconds / seconds >= TARGET_SPEEDUP


def measure_memory(meanings: Table, messages: Table) -> bool:
    """Print the command's peak memory on this language, and return whether the target is met."""
    lines = [",".join([*(f"attribute{number}" for number in range(len(meanings[0]))), "message"])]
    for meaning, message in zip(meanings, messages, strict=True):
        lines.append(",".join([*map(str, meaning), "".join(map(str, message))]))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "language.csv")
        path.write_text("\n".join(lines))
        command = [sys.executable, "-m", "analysis.score", str(path), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            # The output is smaller than a pipe's buffer, so it can be read after the wait.
            _, _, usage = os.wait4(process.pid, 0)
            rows = json.loads(process.communicate()[0])["rows"]
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(
        f"{rows['read']:,} rows, {rows['distinct']:,} distinct ({rows['method']}): {megabytes:.0f} MB "
        f"(target {TARGET_MEGABYTES}), {usage.ru_utime + usage.ru_stime:.1f} s"
    )
    return megabytes < TARGET_MEGABYTES


def main() -> int:
    """Run every case and return the exit status."""
    rows = np.arange(100_000)
    meanings, messages = noisy_language(rows[:10_000:5], attributes=4, noise=0.2)
    shortened = [message[: 4 + row % 5] for row, message in enumerate(messages)]
    # Memory comes first: a child's peak starts from this process's, which the loop drives up.
    met = [
        measure_memory(*noisy_language(rows % 100, attributes=2, noise=0)),
        measure_memory(*noisy_language(rows, attributes=5, noise=0.2)),
        compare_speed("equal lengths", meanings, messages),
        compare_speed("unequal lengths", meanings, shortened),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
