"""Kill each command at random moments, and resume it: `python -m benchmarks.kills [NAME...]`.

A run is killed again and again until it ends, and new runs follow until there have been enough kills. A
lineage must end with the scores and logs of an unbroken one, and any run with no gap or repeat in its logs.
"""

import contextlib
import csv
import json
import logging
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from analysis.core import checksums
from benchmarks.runs import FIRST_SEED

SHORT = "--checkpoint-seconds 0.5 --evaluation-episodes 10"
STUDY = (
    "seeds = [0, 1, 2]\n[settings]\ngenerations = 3\nworlds = 32\n[conditions.a]\n[conditions.b]\nwidth = 8"
)
LINEAGE = (
    "--checkpoint-seconds 0.3 --generations 3 --first-updates 40 --later-updates 20 --evaluation-episodes 100"
)
# Name: the kills wanted, and the command.
COMMANDS = {
    "walking": (70, f"iterated {LINEAGE} --steps 10 --worlds 64"),
    "signalling": (65, f"iterated {LINEAGE} --scenario signalling --learner gru"),
    "population": (
        65,
        f"iterated {LINEAGE} --scenario signalling --population 4 --graph ring --turnover 0.5",
    ),
    "grid": (10, f"grid {SHORT} --frames 20000 --workers 1"),
    "llm": (10, f"llm {SHORT} --model tiny --frames 1500 --cloning-frames 1000 --worlds 8"),
    "text_gym": (10, f"text_gym {SHORT} --frames 12000 --validation-episodes 4"),
    "social": (10, f"social {SHORT} --frames 30000 --worlds 64"),
    "study": (10, "study --processes 1"),
}
_TIMINGS = ("seconds", "charts/SPS", "charts/duration")


def rows(run: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def stages(run: Path) -> list[dict[str, Any]]:
    summary = json.loads((run / "summary.json").read_text())
    return summary.get("generations") or summary["rounds"]


def untimed(run: Path) -> list[dict[str, Any]]:
    return [{k: v for k, v in each.items() if k not in _TIMINGS} for each in stages(run) + rows(run)]


def log_faults(run: Path) -> list[str]:
    """What is wrong with a finished run's logs."""
    logged, records = rows(run), stages(run)
    updates = [row for row in logged if "charts/update" in row]
    with (run / "metrics.csv").open(newline="") as file:
        table = [{name: float(cell) for name, cell in row.items() if cell} for row in csv.DictReader(file)]
    every = json.loads((run / "config.json").read_text())["settings"]["log_every"]
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    score = "return/seen" if "generation" in records[0] else "return/eval"
    update_steps, stage_steps = ([each["step"] for each in part] for part in (updates, records))
    checks = {
        "updates": [row["charts/update"] for row in updates]
        == [every * n for n in range(1, len(updates) + 1)],
        "the last update": update_steps[-1] == stage_steps[-1],
        "scores": [row["step"] for row in logged if score in row] == stage_steps,
        "metrics.csv": table == logged,
        "TensorBoard's updates": [event.step for event in board.Scalars("charts/update")] == update_steps,
        "TensorBoard's scores": [event.step for event in board.Scalars(score)] == stage_steps,
    }
    return [name for name, holds in checks.items() if not holds]


def faults(out: Path, unbroken: Path) -> list[str]:
    found = [] if (out / "report.html").exists() else ["no report"]
    found += checksums.faults(out).values()
    for whole in (log.parent for log in unbroken.rglob("metrics.jsonl")):
        run = out / whole.relative_to(unbroken)
        found += log_faults(run)
        if stages(run)[-1]["step"] != stages(whole)[-1]["step"]:
            found.append("another length")
        if "generation" in stages(whole)[0] and untimed(run) != untimed(whole):
            found.append("other scores")
    return found


def killed(command: list[str], seconds: float) -> bool:
    """Run it for so long. Tells whether it had to be killed."""
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        with contextlib.suppress(subprocess.TimeoutExpired):
            said = process.communicate(timeout=seconds)[0]
            if process.returncode:
                sys.exit(f"{command} failed:\n{said}")
            return False
        process.kill()
        process.communicate(timeout=30)  # fails if a process that it started lives on
        return True


def trial(name: str, scratch: Path) -> bool:
    (wanted, flags), chance = COMMANDS[name], random.Random(0)
    (scratch / "study.toml").write_text(STUDY)
    which = [str(scratch / "study.toml")] if name == "study" else ["--seed", str(FIRST_SEED)]
    command = [sys.executable, "-m", *f"experiment.{flags}".split(), *which, "--resume", "--out"]
    started = time.perf_counter()
    subprocess.run([*command, str(scratch / "unbroken")], check=True, capture_output=True)
    whole, kills, found = time.perf_counter() - started, [], []
    while sum(kills) < wanted:
        out, count = scratch / str(len(kills)), 0
        # Any moment of the run can come first, from the imports to the report.
        while killed([*command, str(out)], chance.uniform(0, whole * 0.8)):
            count += 1
        kills.append(count)
        found += faults(out, scratch / "unbroken")
    print(
        f"{name}: {sum(kills)} kills in {len(kills)} runs. Faults: {', '.join(found) or 'none'}", flush=True
    )
    return not found


if __name__ == "__main__":
    logging.getLogger("tensorboard").setLevel(logging.ERROR)  # it announces every resume
    passed = []
    for name in sys.argv[1:] or COMMANDS:
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(trial(name, Path(scratch)))
    sys.exit(not all(passed))
