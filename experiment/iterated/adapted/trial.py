"""Trying out an outside game, so that a fault in it shows before a folder is made."""

from dataclasses import dataclass

import numpy as np

from experiment.core.seeds import EVALUATION_SEED
from scenarios.adapter.talking import TalkingWorld
from scenarios.adapter.world import World

_EPISODES = 5
_WORD_EPISODES = 1500  # or three for each kind, if that is more


@dataclass(frozen=True)
class Trial:
    length: float  # the mean steps of an episode, played at random
    speaker: int  # the first seat that has a meaning
    scenes: list[list[int]]  # for each kind, seeds that give it to that speaker


def try_talking(world: TalkingWorld, max_steps: int, scenes_per_word: int) -> Trial:
    lengths, speakers = [], set()
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + _EPISODES):
        lengths.append(play_at_random(world, seed, max_steps))
        speakers |= set(world.counted())
    return Trial(float(np.mean(lengths)), min(speakers), _find_scenes(world, min(speakers), scenes_per_word))


def play_at_random(world: World, seed: int, steps: int) -> int:
    """Returns the steps taken."""
    random, actions = np.random.default_rng(seed), world.actions
    world.reset(seed)
    while not world.finished and world.steps < steps:
        heads = np.split(
            world.masks * (0.5 + random.random(world.masks.shape) / 2), np.cumsum(actions.sizes), 1
        )
        world.step(
            np.column_stack(
                [each.argmax(1) for each in heads[: actions.choices]] + heads[actions.choices : -1]
            )
        )
    return world.steps


def _find_scenes(world: TalkingWorld, speaker: int, most: int) -> list[list[int]]:
    """Sorting seeds once spares drawing each again and again."""
    kinds = len(world.talk.kinds)
    wanted = min(most, max(3, _WORD_EPISODES // kinds))
    scenes: list[list[int]] = [[] for _ in range(kinds)]
    world.speakers, lacking = (speaker,), kinds * wanted
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + 10 * kinds * max(3, wanted)):
        world.reset(seed)
        if len(own := scenes[world.meanings[speaker]]) < wanted:
            own.append(seed)
            if not (lacking := lacking - 1):
                break
    for kind in (kind for kind in range(kinds) if not scenes[kind]):
        world.targets = (kind,)
        world.reset(EVALUATION_SEED)  # fails if the kind never occurs
        scenes[kind].append(EVALUATION_SEED)
    return scenes
