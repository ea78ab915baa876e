"""Speakers and listeners. Neither sees a slot or a direction, so they can only talk about kinds.

A speaker maps goals [rows, features] to symbol logits [rows, speech steps, vocabulary].
A listener has a vector for each symbol at each step, `meanings` [speech steps, vocabulary, width],
and maps the sum of those it has heard [..., width] to a query [..., features].
"""

import torch
from torch import Tensor, nn

from learners.referential.task import ReferentialTask

# Tables are multiplied by a gain so that, at one learning rate, they move faster than the layers.
TABLE_GAIN = 5.0


def two_layers(inputs: int, width: int, outputs: int, activation: type[nn.Module] = nn.Tanh) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), activation(), nn.Linear(width, outputs))


class AdditiveSpeaker(nn.Module):
    """Symbol logits are a sum of one table per attribute value."""

    def __init__(self, task: ReferentialTask, width: int) -> None:
        super().__init__()
        self.tables = nn.Parameter(0.1 * torch.randn(task.features, task.speech_steps, task.vocabulary))
        self.bias = nn.Parameter(0.1 * torch.randn(task.speech_steps, task.vocabulary))

    def forward(self, goals: Tensor) -> Tensor:
        return TABLE_GAIN * (torch.tensordot(goals, self.tables, dims=1) + self.bias)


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
        self.layers = two_layers(task.features, width, task.speech_steps * task.vocabulary)

    def forward(self, goals: Tensor) -> Tensor:
        return self.layers(2 * goals).unflatten(-1, self.shape)


class MLPListener(nn.Module):
    """A hidden layer between what was heard and the query."""

    def __init__(self, task: ReferentialTask, width: int) -> None:
        super().__init__()
        self.meanings = nn.Parameter(0.02 * torch.randn(task.speech_steps, task.vocabulary, width))
        self.layers = two_layers(width, width, task.features)

    def forward(self, heard: Tensor) -> Tensor:
        return self.layers(3 * heard)
