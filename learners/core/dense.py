"""Layers of ReLU units on columns, near the speed of their bare products.

Episodes go through a few steps at a time, so that a hidden layer is still in a CPU's cache for the next
product. Gradients are written out by hand, so that they add up in place, and each product can be taken the
way round that is faster: up to fivefold, if one of its sides is thin.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

_NUMBERS_AT_ONCE = 2**17  # of one layer: half a megabyte
_through_relu = torch.ops.aten.threshold_backward.grad_input


def dense(layers: Iterable[nn.Module], *parts: Tensor) -> Tensor:
    """[copies, steps, outputs, rows], from the features of all the `parts`, which need not be contiguous.

    `layers` are linear ones with a ReLU between each two, and perhaps after the last.
    """
    *earlier, last = layers
    copies, steps, _, rows = parts[0].shape
    linears: list[Any] = [layer for layer in (*earlier, last) if isinstance(layer, nn.Linear)]
    matrices = [layer.weight.view(copies, layer.out_features, -1) for layer in linears]
    biases = [layer.bias.view(copies, -1, 1) for layer in linears]
    if steps > 1 and parts[0].is_cpu and len(linears) > 1:
        firsts = matrices[0].split([part.shape[2] for part in parts], 2)
        outputs = _InChunks.apply(len(parts), len(biases), *parts, *firsts, *matrices[1:], *biases)
        return outputs.relu_() if isinstance(last, nn.ReLU) else outputs
    hidden = (torch.cat(parts, 2) if parts[1:] else parts[0]).transpose(1, 2).flatten(2)
    for matrix, bias in zip(matrices, biases, strict=True):
        hidden = torch.baddbmm(bias, matrix, hidden)
        if bias is not biases[-1] or isinstance(last, nn.ReLU):
            hidden = hidden.relu_()
    return hidden.view(copies, -1, steps, rows).transpose(1, 2)


class _InChunks(torch.autograd.Function):
    """Takes the numbers of parts and of layers, and then the tensors that `_grouped` tells apart."""

    @staticmethod
    def forward(ctx: Any, part_count: int, layer_count: int, *tensors: Tensor) -> Tensor:
        ctx.counts, kept = (part_count, layer_count), []
        parts, weights = _grouped(tensors, *ctx.counts)
        copies, steps, _, rows = parts[0].shape
        outputs = parts[0].new_empty(copies, steps, tensors[-1].shape[1], rows)
        for copy, some, inputs in _chunks(parts, tensors[-layer_count].shape[1]):
            firsts, matrices, biases = weights[copy]
            hidden = torch.addmm(biases[0], inputs[0], firsts[0].T)
            for part, matrix in zip(inputs[1:], firsts[1:], strict=True):
                hidden.addmm_(part, matrix.T)
            kept.append(hidden.relu_())
            for matrix, bias in zip(matrices[:-1], biases[1:-1], strict=True):
                kept.append(torch.addmm(bias, kept[-1], matrix.T).relu_())
            outputs[copy, some] = _as_steps(matrices[-1] @ kept[-1].T, rows)
        ctx.save_for_backward(*tensors, *kept)
        return outputs.add_(tensors[-1].unsqueeze(1))

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        (part_count, layer_count), wanted, saved = ctx.counts, ctx.needs_input_grad[2:], ctx.saved_tensors
        tensors, kept = saved[: len(wanted)], iter(saved[len(wanted) :])
        gradients: list[Any] = [
            torch.empty_like(each) if wanted[i] else None for i, each in enumerate(tensors[:part_count])
        ]
        gradients += [each.new_zeros(each.mT.shape).mT for each in tensors[part_count : 2 * part_count]]
        gradients += [each.new_zeros(each.shape) for each in tensors[2 * part_count :]]
        (parts, weights), (of_parts, of_weights) = (
            _grouped(each, *ctx.counts) for each in (tensors, gradients)
        )
        for copy, some, inputs in _chunks(parts, tensors[-layer_count].shape[1]):
            (firsts, matrices, _), (of_firsts, of_matrices, of_biases) = weights[copy], of_weights[copy]
            hidden, gradient = [next(kept) for _ in matrices], _as_cases(of_outputs[copy, some].contiguous())
            for layer in reversed(range(len(matrices))):
                of_biases[layer + 1].add_(gradient.sum(0))
                of_matrices[layer].addmm_(gradient.T, hidden[layer])
                gradient = gradient @ matrices[layer]
                _through_relu(gradient, hidden[layer], 0, grad_input=gradient)
            of_biases[0].add_(gradient.sum(0))
            for part, matrix, of_part, of_matrix in zip(inputs, firsts, of_parts, of_firsts, strict=True):
                of_matrix.T.addmm_(part.T, gradient)
                if of_part is not None:
                    of_part[copy, some] = _as_steps(matrix.T @ gradient.T, of_part.shape[3])
        return None, None, *gradients


def _grouped(tensors: Sequence[Tensor], parts: int, layers: int) -> tuple[Sequence[Tensor], list[Any]]:
    """The parts; and by copy, the first layer's matrix for each part, the later matrices, and the biases."""
    groups = (
        tensors[parts : 2 * parts],
        tensors[2 * parts : -layers],
        [bias[..., 0] for bias in tensors[-layers:]],
    )
    return tensors[:parts], list(zip(*(zip(*group, strict=True) for group in groups), strict=True))


def _chunks(parts: Sequence[Tensor], width: int) -> Iterator[tuple[int, slice, list[Tensor]]]:
    """A copy, some of its steps, and the parts there. Their size does not depend on the number of copies."""
    copies, steps, _, rows = parts[0].shape
    at_once = max(1, _NUMBERS_AT_ONCE // (rows * width))
    for copy, first in product(range(copies), range(0, steps, at_once)):
        some = slice(first, first + at_once)
        yield copy, some, [_as_cases(part[copy, some]) for part in parts]


def _as_cases(columns: Tensor) -> Tensor:
    """[steps, features, rows] -> [cases, features]. If that needs a copy, it keeps the order in memory."""
    return columns.transpose(0, 1).flatten(1).T if columns.stride(2) == 1 else columns.mT.flatten(0, 1)


def _as_steps(cases: Tensor, rows: int) -> Tensor:
    """[features, cases] -> [steps, features, rows]"""
    return cases.view(len(cases), -1, rows).transpose(0, 1)
