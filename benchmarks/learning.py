"""The learning figures of docs/results.md: `python -m benchmarks.learning [NAME...]`.

Runs go to OUT/NAME/SEED, and finished ones are reused. Defaults were tuned on seeds below 100.
"""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import tyro

import analysis
from benchmarks.runs import FIRST_SEED, train_missing

ONE = "--generations 1"
AIDED = "--feedback target --no-leave-one-out"
OLDER_RULES = f"{AIDED} --integration velocity-first --dead-zone 0.1 --speech-cost 0.02"

# Name: how many seeds, and the flags of experiment.iterated.
CONDITIONS = {
    "default": (10, ""),
    "aided": (10, AIDED),
    "aided-frozen": (
        5,
        f"{AIDED} --teacher-rate 0 --language-imitation 0 --moving-imitation 0 --self-play 0",
    ),
    "aided-mlp": (3, f"{AIDED} --learner mlp"),
    "gru-nine": (3, "--learner gru"),
    **{learner: (5, f"{ONE} --learner {learner}") for learner in ("gru", "lstm", "transformer")},
    "recurrent": (8, f"{ONE} --learner recurrent"),
    **{f"full-{n}": (3, f"{ONE} --scenario full_ref --agents {n}") for n in (3, 4)},
    **{f"full-{n}-older": (5, f"{ONE} --scenario full_ref --agents {n} {OLDER_RULES}") for n in (2, 3, 4)},
    "complex": (3, f"{ONE} --scenario complex_ref"),
    "continuous": (3, f"{ONE} --continuous-actions"),
    "lewis": (5, "--generations 3 --scenario tests.toy_talk:Lewis"),
    "lewis-no-bias": (5, f"{ONE} --scenario tests.toy_talk:Lewis --signalling-bias 0 --symbol-entropy 0.1"),
    "speaker-listener": (3, f"{ONE} --scenario scenarios.mpe:simple_speaker_listener"),
    "reference": (3, f"{ONE} --scenario scenarios.mpe:simple_reference"),
}
LATER_SEEDS = {"recurrent": 108, "transformer": 105}  # where the first seeds led to a change of the defaults


@dataclass(frozen=True)
class Options:
    names: tyro.conf.Positional[tuple[str, ...]] = tuple(CONDITIONS)
    """Conditions to run."""
    out: Path = Path("runs/benchmarks")
    """Where the runs go."""


def figures(folder: Path) -> dict[str, float]:
    lineage = analysis.load_run(folder)
    scores = lineage.scores.pivot(index="generation", columns="condition")
    success = scores["success"].reindex(columns=["seen", "held_out", "with_teacher", "scrambled"])
    return {
        "seen, worst": success["seen"].min(),
        "seen, last": success["seen"].iloc[-1],
        "held out, 2 on": success["held_out"].iloc[1:].mean(),
        "with teacher": success["with_teacher"].mean(),
        "scrambled": success["scrambled"].mean(),
        "scrambled, worst": success["scrambled"].max(),
        "decoded": scores["decoded"]["seen"].mean(),
        "return": scores["return"]["seen"].mean(),
        "normalised": scores["normalised_return"]["seen"].mean(),
        "topsim, first": lineage.generations["topsim"].iloc[0],
        "topsim, last": lineage.generations["topsim"].iloc[-1],
        "words": lineage.words()["symbols"].nunique(),
        "seconds": lineage.generations["seconds"].sum(),
    }


def main(options: Options) -> None:
    for name in options.names:
        count, flags = CONDITIONS[name]
        first = LATER_SEEDS.get(name, FIRST_SEED)
        folders = {seed: options.out / name / str(seed) for seed in range(first, first + count)}
        train_missing(dict.fromkeys(folders.values(), f"iterated {flags}"))
        table = pd.DataFrame({seed: figures(folder) for seed, folder in folders.items()}).T.astype(float)
        table = pd.concat([table, table.agg(["mean", "median"])]).dropna(axis=1, how="all")
        print(f"\n{name}: {flags}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main(tyro.cli(Options))
