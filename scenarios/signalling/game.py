"""The signalling game, written as a user's game is."""

from collections.abc import Collection
from typing import Any

import numpy as np

from scenarios.batched.game import BatchedGame

_MOST_WEIGHED = 100_000  # kinds over which chance is summed


class Game(BatchedGame):
    name = "signalling_v0"

    def play(self, meanings: np.ndarray, agents: Any, rng: np.random.Generator) -> Any:
        sender, receiver = agents["sender"], agents["receiver"]
        sender.see(meanings)
        sender.say(to=receiver)
        if self.distance_decay:
            picked = receiver.pick()
            reward = np.exp(-self.distance_decay * picked.distance**2)
            return reward, reward >= 0.5 if self.task == "locate" else picked.is_target
        if self.candidates:
            return receiver.pick().is_target
        return (receiver.choose(*self.kinds.attributes, answer=meanings) == meanings).mean(1)

    def chance_on(self, kinds: Collection[int]) -> float | None:
        """The best success that a deaf receiver can expect among these `kinds`. None if that is not known."""
        if self.task == "locate" or self.distinct_kinds:
            return None
        is_even = not self.power_law and self.need is None
        if self.hard_distractors:
            return self.guess if self.has_neighbourhoods and is_even else None
        if is_even and (self.candidates or not self.has_vectors):
            return self.guess or 1 / len(kinds)
        if self.power_law and len(kinds) > _MOST_WEIGHED:
            return None
        ranked = np.sort(np.fromiter(kinds, int))
        ranked = ranked if self.need is None else ranked[(-self.need[ranked]).argsort(kind="stable")]
        weights = (ranked + 1.0) ** -self.power_law if self.need is None else self.need[ranked] + 1e-300
        if self.candidates:  # It picks the commonest, and wins if all distractors are rarer than the target.
            rarer, wins = np.arange(len(ranked))[::-1], np.ones(len(ranked))
            for drawn in range(self.candidates - 1):
                wins *= (rarer - drawn).clip(0) / (len(ranked) - 1 - drawn)
            return float(weights @ wins / weights.sum())
        answers = np.arange(len(ranked)) if self.referents is None else self.referents.labels[ranked]
        return float(np.bincount(answers, weights).max() / weights.sum())  # It names the commonest answer.


class CentredGame(Game):
    """The game of runs stored before format 3, in which hard distractors are the target's own neighbours."""

    has_neighbourhoods = False
