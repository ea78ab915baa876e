"""Scoring a single agent on fixed episodes, whose seeds training never gets."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium
import numpy as np

from experiment.core.recorder import Record
from experiment.core.seeds import EVALUATION_SEED

_WORLDS_AT_ONCE = 100
LONGEST_EPISODE = 10_000  # for an environment that has no limit of its own


class Actor(Protocol):
    def act(self, observations: list[Any], worlds: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """An action for each of the numbered `worlds`. Where `starts` is true, an episode begins."""


class RandomActor:
    def __init__(self, actions: int | list[int]) -> None:
        self._actions, self._random = actions, np.random.default_rng([EVALUATION_SEED, 1])

    def act(self, observations: list[Any], worlds: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return self._random.integers(self._actions, size=(len(worlds), *np.shape(self._actions)))


@dataclass
class Episode:
    seed: int
    earned: float = 0.0
    discounted: float = 0.0
    length: int = 0
    success: bool | None = None
    task: str = ""  # where an environment mixes several

    def describe(self) -> Record:
        return {"seed": self.seed, "return": self.earned, "length": self.length, "success": self.success}


def play_episodes(
    actor: Actor,
    make_env: Callable[[], gymnasium.Env],
    count: int,
    discount: float,
    seed: int = EVALUATION_SEED,
) -> list[Episode]:
    """Episode i is seeded `seed` + i. Every one is played to its end, so short ones get no favour."""
    episodes = [Episode(seed + index) for index in range(count)]
    waiting = iter(episodes)
    with ExitStack() as closing:
        envs = [closing.enter_context(make_env()) for _ in range(min(count, _WORLDS_AT_ONCE))]
        playing = dict(zip(range(len(envs)), waiting, strict=False))
        seen = [env.reset(seed=playing[world].seed)[0] for world, env in enumerate(envs)]
        while playing:
            starts = np.array([episode.length == 0 for episode in playing.values()])
            actions = actor.act([seen[world] for world in playing], np.array(list(playing)), starts)
            for (world, episode), action in zip(list(playing.items()), actions.tolist(), strict=True):
                seen[world], reward, terminated, truncated, info = envs[world].step(action)
                episode.earned += float(reward)
                episode.discounted += float(reward) * discount**episode.length
                episode.length += 1
                if terminated or truncated or episode.length >= LONGEST_EPISODE:
                    episode.success = bool(info["success"]) if "success" in info else None
                    episode.task = str(info.get("task", ""))
                    del playing[world]
                    if following := next(waiting, None):
                        playing[world], seen[world] = following, envs[world].reset(seed=following.seed)[0]
    return episodes


def score(episodes: list[Episode]) -> Record:
    has_success = any(episode.success is not None for episode in episodes)
    found: Record = {"success": np.mean([bool(e.success) for e in episodes]).item() if has_success else None}
    for name, values in (("return", [e.earned for e in episodes]), ("length", [e.length for e in episodes])):
        found |= {name: np.mean(values).item(), f"{name}_std": np.std(values).item()}
        found |= {f"{name}_min": min(values), f"{name}_max": max(values)}
    return found | {
        "discounted_return": np.mean([e.discounted for e in episodes]).item(),
        "episodes": len(episodes),
    }


def worst(episodes: list[Episode], count: int) -> list[Record]:
    """Lowest return first; among equals, the longest."""
    return [e.describe() for e in sorted(episodes, key=lambda e: (e.earned, -e.length))[:count]]
