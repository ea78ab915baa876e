"""Speakers and listeners that go symbol by symbol. They are plain modules, as a user's own are."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

Cell = Literal["gru", "lstm", "transformer"]
HEADS = 2

# A first code that already depends strongly on the meaning gives a listener something to learn from.
_INPUT_GAIN, _LOGIT_GAIN = 4.0, 3.0
_QUERY_GAIN = 3.0  # lets a belief grow sharp at the layers' learning rate
_REMEMBERING = 2.0  # added to the bias of the gate that keeps the state
_HIDDEN_SCALE = 0.3  # brings a transformer's output to about the size of a GRU's


class SequenceSpeaker(nn.Module):
    """Each step reads the meaning and the symbol before."""

    def __init__(
        self, features: int, vocabulary: int, length: int, cell: Cell, width: int, **shape: int
    ) -> None:
        super().__init__()
        self.core = _core(cell, features + vocabulary, width, length, **shape)
        self.logits = nn.Linear(width, vocabulary)
        self.logits.weight.data *= _LOGIT_GAIN

    def forward(self, meanings: Tensor, previous: Tensor, state: Any) -> tuple[Tensor, Any]:
        """`meanings` [rows, features] and `previous` [steps, rows, vocabulary] -> logits, shaped alike."""
        hidden, state = self.core(torch.cat([meanings.expand(len(previous), -1, -1), previous], -1), state)
        return self.logits(hidden), state


class SequenceListener(nn.Module):
    def __init__(
        self, features: int, vocabulary: int, length: int, cell: Cell, width: int, **shape: int
    ) -> None:
        super().__init__()
        self.core = _core(cell, vocabulary, width, length + 1, **shape)
        self.query = nn.Linear(width, features)
        self.query.weight.data /= _QUERY_GAIN

    def forward(self, heard: Tensor, state: Any) -> tuple[Tensor, Any]:
        """`heard` [steps, rows, vocabulary] -> queries [steps, rows, features]"""
        hidden, state = self.core(heard, state)
        return self.query_of(hidden), state

    def query_of(self, hidden: Tensor) -> Tensor:
        return _QUERY_GAIN * self.query(hidden)


def _core(cell: Cell, inputs: int, width: int, length: int, layers: int = 1, **shape: int) -> nn.Module:
    """Maps [steps, rows, inputs] and a state to [steps, rows, width] and the next state."""
    if cell == "transformer":
        return _Transformer(inputs, width, length, layers, **shape)
    core = (nn.GRU if cell == "gru" else nn.LSTM)(inputs, width, layers)
    core.get_parameter("weight_ih_l0").data *= _INPUT_GAIN
    core.get_parameter("bias_hh_l0").data[width : 2 * width] += _REMEMBERING
    return core


class _Transformer(nn.Module):
    """Causal. Its state is each layer's keys and values so far."""

    def __init__(self, inputs: int, width: int, length: int, layers: int, heads: int = HEADS) -> None:
        super().__init__()
        self.embedding = nn.Linear(inputs, width)
        nn.init.normal_(self.embedding.weight)
        self.places = nn.Parameter(torch.randn(length, 1, width))
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, inputs: Tensor, state: list[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
        done = state[0].shape[-2] if state else 0
        hidden, after = self.embedding(inputs) + self.places[done : done + len(inputs)], []
        for index, layer in enumerate(self.layers):
            hidden, pairs = layer(hidden, state[index] if state else None)
            after.append(pairs)
        return _HIDDEN_SCALE * self.norm(hidden), after


class _Layer(nn.Module):
    """torch's own layer cannot keep keys and values, and would read a word again for each symbol."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_in = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.attention_out = nn.Linear(width, width)
        self.dense = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(self, hidden: Tensor, before: Tensor | None) -> tuple[Tensor, Tensor]:
        """`before` is [keys and values, rows, heads, steps, size]."""
        projected = self.attention_in(hidden).unflatten(-1, (3, self.heads, -1)).permute(2, 1, 3, 0, 4)
        pairs = projected[1:] if before is None else torch.cat([before, projected[1:]], -2)
        steps, known = len(hidden), pairs.shape[-2]
        visible = torch.ones(steps, known, dtype=torch.bool, device=hidden.device).tril(known - steps)
        attended = nn.functional.scaled_dot_product_attention(projected[0], pairs[0], pairs[1], visible)
        hidden = hidden + self.attention_out(attended.permute(2, 0, 1, 3).flatten(2))
        return hidden + self.dense(hidden), pairs
