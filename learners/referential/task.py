"""What a learner is told about a referential game."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from learners.core.layout import Layout
from learners.learner import Task

MOVE, SYMBOL = 0, 1  # the heads


@dataclass(frozen=True, kw_only=True)
class ReferentialTask(Task):
    """Observations hold these parts; the other agents come in turn, starting with the next seat.

    velocity [2], goal [features], landmark_offsets [landmarks, 2], landmark_kinds [landmarks, features],
    other_offsets [others, 2], other_targets [others, features], messages [others, vocabulary]
    """

    horizon: int
    layout: Mapping[str, tuple[int, ...]]
    attributes: tuple[int, ...]  # values per attribute; features are one-hot per attribute
    speech_steps: int
    speech_cost: float
    has_silence: bool
    own_share: float  # of a guide's reward; the rest is the mean of all guides

    @property
    def features(self) -> int:
        return sum(self.attributes)

    @property
    def vocabulary(self) -> int:
        return self.actions.sizes[SYMBOL]

    @cached_property
    def parts(self) -> Layout:
        return Layout(self.layout)

    def part(self, observations: Tensor, name: str) -> Tensor:
        """[..., size] -> [..., *layout[name]]"""
        return self.parts.part(observations, name)
