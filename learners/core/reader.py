"""A recurrent encoder of token sequences. Padding never reaches its outputs."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from learners.core.repeats import distinct_sequences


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
    second direction, so that in both the padding comes last. `embedding` works like an nn.Embedding.
    """

    def __init__(self, embedding: Any, width: int, cell: str, directions: int, layers: int = 1) -> None:
        super().__init__()
        self.size = directions * width
        self.embedding = embedding
        kind = nn.GRU if cell == "gru" else nn.LSTM
        inputs = [embedding.embedding_dim] + [self.size] * (layers - 1)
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
