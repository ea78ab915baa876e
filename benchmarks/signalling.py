"""The signalling and population figures of docs/results.md: `python -m benchmarks.signalling [NAME...]`.

Runs go to OUT/NAME/SEED, and finished ones are reused. `million` and `crowd` measure time and memory.
"""

import contextlib
import io
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tyro

import analysis
from benchmarks.runs import FIRST_SEED
from benchmarks.scaling import watch
from experiment.iterated import train
from experiment.iterated.settings import OUR_REFERENTS

ONE = {"scenario": "signalling", "generations": 1}
PIXELS = ONE | {"referents": "generated-shapes", "candidates": 8, "never_seen": 500}
SEEDS, SLOW_SEEDS = 8, 3

# Name: the settings of experiment.iterated.
CONDITIONS = {
    **{
        f"{feedback}-{task}": ONE | {"attributes": [5, 5], "feedback": feedback, "task": task}
        for feedback in ("reward", "target", "gumbel")
        for task in ("reconstruct", "discriminate")
    },
    "shapes": ONE | {"referents": "shape-images", "candidates": 8, "never_seen": 120},
    "pixels": PIXELS | {"feedback": "target", "first_updates": 4500},
    "vectors": ONE | {"referents": "vectors.npy"},
    "taught": {"scenario": "signalling", "train_kinds": 25, "taught_kinds": 8},
    "sixteen": {"scenario": "signalling", "population": 16},
    "ring": {"population": 4, "graph": "ring"},
}


@dataclass(frozen=True)
class Options:
    names: tyro.conf.Positional[tuple[str, ...]] = (*CONDITIONS, "million", "crowd")
    """Conditions to run."""
    out: Path = Path("runs/benchmarks")
    """Where the runs go."""


def make_referents(path: Path) -> Path:
    """600 images of shapes; or 500 random vectors, whose 32 features each have a scale and an offset."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix:
        random = np.random.default_rng(FIRST_SEED)
        scales, offsets = 10.0 ** random.uniform(-4, 4, 32), random.uniform(-1e6, 1e6, 32)
        np.save(path, random.normal(size=(500, 32)) * scales + offsets)
    elif not path.exists():
        subprocess.run([sys.executable, "-m", "scenarios.signalling.shapes", path], check=True)
    return path


def figures(settings: dict, folder: Path) -> dict[str, float]:
    if not (folder / "summary.json").exists() or analysis.Run(folder).status != "finished":
        with contextlib.redirect_stdout(io.StringIO()):
            train(**settings, seed=int(folder.name), out=folder, resume=folder.exists(), report=False)
    run = analysis.Run(folder)
    last = run.scores[run.scores["generation"] == len(run.generations)].set_index("condition")
    last = pd.concat([last["success"], last["baseline"].add_suffix("_baseline")]).drop(
        ["scrambled", "scrambled_baseline"]
    )
    seen = run.scores.query("condition == 'seen'")["success"]
    of_pairs = run.generations[["pair_success", "stranger_success", "synchrony"]].iloc[-1].dropna()
    course = {"seen_first": seen.iloc[0], "seen_worst_later": seen.iloc[1:].min()} if len(seen) > 1 else {}
    return {**last, **course, **of_pairs, "chance": run.chance, "seconds": run.generations["seconds"].sum()}


def cost(label: str, flags: str) -> float:
    """Prints and returns the seconds of training for each episode."""
    with tempfile.TemporaryDirectory() as scratch:
        command = f"-m experiment.iterated --scenario signalling --seed {FIRST_SEED} {flags}".split()
        seconds, memory = watch(*command, "--out", f"{scratch}/run")
        run = analysis.Run(f"{scratch}/run")
        each = run.generations["seconds"].sum() / run.generations["episodes"].sum()
        success = run.scores.query("condition == 'seen'")["success"].iloc[-1]
    print(
        f"{label}: {each * 1e6:.1f} microseconds an episode, seen success {success:.2f}, "
        f"{seconds:.0f} s with the report, {max(memory) / 1e6:.0f} MB",
        flush=True,
    )
    return each


def million() -> None:
    few, many = (cost(f"{10**n:,} meanings", "--generations 3 --attributes" + " 10" * n) for n in (3, 6))
    print(f"{many / few:.1f}x the time an episode")


def crowd() -> None:
    few, many = (
        cost(f"{n} agents", f"--generations 2 --first-updates 300 --population {n}") for n in (8, 64)
    )
    print(f"{many / few:.1f}x the time an episode")


def main(options: Options) -> None:
    for name in options.names:
        if measure := {"million": million, "crowd": crowd}.get(name):
            measure()
            continue
        settings = dict(CONDITIONS[name])
        if settings.get("referents") not in (None, *OUR_REFERENTS):
            settings["referents"] = make_referents(options.out / settings["referents"])
        is_slow = "population" in settings or name == "pixels"
        seeds = range(FIRST_SEED, FIRST_SEED + (SLOW_SEEDS if is_slow else SEEDS))
        table = pd.DataFrame({seed: figures(settings, options.out / name / str(seed)) for seed in seeds}).T
        table = pd.concat([table, table.agg(["median", "min"])]).astype(float)
        print(f"\n{name}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main(tyro.cli(Options))
