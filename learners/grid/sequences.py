"""Recurrent encoders of missions and formulas. Padding never reaches their outputs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from learners.grid.layers import linear
from learners.grid.repeats import distinct_sequences


@dataclass
class Reading:
    """The m distinct sequences of a batch of n, after reading."""

    states: Tensor  # [longest, m, size]: at each token; meaningless at padding
    real: Tensor  # [longest, m]: false at padding
    finals: Tensor  # [m, size]: each direction's state after the whole sequence; zero if that is empty
    places: Tensor  # [n]: which of the m each row is

    def codes(self) -> Tensor:
        """[n, size]"""
        return self.finals.index_select(0, self.places)


class Reader(nn.Module):
    """Reads sequences forwards, or with 2 `directions` both ways, into `directions` * `width` numbers.

    Packed sequences are slow on a CPU. Instead, each sequence is reversed within its own length for the
    second direction, so that in both the padding comes last.
    """

    def __init__(
        self, tokens: int, embedding: int, width: int, cell: str, directions: int, layers: int = 1
    ) -> None:
        super().__init__()
        self.size = directions * width
        self.embedding = nn.Embedding(tokens, embedding)
        kind = nn.GRU if cell == "gru" else nn.LSTM
        inputs = [embedding] + [self.size] * (layers - 1)
        self.forwards = nn.ModuleList(kind(size, width) for size in inputs)
        self.backwards = nn.ModuleList(kind(size, width) for size in inputs if directions == 2)

    def forward(self, tokens: Tensor) -> Reading:
        """`tokens` are [n, length], with zeros after each sequence's end."""
        sequences, places = distinct_sequences(tokens)
        count, longest = sequences.shape
        positions = torch.arange(longest, device=tokens.device)[:, None]
        lengths = ((sequences.T != 0) * (positions + 1)).amax(0)
        # Each position's mirror image in a flattened [longest, count]. Row 0 finds the last tokens.
        mirror = (lengths - 1 - positions).clamp(min=0) * count + torch.arange(count, device=tokens.device)

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirror.flatten()).view_as(states)

        states = self.embedding(sequences.T)
        for layer, forwards in enumerate(self.forwards):
            outputs = [forwards(states)[0]]
            if self.backwards:
                outputs.append(self.backwards[layer](reverse(states))[0])
            states = torch.cat([outputs[0], *map(reverse, outputs[1:])], -1)
        finals = torch.cat([output.flatten(0, 1).index_select(0, mirror[0]) for output in outputs], -1)
        return Reading(states, positions < lengths, finals * (lengths > 0)[:, None], places)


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
        self.reader = Reader(tokens, embedding=32, width=16, cell=cell, directions=2, layers=2)
        self.output = linear(self.reader.size, self.size)

    def forward(self, formulas: Tensor) -> Tensor:
        """[n, length] -> [n, size]"""
        return self.output(self.reader(formulas).codes())
