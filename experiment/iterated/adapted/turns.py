"""Whose turn it is in an outside game. A speaker is heard if other symbols change what somebody observes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, zip_longest
from typing import Any

import numpy as np

from experiment.core.seeds import EVALUATION_SEED
from experiment.iterated.adapted.trial import random_play
from scenarios.adapter.talking import NO_MEANING, TalkingWorlds
from scenarios.talk import Talk, TalkError

Turns = tuple[frozenset[int], ...]
_EPISODES = 20  # in which a speaker must go unheard, to count as out of turn
_STEPS = 30  # that are tried beyond any declared turns. A longer dialogue must declare its own


def settle_turns(talk: Talk, world: TalkingWorlds, max_steps: int) -> Talk:
    """The `talk` with its turns checked or, if it is a dialogue that declares none, found.

    `world` plays the game as if no turns were declared.
    """
    steps = min(max_steps, len(talk.turns) + _STEPS)
    if not (talk.turns or len(talk.symbols) > 1) or not _repeats(world, steps):
        return talk
    heard, informed, is_whole = _heard(world, steps)
    if talk.turns:
        _check(talk.turns, heard, world.agents)
        return replace(talk, steps=None)
    speakers = frozenset().union(*heard)
    take_turns = any(own and own != speakers for own in heard)
    is_dialogue = len(speakers) > 1 and (take_turns or not speakers <= informed)
    is_known = is_whole and speakers == set(talk.symbols)
    return replace(talk, steps=None, turns=heard) if is_dialogue and is_known else talk


def _repeats(world: TalkingWorlds, steps: int) -> bool:
    """Whether a seed fixes an episode, without which any symbol would seem to change it."""
    first, second = (list(random_play(world, EVALUATION_SEED, steps, 0)) for _ in range(2))
    return np.array_equal(first, second)


def _heard(world: TalkingWorlds, steps: int) -> tuple[Turns, set[int], bool]:
    """Who is ever heard in each step, who ever has a meaning, and whether all episodes ended in time."""
    heard: list[set[int]] = [set() for _ in range(steps)]
    informed, is_whole = set[int](), True
    for seed in range(EVALUATION_SEED, EVALUATION_SEED + _EPISODES):
        plain = list(random_play(world, seed, steps, seed))
        is_whole &= bool(world.finished[0])
        informed |= {seat for seat, kind in enumerate(world.meanings[0]) if kind != NO_MEANING}
        # Nobody can act on what is said in the last step.
        for step, own in enumerate(heard[: len(plain) - 1]):
            for seat in world.talk.symbols.keys() - own if step < _speech_steps(world.talk, steps) else ():
                pairs = zip(plain, random_play(world, seed, steps, seed, (step, seat)), strict=False)
                if any(np.delete(usual != changed, seat, 0).any() for usual, changed in pairs):
                    own.add(seat)
    while heard and not heard[-1]:
        heard.pop()
    return tuple(map(frozenset, heard)), informed, is_whole


def _speech_steps(talk: Talk, steps: int) -> int:
    """A bound on the steps with speech. In a turn-based game, each agent's actions are steps of their own."""
    return steps if talk.steps is None else talk.steps * len(talk.sizes)


def _check(declared: Turns, heard: Turns, agents: Sequence[Any]) -> None:
    found = [
        None if not own else agents[min(own)] if len(own) == 1 else [agents[n] for n in own] for own in heard
    ]
    for step, (stated, actual) in zip(count(), zip_longest(declared, heard, fillvalue=frozenset[int]())):
        for seat in stated ^ actual:
            fault = (
                f"gives {agents[seat]} a turn in step {step + 1}, but what it says then changes nothing that"
                if seat in stated
                else f"gives {agents[seat]} no turn in step {step + 1}, but what it says then changes what"
            )
            raise TalkError(
                f'metadata["talk"]["turns"] {fault} the others observe before they act. In {_EPISODES} '
                f"episodes, the turns were {found}. Declare those, or mend the game."
            )
