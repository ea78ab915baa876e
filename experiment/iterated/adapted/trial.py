"""Trying out an outside game, so that a fault shows before a folder is made. It is played in one world."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from experiment.core.seeds import EVALUATION_SEED
from scenarios.adapter.talking import TalkingWorlds
from scenarios.adapter.world import Worlds

_EPISODES, _FIRST_STEPS = 5, 3
_COMPARED_EPISODES, _COUNTED_EPISODES = 30, 1000
_OFFERS = 200, 20_000  # the fewest and the most resets that show whether a game keeps to an offer
_WORD_EPISODES = 1500  # or three for each kind, if that is more


@dataclass(frozen=True)
class Trial:
    length: float  # the mean steps of an episode, played at random
    speech_turns: int  # the most steps in which a speaker acted
    speaker: int  # the first seat that has a meaning
    scenes: list[list[int]]  # for each kind, seeds that give it to that speaker
    shows_context: bool  # whether a listener may see more of its episode than what is said and its context
    informed: set[int]  # the seats that have a meaning in some episode
    listeners: list[int]  # whom each seat addressed, in one episode


def try_talking(world: TalkingWorlds, max_steps: int, scenes_per_word: int) -> Trial:
    lengths, speakers, turns = [], set(), 0
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + _EPISODES):
        lengths.append(sum(1 for _ in random_play(world, seed, max_steps, action_seed=seed)))
        speakers |= set(world.counted(0))
        turns = max(turns, _turns_spoken(world))
    listeners, shows_context = world.listeners[0], _shows_context(world, max_steps)
    scenes = _find_scenes(world, min(speakers), scenes_per_word)
    return Trial(float(np.mean(lengths)), turns, min(speakers), scenes, shows_context, speakers, listeners)


def keeps_to_offer(world: TalkingWorlds, share: float) -> bool:
    """Whether the game draws only the meanings that `world` offers, which are this `share` of them all."""
    # So many that a game which ignores the offer would all but surely stray from it.
    resets = np.clip(math.ceil(-20 / math.log(share)), *_OFFERS)
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + resets):
        world.reset(seed)
        if world.has_strayed:
            return False
    return True


def distractors_ignore_offer(first: TalkingWorlds, second: TalkingWorlds, max_steps: int) -> bool:
    """Whether a game that takes its targets from the offer shows other meanings beside them.

    The two worlds are offered equally many meanings, and each lacks another value of one attribute. If their
    listeners see different scenes, and yet the same range of things, then the missing values still appear.
    """
    scenes = [_listeners_views(world, max_steps) for world in (first, second)]
    ranges = [[set(column) for column in views.T.tolist()] for views in scenes]
    return not np.array_equal(scenes[0], scenes[1]) and ranges[0] == ranges[1]


def _listeners_views(world: TalkingWorlds, max_steps: int) -> np.ndarray:
    """[views, size]: their observations in the first steps of episodes in which everybody acts alike."""
    return np.array(
        [
            observations[world.listeners[0][speaker]]
            for seed in range(EVALUATION_SEED, EVALUATION_SEED + _OFFERS[0])
            for observations in random_play(world, seed, min(max_steps, _FIRST_STEPS), action_seed=0)
            for speaker in world.counted(0)
        ]
    )


def random_play(
    world: Worlds, seed: int, steps: int, action_seed: int, slip: tuple[int, int] | None = None
) -> Iterator[np.ndarray]:
    """Plays an episode of at most so many `steps`, and yields the observations [agents, size] before each.

    A `slip` is a step and a seat, which then says other symbols than it would have.
    """
    random, actions = np.random.default_rng(action_seed), world.actions
    observations, _ = world.reset(seed)
    while not world.finished[0] and world.steps < steps:
        yield observations
        heads = np.split(
            world.masks * (0.5 + random.random(world.masks.shape) / 2), np.cumsum(actions.sizes), 1
        )
        for head in actions.heads("symbol") if slip and slip[0] == world.steps else ():
            own = heads[head][slip[1]]  # type: ignore[index]
            own[own.argmax()] *= 0.1  # which is still chosen if no other is allowed
        chosen = [each.argmax(1) for each in heads[: actions.choices]] + heads[actions.choices : -1]
        observations = world.step(np.column_stack(chosen))[0]


def _shows_context(world: TalkingWorlds, max_steps: int) -> bool:
    """Whether what a listener observes differs between episodes in which everybody acts alike.

    One that names the meaning is compared only until something is said, since its channel may be noisy.
    Any other is compared throughout, since its candidates may come after the message.
    """
    first_seen: dict[tuple[int, ...], np.ndarray] = {}
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + _COMPARED_EPISODES):
        for step, observations in enumerate(random_play(world, seed, max_steps, action_seed=0)):
            for seat in {world.listeners[0][speaker] for speaker in world.counted(0)}:
                if seat in world.talk.answers and _turns_spoken(world):
                    continue
                seen = observations[seat]
                if (first_seen.setdefault((step, seat, *world.contexts[0]), seen) != seen).any():
                    return True
    return False


def _turns_spoken(world: TalkingWorlds) -> int:
    return int(world.turns[0, list(world.talk.symbols)].max())


def draws_evenly(world: TalkingWorlds) -> bool:
    """Whether all meanings are equally common, by a chi-squared test that errs once in 10,000."""
    counts = np.zeros(len(world.talk.kinds))
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + max(_COUNTED_EPISODES, len(counts))):
        world.reset(seed)
        counts[world.meanings[0][world.counted(0)[0]]] += 1
    return bool(chdtrc(len(counts) - 1, counts.var() * len(counts) / counts.mean()) > 1e-4)


def _find_scenes(world: TalkingWorlds, speaker: int, most: int) -> list[list[int]]:
    """For each kind, seeds that give it to the `speaker`. Finding them once spares many redraws.

    All have the contexts of the first, so that the kinds' words answer the same questions.
    """
    kinds = len(world.talk.kinds)
    wanted = min(most, max(3, _WORD_EPISODES // kinds))
    scenes: list[list[int]] = [[] for _ in range(kinds)]
    world.speakers, lacking = (speaker,), kinds * wanted
    contexts, resets = None, 10 * kinds * max(3, wanted, *map(len, world.talk.contexts.values()))
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + resets):
        world.reset(seed)
        contexts = contexts or world.contexts[0]
        if world.contexts[0] == contexts and len(own := scenes[world.meanings[0][speaker]]) < wanted:
            own.append(seed)
            if not (lacking := lacking - 1):
                break
    for kind in (kind for kind in range(kinds) if not scenes[kind]):
        world.targets = [(kind,)]
        world.reset(EVALUATION_SEED)  # fails if the kind never occurs
        scenes[kind].append(EVALUATION_SEED)
    return scenes
