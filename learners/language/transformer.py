"""A small causal transformer that stacks. Inside, tensors are [copies, steps, rows, width]."""

from typing import Any

import torch
from torch import Tensor, nn

from learners.core.columns import per_copy

HEADS = 2
_HIDDEN_SCALE = 0.3  # brings its output to about the size of a GRU's


class Transformer(nn.Module):
    """Takes and gives columns. Its state is each layer's keys and values so far."""

    def __init__(self, inputs: int, width: int, length: int, layers: int, heads: int = HEADS) -> None:
        super().__init__()
        self.embedding = _Linear(inputs, width)
        nn.init.normal_(self.embedding.weight)
        self.places = nn.Parameter(torch.randn(length, 1, width))
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.norm = _Norm(width)

    def forward(self, inputs: Tensor, state: list[Any] | None) -> tuple[Tensor, list[Any]]:
        done = state[0][0].shape[-2] if state else 0
        places = per_copy(self.places, 3)[:, 0, done : done + inputs.shape[1]]
        hidden, after = self.embedding(inputs.mT) + places, []
        for index, layer in enumerate(self.layers):
            hidden, pairs = layer(hidden, state[index] if state else None)
            after.append(pairs)
        return (_HIDDEN_SCALE * self.norm(hidden)).mT, after


class _Layer(nn.Module):
    """torch's own layer cannot keep keys and values, and would read a word again for each symbol."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_in = nn.Sequential(_Norm(width), _Linear(width, 3 * width))
        self.attention_out = _Linear(width, width)
        self.dense = nn.Sequential(_Norm(width), _Linear(width, width), nn.ReLU(), _Linear(width, width))

    def forward(self, hidden: Tensor, before: list[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
        """`before` are the keys and the values, each [copies, rows x heads, steps, size]."""
        copies, steps, rows, _ = hidden.shape
        queries, *pairs = (
            part.reshape(copies, steps, rows * self.heads, -1).transpose(1, 2)
            for part in self.attention_in(hidden).chunk(3, -1)
        )
        if before:
            pairs = [torch.cat(both, 2) for both in zip(before, pairs, strict=True)]
        known = pairs[0].shape[2]
        visible = torch.ones(steps, known, dtype=torch.bool, device=hidden.device).tril(known - steps)
        attended = nn.functional.scaled_dot_product_attention(queries, pairs[0], pairs[1], visible)
        hidden = hidden + self.attention_out(attended.transpose(1, 2).reshape_as(hidden))
        return hidden + self.dense(hidden), pairs


class _Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        outputs = torch.baddbmm(
            per_copy(self.bias, 1), inputs.flatten(1, 2), per_copy(self.weight, 2)[:, 0].mT
        )
        return outputs.view(*inputs.shape[:3], -1)


class _Norm(nn.LayerNorm):
    def forward(self, inputs: Tensor) -> Tensor:
        normalised = nn.functional.layer_norm(inputs, self.normalized_shape)
        return torch.addcmul(per_copy(self.bias, 1)[:, None], normalised, per_copy(self.weight, 1)[:, None])
