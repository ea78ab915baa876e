"""What each turn and each direction of a dialogue is worth, as found by playing with other messages in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.metrics.information import entropy
from experiment.core.recorder import Record
from experiment.core.seeds import EVALUATION_SEED
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.scenario import Draw
from learners.core.interaction import Interaction

_MESSAGES = 16  # that are forced on a listener, at most
_SCRAMBLED_EPISODES = 5  # for each of --measure-episodes


def turn_effects(lineage: Lineage, generation: Generation) -> Record | None:
    """The scrambled success and the causal influence of each turn and direction. None without a dialogue."""
    if not (turns := lineage.scenario.turns):
        return None
    trial, directions = _Trial(lineage, generation), defaultdict(list)
    for number, turn in enumerate(turns):
        directions[turn.speaker, turn.listener].append(number)
    by_turn = [trial.effects([number]) for number in range(len(turns))]
    return {
        "episodes": len(trial.played),
        "success": _success(trial.played),
        "turns": by_turn,
        "directions": [
            {"speaker": speaker, "listener": listener} | (trial.effects(own) if own[1:] else by_turn[own[0]])
            for (speaker, listener), own in directions.items()
        ],
    }


class _Trial:
    """A generation's greedy play on its training kinds, in fixed episodes."""

    def __init__(self, lineage: Lineage, generation: Generation) -> None:
        self._scenario, self._generation, kinds = lineage.scenario, generation, generation.train_kinds
        self._draw = Draw(only=tuple(kinds) if isinstance(kinds, list) else kinds)
        self._pairs = lambda episodes: lineage.population.spread(generation.number, episodes)
        self.played = self._play(_SCRAMBLED_EPISODES * self._scenario.measured, {})

    def effects(self, turns: Sequence[int]) -> Record:
        scrambled = self._play(len(self.played), {turn: np.roll(self._said(turn), 1, 0) for turn in turns})
        return {"scrambled": _success(scrambled), "influence": self._influence(turns)}

    def _influence(self, turns: Sequence[int]) -> float:
        """The bits that equally likely messages in these `turns` carry about what their listener then does.

        Play is greedy, so that is the entropy of what it does in one episode, as the message varies.
        """
        episodes, reactions = max(2, self._scenario.measured // 5), []
        for messages in self._messages(turns):
            forced = {turn: np.tile(own, (episodes, 1)) for turn, own in zip(turns, messages, strict=True)}
            reactions.append(self._play(episodes, forced).turns[turns[0]].reaction.tolist())
        return float(np.mean([entropy(map(tuple, own)) for own in zip(*reactions, strict=True)]))

    def _messages(self, turns: Sequence[int]) -> list[list[np.ndarray]]:
        """Distinct messages for each of the `turns`: those that were said, and then random ones."""
        sizes = [self._scenario.turns[turn].vocabularies for turn in turns]
        every = np.concatenate(sizes)
        at_random = np.random.default_rng(EVALUATION_SEED).integers(every, size=(50 * _MESSAGES, len(every)))
        rows = np.vstack([np.hstack(list(map(self._said, turns))), at_random])
        distinct = list(dict.fromkeys(map(tuple, rows.tolist())))[:_MESSAGES]
        return [np.split(np.array(row), np.cumsum(list(map(len, sizes)))[:-1]) for row in distinct]

    def _said(self, turn: int) -> np.ndarray:
        return self.played.turns[turn].sent.numpy()

    def _play(self, episodes: int, forced: dict[int, Any]) -> Interaction:
        """A row for each episode."""
        seating = self._scenario.seats.in_pairs(self._pairs(episodes))
        played = self._scenario.play(self._generation.agents, seating, replace(self._draw, forced=forced))
        return played.once_per_episode()


def _success(played: Interaction) -> float:
    return float(played.success.nan_to_num().double().mean())
