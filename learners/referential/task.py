"""What a learner is told about a referential game."""

import math
from dataclasses import dataclass

from torch import Tensor

from learners.core.learner import Task

MOVE, SYMBOL = 0, 1  # the heads


@dataclass(frozen=True, kw_only=True)
class ReferentialTask(Task):
    """Observations hold these parts; the other agents come in turn, starting with the next seat.

    velocity [2], goal [features], landmark_offsets [landmarks, 2], landmark_kinds [landmarks, features],
    other_offsets [others, 2], other_targets [others, features], messages [others, vocabulary]
    """

    horizon: int
    attributes: tuple[int, ...]  # values per attribute; features are one-hot per attribute
    speech_steps: int
    has_silence: bool
    own_share: float  # of a guide's reward; the rest is the mean of all guides

    @property
    def features(self) -> int:
        return sum(self.attributes)

    @property
    def vocabulary(self) -> int:
        return self.actions.sizes[SYMBOL]

    def goal_kinds(self, observations: Tensor) -> Tensor:
        """[..., size] -> [...]: the number of the kind that each row's mover must reach."""
        counts = self.attributes
        worth = [
            value * math.prod(counts[at + 1 :]) for at, count in enumerate(counts) for value in range(count)
        ]
        return (self.part(observations, "goal") @ observations.new_tensor(worth)).long()
