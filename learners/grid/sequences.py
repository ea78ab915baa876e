"""Recurrent encoders of missions and formulas. Padding never reaches their outputs."""

import torch
from torch import Tensor, nn

from learners.core.layers import linear
from learners.core.reader import Reader, Reading


class WordAttention(nn.Module):
    """The memory chooses which words of a mission matter now."""

    def __init__(self, memory_size: int, size: int) -> None:
        super().__init__()
        self.query = linear(memory_size, size)

    def forward(self, reading: Reading, places: Tensor, memory: Tensor) -> Tensor:
        """The code [rows, size] of the missions at `places` [rows], given `memory` [rows, memory_size]."""
        states, real = reading.states.index_select(1, places), reading.real[:, places]
        scores = (states * self.query(memory)).sum(-1)
        # A finite floor, because a softmax over nothing but padding would give NaN.
        weights = scores.masked_fill(~real, torch.finfo(scores.dtype).min).softmax(0) * real
        return (weights[..., None] * states).sum(0)


class FormulaReader(nn.Module):
    """Two bidirectional layers over a formula's tokens."""

    size = 32

    def __init__(self, tokens: int, cell: str) -> None:
        super().__init__()
        self.reader = Reader(nn.Embedding(tokens, 32), width=16, cell=cell, directions=2, layers=2)
        self.output = linear(self.reader.size, self.size)

    def forward(self, formulas: Tensor) -> Tensor:
        """[n, length] -> [n, size]"""
        return self.output(self.reader(formulas).codes())
