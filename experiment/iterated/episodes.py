"""Playing a referential game outside training, with the worlds in full view."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from experiment.core.seeds import EVALUATION_SEED
from learners.core.joint_policy import JointPolicy
from learners.core.randomness import BatchRNG
from learners.referential.task import SYMBOL
from scenarios.referential import Game
from scenarios.referential.physics import MOVES
from scenarios.referential.scenes import Scenes
from scenarios.referential.worlds import Worlds

# Changes messages [worlds, agents, others, vocabulary] on their way to the listeners.
Channel = Callable[[np.ndarray], np.ndarray]


@dataclass
class Turn:
    """One step, just after the worlds have taken it."""

    observations: Tensor  # [rows, size]: what the agents acted on
    memory_before: list[Any]
    memory: list[Any]
    logits: list[Tensor]  # per head, [rows, size]
    moves: np.ndarray  # [worlds, agents]; of a continuous action, its strongest part


@dataclass
class Episodes:
    """Arrays are [worlds, movers, ...]. Symbols and earnings are those of each mover's guide."""

    scenes: Scenes
    symbols: np.ndarray  # [..., speech steps]
    moves: np.ndarray  # [..., steps]
    earned: np.ndarray  # [..., steps]
    reached: np.ndarray  # the nearest landmark at the end

    @property
    def successes(self) -> np.ndarray:
        return self.reached == self.scenes.targets


def start(
    game: Game, count: int, seed: int = EVALUATION_SEED, focal_kinds: np.ndarray | None = None
) -> Worlds:
    worlds = Worlds(game, count)
    worlds.reset(seed, focal_kinds)
    return worlds


@torch.no_grad()
def turns(
    worlds: Worlds,
    team: JointPolicy,
    rng: BatchRNG | None = None,
    channel: Channel | None = None,
    dictated: Mapping[int, Sequence[int]] | None = None,
) -> Iterator[Turn]:
    """Play the worlds' episodes to their end; greedily if there is no `rng`.

    A seat in `dictated` says the symbols listed for it, and then symbol 0, in place of its own.
    """
    game, memory = worlds.game, team.fresh_memory()
    while not worlds.finished:
        seen = worlds.observe()
        if channel:
            messages = seen[..., game.columns["messages"]]
            messages[:] = channel(messages.reshape(*seen.shape[:2], -1, game.vocabulary)).reshape(
                messages.shape
            )
        observations = torch.as_tensor(seen, dtype=torch.float32, device=team.device).flatten(0, 1)
        logits, after = team.logits(observations, memory)
        parts = team.actions.choose(logits, rng)
        for seat, symbols in (dictated or {}).items():
            symbol = symbols[worlds.time] if worlds.time < len(symbols) else 0
            parts[SYMBOL][seat :: game.agents] = (
                torch.eye(game.vocabulary)[symbol] if game.continuous_actions else symbol
            )
        actions = team.actions.encode(parts).unflatten(0, seen.shape[:2]).cpu().numpy()
        worlds.step(actions)
        moves = actions[..., :MOVES].argmax(-1) if game.continuous_actions else actions % MOVES
        yield Turn(observations, memory, after, logits, moves)
        memory = after


def play(
    worlds: Worlds, team: JointPolicy, rng: BatchRNG | None = None, channel: Channel | None = None
) -> Episodes:
    steps = [(turn.moves, worlds.earned) for turn in turns(worlds, team, rng, channel)]
    moves, earned = (np.stack(arrays, -1) for arrays in zip(*steps, strict=True))
    of_guide = np.arange(worlds.count)[:, None], worlds.scenes.guides
    return Episodes(worlds.scenes, worlds.said[of_guide], moves, earned[of_guide], worlds.nearest_landmarks())


def scramble(messages: np.ndarray) -> np.ndarray:
    """Each listener hears what was said in the episode before its own."""
    return np.roll(messages, 1, axis=0)
