"""How RIM carries over to larger rooms, beside the published returns: `python -m benchmarks.rooms RUN...`.

The published scorer plays 16 worlds until 100 episodes have ended, and drops those still under way. They are
mostly failures, which last longest. Its figure is estimated here by replaying that race with our episodes.
"""

import heapq
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.metrics.intervals import estimate
from experiment.core.seeds import EVALUATION_SEED
from experiment.grid.model import GridModel
from experiment.single.scoring import Episode, play_episodes

PUBLISHED = {6: 0.68, 8: 0.38, 16: 0.18}  # by the room's size, with 3 of 4 units active
WORLDS, COUNTED, RACES = 16, 100, 1000


def first_to_end(episodes: list[Episode], random: np.random.Generator) -> float:
    drawn = (episodes[index] for index in random.integers(len(episodes), size=WORLDS + COUNTED))
    playing = sorted(
        (episode.length, episode.earned) for _, episode in zip(range(WORLDS), drawn, strict=False)
    )
    earned = []
    for episode in drawn:
        now = playing[0][0]
        earned.append(heapq.heapreplace(playing, (now + episode.length, episode.earned))[1])
    return float(np.mean(earned))


def returns(run: Path) -> dict[tuple[str, int], float]:
    model, found = GridModel.open(run, allow_import=False, device="cpu")[0], {}
    count, random = model.settings.scoring.evaluation_episodes, np.random.default_rng(0)
    for size in PUBLISHED:
        room = model.environment(f"MiniGrid-DoorKey-{size}x{size}-v0")
        episodes = play_episodes(model.actor(EVALUATION_SEED), room.make, count, 1.0)
        found["every episode", size] = float(np.mean([episode.earned for episode in episodes]))
        found["first to end", size] = float(np.mean([first_to_end(episodes, random) for _ in range(RACES)]))
    return found


if __name__ == "__main__":
    table = pd.DataFrame({Path(run).name: returns(Path(run)) for run in sys.argv[1:]}).sort_index().T
    found = table.apply(lambda seeds: pd.Series(estimate(seeds, "return")._asdict()))
    table = pd.concat([table, found.loc[["mean", "low", "high"]]])
    table.loc["published"] = [PUBLISHED[size] for _, size in table.columns]
    print(table.round(3).to_string())
