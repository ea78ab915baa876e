"""Attention over the other agents of a referential game."""

import torch
from torch import Tensor, nn

from learners.core.learner import Task

_OWN_PARTS = ("velocity", "goal", "landmark_offsets", "landmark_kinds")
_CHANNEL_PARTS = ("other_offsets", "other_targets", "messages")
_WIDTH = 16


class ChannelAttention(nn.Module):
    """A bidirectional GRU reads the other agents in turn and weighs them. The output's `size` is the
    same for any number of agents.
    """

    @staticmethod
    def suits(task: Task) -> bool:
        """Whether its observations have the named parts that this reads."""
        return {*_OWN_PARTS, *_CHANNEL_PARTS} <= task.layout.keys()

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task
        channel = sum(task.layout[name][-1] for name in _CHANNEL_PARTS)
        self.size = task.observation_size - (task.agents - 2) * channel
        self.reader = nn.GRU(channel, _WIDTH, batch_first=True, bidirectional=True)
        self.score = nn.Linear(2 * _WIDTH, 1)

    def forward(self, observations: Tensor) -> Tensor:
        """[..., observation] -> [..., size]"""
        rows = observations.flatten(0, -2)
        own = [self.task.part(rows, name).flatten(1) for name in _OWN_PARTS]
        channels = torch.cat([self.task.part(rows, name) for name in _CHANNEL_PARTS], -1)
        weights = self.score(self.reader(channels)[0]).softmax(1)
        return torch.cat([*own, (weights * channels).sum(1)], -1).unflatten(0, observations.shape[:-1])
