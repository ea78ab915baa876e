"""Today's code beside a clone of an older release: `python -m benchmarks.release CLONE [NAME...]`.

`lewis` is the manual's outside game, and `default` is the default run from its start to its report. The two
sides take turns, on one thread. Times are CPU time, and ratios are of the medians over `--rounds`.
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.runs import FIRST_SEED

TODAY = Path(__file__).parents[1]
# A run times its own training by `perf_counter`, which would count waiting for a busy processor.
_ON_CPU_CLOCK = (
    "import runpy, time; time.perf_counter = time.process_time; "
    "runpy.run_module('experiment.iterated', run_name='__main__', alter_sys=True)"
)
COMMANDS = {
    "lewis": ["-c", _ON_CPU_CLOCK, "--scenario", "lewis:Lewis", "--generations", "3", "--never-seen", "2"],
    "default": ["-m", "experiment.iterated", "--generations", "9"],
}


def timed_run(code: Path, name: str, seed: int) -> tuple[float, list[dict[str, Any]]]:
    """The CPU seconds of the command `name` with the packages in `code`, and its generations' records."""
    (game,) = re.findall(r"# lewis\.py\n(.*?)```", (TODAY / "docs/extending.md").read_text(), re.DOTALL)
    variables = os.environ | {"PYTHONPATH": str(code), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *COMMANDS[name], "--seed", str(seed), "--out", "run"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lewis.py").write_text(game)
        before = _children_seconds()
        subprocess.run(command, cwd=folder, env=variables, check=True, stdout=subprocess.DEVNULL)
        seconds = _children_seconds() - before
        return seconds, json.loads(Path(folder, "run/summary.json").read_text())["generations"]


def compare(release: Path, name: str, rounds: int) -> None:
    sides = {"release": release, "today": TODAY}
    times, rates = ({side: list[float]() for side in sides} for _ in range(2))
    for seed in range(FIRST_SEED, FIRST_SEED + rounds):
        for side, code in sides.items():
            seconds, records = timed_run(code, name, seed)
            episodes, training = (sum(each[key] for each in records) for key in ("episodes", "seconds"))
            times[side].append(seconds)
            rates[side].append(episodes / training)
            rate = f", trained at {episodes / training:,.0f} a second" if name == "lewis" else ""
            print(f"{name}, seed {seed}, {side}: {seconds:.1f} s for {episodes:,} episodes{rate}")
            for score in "seen", "held_out", "scrambled":
                print(f"  {score:9}", *(_success(each.get(score)) for each in records), flush=True)
    rate = f"{_ratio(rates):.2f}x the episodes/s in training, and " if name == "lewis" else ""
    print(f"{name}: {rate}{_ratio(times):.2f} of the time from start to report")


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _success(score: dict[str, Any] | None) -> str:
    return f"{score['success']:.3f}" if score else "    -"


def _ratio(by_side: dict[str, list[float]]) -> float:
    return statistics.median(by_side["today"]) / statistics.median(by_side["release"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="The folder of the older release.")
    parser.add_argument("names", nargs="*", help=f"Any of: {', '.join(COMMANDS)}. By default, all.")
    parser.add_argument("--rounds", type=int, default=1, help="Runs of each side, with a new seed each.")
    given = parser.parse_args()
    if not (given.clone / "experiment/iterated").is_dir():  # or the installed code would stand in for it
        parser.error(f"{given.clone} is no clone of Glossogeny.")
    if unknown := set(given.names) - set(COMMANDS):
        parser.error(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(COMMANDS)}.")
    for chosen in given.names or COMMANDS:
        compare(given.clone.resolve(), chosen, given.rounds)
