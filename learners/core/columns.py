"""Layers for a `stackable` network. Its tensors are [copies, steps, features, rows]."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

_NUMBERS_IN_CACHE = 2**18  # 1 MB
_ROWS_IN_CACHE = 8000  # not a power of 2, at which the rows of a layer would compete for cache lines


def to_columns(rows: Tensor, copies: int) -> Tensor:
    """[steps, rows, features] -> [copies, steps, features, rows of a copy], which the layers here take.

    Rows come last because torch is many times slower along a short last axis.
    """
    return as_columns(rows, copies).contiguous()


def as_columns(rows: Tensor, copies: int) -> Tensor:
    """What `to_columns` gives, but as a view. A product of matrices reads either order as fast."""
    return rows.unflatten(1, (copies, -1)).permute(1, 0, 3, 2)


def to_rows(columns: Tensor) -> Tensor:
    """The inverse of `to_columns`. In memory, the rows stay last."""
    return columns.permute(2, 1, 0, 3).flatten(2).permute(1, 2, 0)


def per_copy(weight: Tensor, dimensions: int) -> Tensor:
    """View a weight, stacked or not, as [copies, 1, ...]. A lone network's has so many `dimensions`."""
    return weight.view(-1, 1, *weight.shape[-dimensions:])


def as_tensor(array: np.ndarray, like: Tensor) -> Tensor:
    """The `array` on the device of `like`. What needs no gradient is quicker to work out in NumPy."""
    tensor = torch.from_numpy(array)
    return tensor if like.is_cpu else tensor.to(like.device)


def affine(layer: nn.Module, inputs: Tensor, gain: float = 1) -> Tensor:
    """A linear `layer` on one step, of `inputs` [copies, features, rows] times a `gain`."""
    copies, features, _ = inputs.shape
    weight, bias = layer.weight.view(copies, -1, features), layer.bias.view(copies, -1, 1)  # type: ignore[operator]
    return torch.baddbmm(bias, weight, inputs, alpha=gain)


class TwoLayers(nn.Sequential):
    """A hidden layer and an output layer, on [copies, steps, features, rows]."""

    def __init__(self, inputs: int, width: int, outputs: int, activation: nn.Module) -> None:
        super().__init__(nn.Linear(inputs, width), activation, nn.Linear(width, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        first, activation, second = self
        copies, steps, features, rows = inputs.shape
        # As a weight on a constant input, the bias needs no pass of its own over the wide hidden layer.
        inputs = torch.cat([inputs.transpose(1, 2), inputs.new_ones(copies, 1, steps, rows)], 1).flatten(2)
        into = torch.cat([first.weight, first.bias.unsqueeze(-1)], -1).view(copies, -1, features + 1)  # type: ignore[list-item,operator]
        out_of, bias = second.weight.view(copies, -1, into.shape[1]), second.bias.view(copies, -1, 1)  # type: ignore[operator]
        # A CPU is up to three times as fast on as many copies at a time as fit its cache.
        fitting = max(1, _NUMBERS_IN_CACHE // (into.shape[1] * steps * rows))
        if fitting >= copies or not inputs.is_cpu:
            outputs = out_of.bmm(activation(into.bmm(inputs)))
        else:
            groups = zip(inputs.split(fitting), into.split(fitting), out_of.split(fitting), strict=True)
            outputs = torch.cat([last.bmm(activation(hidden.bmm(part))) for part, hidden, last in groups])
        return (outputs + bias).view(copies, -1, steps, rows).transpose(1, 2)


def linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Apply a linear `layer` to columns: [copies, steps, inputs, rows] -> [copies, steps, outputs, rows]."""
    return (per_copy(layer.weight, 2) @ inputs).add_(per_copy(layer.bias, 1).unsqueeze(-1))


def dense(layers: Iterable[nn.Module], *parts: Tensor) -> Tensor:
    """Apply linear layers and activations to the features of all the `parts`, each of which is columns."""
    copies, steps, _, rows = parts[0].shape
    # [copies, features, steps x rows]: one long product for each layer is faster than one for each step.
    inputs = (torch.cat([part.mT for part in parts], 3) if parts[1:] else parts[0].mT).flatten(1, 2).mT

    def apply(hidden: Tensor) -> Tensor:
        for layer in layers:
            if isinstance(layer, nn.Linear):
                weight = layer.weight.view(copies, layer.out_features, -1)
                hidden = weight.bmm(hidden).add_(layer.bias.view(copies, -1, 1))
            else:
                hidden = layer(hidden)
        return hidden

    is_split = inputs.is_cpu and steps * rows > _ROWS_IN_CACHE
    outputs = torch.cat(list(map(apply, inputs.split(_ROWS_IN_CACHE, 2))), 2) if is_split else apply(inputs)
    return outputs.view(copies, -1, steps, rows).transpose(1, 2)
