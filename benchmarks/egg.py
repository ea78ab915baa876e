"""The same experiment in EGG and here: `python -m benchmarks.egg [GAME...]`. docs/egg.md has the results.

EGG's `basic_games` trains as it is, and again with its other baseline, which is ours. Our first condition is
as equal to it as can be. The next two change the networks and then the estimator to ours, which shows what a
gap is due to. Runs go to OUT/GAME, and finished ones are reused.
"""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tyro
from matplotlib.figure import Figure

import analysis
from analysis.metrics.intervals import contrast, estimate
from benchmarks import egg_peer as peer
from benchmarks.runs import FIRST_SEED
from examples import egg_agents
from experiment.bench.isolation import in_fresh_process
from experiment.study import run_study

MEASURES = ["seen_success", "topsim"]
_PEERS = {"EGG": "egg", "EGG with a batch baseline": "egg-batch"}  # with the stems of their files


def our_study(game: str, seeds: list[int]) -> dict[str, Any]:
    picks = game == "discriminate"
    its_networks = {
        "speaker": egg_agents.Sender,
        "listener": egg_agents.DiscriminatingReceiver if picks else egg_agents.Receiver,
    }
    its_estimator = {
        "losses": [egg_agents.entropy_per_symbol],
        "symbol_entropy": 0,
        "repeats": 1,
        "normalise_advantages": False,
        "optimiser_epsilon": 1e-8,
    }
    our_networks = {"learner": "gru", "width": peer.WIDTH}
    settings = {
        "scenario": "signalling",
        "task": game,
        "feedback": "target",
        "attributes": [peer.VALUES] * peer.ATTRIBUTES,
        "train_kinds": len(peer.MEANINGS),
        "vocabulary": peer.VOCABULARY,
        "message_length": peer.LENGTH,
        "variable_length": True,
        "generations": 1,
        "worlds": peer.BATCH,
        "first_updates": peer.UPDATES,
        "learning_rate": peer.RATE,
        "evaluation_episodes": peer.EPISODES,
    }
    return {
        "seeds": seeds,
        "settings": settings | ({"candidates": peer.CANDIDATES} if picks else {}),
        "conditions": {
            "its networks and estimator": its_networks | its_estimator,
            "our gru and its estimator": our_networks | its_estimator,
            "our gru and estimator": our_networks,
        },
    }


def results(game: str, seeds: list[int], out: Path, processes: int | None) -> pd.DataFrame:
    """A row for each condition and seed, EGG's first."""
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for (name, stem), seed in product(_PEERS.items(), seeds):
        if not (stored := out / f"{stem}-{seed}.json").exists():
            stored.write_text(json.dumps(in_fresh_process(peer.train, game, seed, name != "EGG")))
        found = json.loads(stored.read_text())
        topsim = analysis.topsim(peer.MEANINGS.tolist(), found["words"])
        rows.append((name, seed, found["seen_success"], topsim))
    ours = out / "study"
    run_study(our_study(game, seeds), out=ours, resume=ours.exists(), processes=processes)
    columns = ["condition", "seed", *MEASURES]
    return pd.concat([pd.DataFrame(rows, columns=columns), analysis.load_study(ours).final[columns]])


def print_means(found: pd.DataFrame) -> None:
    for measure in MEASURES:
        by_seed = found.pivot(index="seed", columns="condition", values=measure)
        for name in found["condition"].unique():
            mean = estimate(by_seed[name], measure)
            line = f"{measure:13} {name:35} {mean.mean:.3f} ({mean.low:.3f} to {mean.high:.3f})"
            for other in () if name in _PEERS else _PEERS:
                gap = contrast(by_seed[[name, other]], [1, -1], measure)
                line += f"; less {other}: {gap.mean:+.3f} ({gap.low:+.3f} to {gap.high:+.3f})"
            print(line)


def draw(games: dict[str, pd.DataFrame]) -> Figure:
    """Every seed of every condition, and the means."""
    figure = Figure(figsize=(8, 2.3 * len(games)), layout="constrained")
    grid = figure.subplots(len(games), len(MEASURES), sharey=True, squeeze=False)
    for row, (game, found) in zip(grid, games.items(), strict=True):
        groups = found.groupby("condition", sort=False)
        for axes, measure, label in zip(row, MEASURES, ("accuracy", "topsim"), strict=True):
            for place, (name, own) in enumerate(groups[measure]):
                colour = "#d55e00" if name in _PEERS else "#0072b2"
                axes.plot(own, place + np.linspace(-0.25, 0.25, len(own)), "o", color=colour, alpha=0.5, ms=4)
                axes.plot(own.mean(), place, "k|", ms=16)
            axes.set(xlabel=f"{game}: {label}", ylim=(len(groups) - 0.5, -0.5))
            axes.set_yticks(range(len(groups)), found["condition"].unique())
    return figure


@dataclass(frozen=True)
class Options:
    games: tyro.conf.Positional[tuple[str, ...]] = tuple(peer.GAMES)
    """The games to train."""
    seeds: tuple[int, ...] = tuple(range(FIRST_SEED, FIRST_SEED + 10))
    """The seeds of each condition."""
    out: Path = Path("runs/benchmarks/egg")
    """Where the runs and the figure go."""
    processes: int | None = None
    """Processes for our runs. Default: one per core."""


if __name__ == "__main__":
    options = tyro.cli(Options)
    games = {
        game: results(game, list(options.seeds), options.out / game, options.processes)
        for game in options.games
    }
    for game, found in games.items():
        print(f"\n{game}")
        print_means(found)
    draw(games).savefig(options.out / "egg.png", dpi=130)
