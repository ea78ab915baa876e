"""The solver's success in every social world, and their rate of stepping: `python -m benchmarks.social`."""

import time
from dataclasses import dataclass
from typing import Literal

import gymnasium
import minigrid  # noqa: F401 (registers the peer)
import numpy as np
import pandas as pd
import tyro

from experiment.single.scoring import RandomActor, play_episodes, score
from scenarios.social import TREES, PlayedBySolver, make_social_env
from scenarios.social.language import Move

PEER, STEPS = "BabyAI-GoToLocal-v0", 2000
TIMED = ("AsocialBoxInformationSeeking", "NPointingBoxesInformationSeeking", "LeverDoorCollaboration", "Full")


@dataclass(frozen=True)
class Options:
    parts: tyro.conf.Positional[tuple[Literal["solver", "blind", "stepping"], ...]] = (
        "solver",
        "blind",
        "stepping",
    )
    """What to measure."""
    episodes: int = 200
    """In each world."""


def success(name: str, episodes: int, heeds_cue: bool) -> float:
    def make() -> gymnasium.Env:
        return PlayedBySolver(make_social_env(name, {}), heeds_cue)

    return score(play_episodes(RandomActor(1), make, episodes, discount=1))["success"]


def solver(episodes: int) -> None:
    found = pd.Series({name: success(name, episodes, heeds_cue=True) for name in TREES})
    steals = found.index.str.contains("Stealing|Full")
    print(f"The lowest of {sum(~steals)} worlds without stealing:\n{found[~steals].nsmallest(8).to_string()}")
    print(f"Their mean: {found[~steals].mean():.4f}\n\n{found[steals].to_string()}", flush=True)


def blind(episodes: int) -> None:
    """A layout depends on the problem and the cue, so one introduction stands for all."""
    names = [name for name in TREES if name.startswith("SocialAI-N") and "Formats" not in name]
    found = pd.Series({name: success(name, episodes, heeds_cue=False) for name in names})
    print(f"\nThe nearer of two objects:\n{found.to_string()}\nMean: {found.mean():.3f}", flush=True)


def seconds_to_step(env: gymnasium.Env, seed: int) -> float:
    """Random actions, resets included. A social agent never gives up, as the peer's cannot."""
    env.action_space.seed(seed)
    actions = np.array([env.action_space.sample() for _ in range(STEPS)])
    if actions.ndim == 2:
        actions[actions[:, 0] == Move.DONE, 0] = Move.STAY
    env.reset(seed=seed)
    started = time.process_time()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return time.process_time() - started


def stepping(episodes: int) -> None:
    envs = {name: gymnasium.make(name) for name in (PEER, *(f"SocialAI-{each}ParamEnv-v1" for each in TIMED))}
    # They take turns, so that a drifting load favours none.
    seconds = pd.DataFrame([{name: seconds_to_step(envs[name], seed) for name in envs} for seed in range(5)])
    rates = STEPS / seconds.mean()
    print(f"\n{pd.DataFrame({'steps/s': rates, 'ratio': rates / rates[PEER]}).round(1).to_string()}")


if __name__ == "__main__":
    options = tyro.cli(Options)
    for part in options.parts:
        {"solver": solver, "blind": blind, "stepping": stepping}[part](options.episodes)
