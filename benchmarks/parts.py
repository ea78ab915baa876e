"""What a part that does nothing costs, and a user's game beside ours: `python -m benchmarks.parts [GAME...]`.

Each figure is CPU time over that of the plain run, as the median of some rounds. All must score as it does.
"""

import contextlib
import io
import json
import statistics
import sys
import tempfile
import time
from typing import Any

from experiment.iterated import train
from scenarios.batched import BatchedGame

ROUNDS = 3
GAMES: dict[str, dict[str, Any]] = {
    "walking": {"first_updates": 40, "later_updates": 20},
    "signalling": {"scenario": "signalling", "first_updates": 300, "later_updates": 150},
    "outside": {"scenario": "tests.toy_talk:Lewis", "first_updates": 10, "later_updates": 5},
}


def unchanged(symbols, generator):
    return symbols


def nothing(interaction):
    return 0 * interaction.logits.sum()


def same_reward(interaction):
    return interaction.reward


class Naming(BatchedGame):
    """The default signalling game, as a user would write it."""

    attributes = (5, 5)

    def play(self, meanings, agents, rng):
        agents["sender"].see(meanings)
        agents["sender"].say(to=agents["receiver"])
        return (agents["receiver"].choose(5, 5, answer=meanings) == meanings).mean(1)


def timed(settings: dict[str, Any]) -> tuple[float, list[Any]]:
    """A short lineage's CPU seconds, and its scores."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        started = time.process_time()
        run = train(out=folder, generations=2, seed=100, evaluation_episodes=200, report=False, **settings)
        seconds, records = time.process_time() - started, json.loads((run / "summary.json").read_text())
    return seconds, [[each[name] for name in ("seen", "held_out", "all")] for each in records["generations"]]


def main(games: list[str]) -> None:
    for game in games:
        versions = {"channel": unchanged, "losses": [nothing], "reward": same_reward}
        versions |= {"scenario": Naming} if game == "signalling" else {}
        ratios: dict[str, list[float]] = {name: [] for name in versions}
        timed(GAMES[game] | {"first_updates": 1, "later_updates": 1})  # which imports what the rest need
        for _ in range(ROUNDS):
            plain, expected = timed(GAMES[game])
            for name, part in versions.items():
                seconds, scores = timed(GAMES[game] | {name: part})
                assert scores == expected, f"The {name} changed the scores of the {game} game."
                ratios[name].append(seconds / plain)
        print(game, *(f"{name} {statistics.median(own):.2f}x" for name, own in ratios.items()), sep=", ")


if __name__ == "__main__":
    main(sys.argv[1:] or list(GAMES))
