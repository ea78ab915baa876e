"""Training the runs that a benchmark needs, one on each core."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from experiment.core.machine import available_cores

FIRST_SEED = 100  # defaults were tuned on the seeds below it


def train_missing(commands: dict[Path, str]) -> None:
    """`commands` are like "grid --memory rim", and a folder's name is its seed. Finished runs are reused."""

    def train(folder: Path) -> None:
        summary = folder / "summary.json"
        if not summary.exists() or json.loads(summary.read_text())["status"] != "finished":
            where = [
                "--seed",
                folder.name,
                "--out",
                str(folder),
                *["--resume", "--allow-import"] * folder.exists(),
            ]
            command = [sys.executable, "-m", *f"experiment.{commands[folder]}".split(), "--no-report", *where]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    with ThreadPoolExecutor(available_cores()) as pool:
        list(pool.map(train, commands))
