"""Speakers and listeners. Neither sees a slot or a direction, so they can only talk about kinds.

A speaker maps goals [copies, 1, features, rows] to symbol logits [copies, speech steps, vocabulary, rows].
A listener has a vector for each symbol at each step, `meanings` [speech steps, vocabulary, width], and
maps the sum of those it has heard [copies, steps, width, rows] to a query [copies, steps, features, rows].
"""

import torch
from torch import Tensor, nn

from learners.core.columns import TwoLayers
from learners.referential.task import ReferentialTask

# Tables are multiplied by a gain so that, at one learning rate, they move faster than the layers.
TABLE_GAIN = 5.0


class AdditiveSpeaker(nn.Module):
    """Symbol logits are a sum of one table per attribute value."""

    def __init__(self, task: ReferentialTask, width: int) -> None:
        super().__init__()
        self.shape = task.speech_steps, task.vocabulary
        self.tables = nn.Parameter(0.1 * torch.randn(task.features, *self.shape))
        self.bias = nn.Parameter(0.1 * torch.randn(self.shape))

    def forward(self, goals: Tensor) -> Tensor:
        copies, _, features, rows = goals.shape
        logits = self.tables.view(copies, 1, features, -1).mT @ goals + self.bias.view(copies, 1, -1, 1)
        return TABLE_GAIN * logits.view(copies, *self.shape, rows)


class AdditiveListener(nn.Module):
    """The query is a sum of one vector per (step, symbol)."""

    def __init__(self, task: ReferentialTask, width: int) -> None:
        super().__init__()
        self.meanings = nn.Parameter(torch.zeros(task.speech_steps, task.vocabulary, task.features))

    def forward(self, heard: Tensor) -> Tensor:
        return TABLE_GAIN * heard


class MLPSpeaker(nn.Module):
    """A hidden layer over the goal, and a head per step."""

    def __init__(self, task: ReferentialTask, width: int) -> None:
        super().__init__()
        self.shape = task.speech_steps, task.vocabulary
        self.layers = TwoLayers(task.features, width, task.speech_steps * task.vocabulary, nn.Tanh())

    def forward(self, goals: Tensor) -> Tensor:
        return self.layers(2 * goals)[:, 0].unflatten(1, self.shape)


class MLPListener(nn.Module):
    """A hidden layer between what was heard and the query."""

    def __init__(self, task: ReferentialTask, width: int) -> None:
        super().__init__()
        self.meanings = nn.Parameter(0.02 * torch.randn(task.speech_steps, task.vocabulary, width))
        self.layers = TwoLayers(width, width, task.features, nn.Tanh())

    def forward(self, heard: Tensor) -> Tensor:
        return self.layers(3 * heard)
