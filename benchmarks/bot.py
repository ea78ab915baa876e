"""BabyAI's bot on every registered level: `python -m benchmarks.bot [EPISODES]`. It must never hang."""

import sys

import gymnasium
import minigrid  # noqa: F401  (registers its levels)

from experiment.single.scoring import LONGEST_EPISODE, RandomActor, play_episodes
from scenarios.babyai_text import make_babyai_text
from scenarios.babyai_text.env import PlayedByBot

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 20
    # GoToObjCustom is a gridworld without BabyAI's instructions, which the bot needs.
    levels = sorted(
        name for name in gymnasium.registry if name.startswith("BabyAI-") and "Custom" not in name
    )
    unended = 0
    for level in levels:
        episodes = play_episodes(
            RandomActor(1), lambda level=level: PlayedByBot(make_babyai_text(level)), count, 1.0
        )
        unended += sum(episode.length >= LONGEST_EPISODE for episode in episodes)
        if lost := sum(not episode.success for episode in episodes):
            print(f"{level}: {lost} of {count} failed", flush=True)
    print(f"{len(levels)} levels, {count} episodes each. Episodes that did not end: {unended}")
    sys.exit(bool(unended))
