"""A GRU or LSTM on columns. It reads the weights of torch's module and gives what that would, but stacks.

A step is one product, of a matrix with [last output, input, 1], and then the cell's own arithmetic. Gradients
are written out by hand, since recording a dozen small operations a step costs more than doing them.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

_through_sigmoid, _through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward


class Layer(NamedTuple):
    """What one layer carries from step to step."""

    matrix: Tensor  # [copies, 4 x width, width + inputs + 1]
    output: Tensor  # [copies, width, rows]
    cell: Tensor  # likewise; only an LSTM uses it


def recur(core: nn.GRU | nn.LSTM, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
    """[copies, steps, features, rows] -> [copies, steps, width, rows], and the state after the last step."""
    if len(inputs) == 1 and inputs.is_cuda:  # where torch's own is a single kernel
        outputs, state = core(inputs[0].mT.contiguous(), state)
        return outputs.mT[None], state
    kind: Any = _GRU if isinstance(core, nn.GRU) else _LSTM
    if state is None:
        blank = inputs.new_zeros(len(inputs), core.hidden_size, inputs.shape[3])
        state = [Layer(_matrix(kind, len(inputs), *own), blank, blank) for own in core.all_weights]
    after = []
    for layer in state:
        inputs, cell = (
            _Steps.apply(kind, inputs, *layer) if torch.is_grad_enabled() else _play(kind, inputs, *layer)[:2]
        )
        after.append(Layer(layer.matrix, inputs[:, -1], cell))
    return inputs, after


def _matrix(kind: Any, copies: int, *weights: Tensor) -> Tensor:
    gates = weights[2].shape[-1]
    return kind.matrix(*(weight.view(copies, gates, -1) for weight in weights))


def _tanh(inputs: Tensor) -> Tensor:
    """In place. On some CPUs, torch's own takes three times as long."""
    return inputs.add_(inputs).sigmoid_().mul_(2).sub_(1)


class _GRU:
    """Its gates are reset, update, and the candidate's share from the last output and from the input."""

    @staticmethod
    def matrix(of_input: Tensor, of_output: Tensor, input_bias: Tensor, output_bias: Tensor) -> Tensor:
        gated = 2 * of_output.shape[2]
        recalled = torch.cat([of_output, torch.zeros_like(of_input), output_bias], 2)
        read = torch.cat([torch.zeros_like(of_output), of_input, input_bias], 2)
        return torch.cat([(recalled + read)[:, :gated], recalled[:, gated:], read[:, gated:]], 1)

    @staticmethod
    def step(gates: Tensor, before: Tensor, cell: Tensor, output: Tensor) -> Tensor:
        """Activates the `gates` [copies, 4, width, rows] in place, and fills `output`. Returns the cell."""
        gates[:, :2].sigmoid_()
        reset, update, recalled, new = gates.unbind(1)
        torch.lerp(_tanh(new.addcmul_(reset, recalled)), before, update, out=output)
        return cell

    @staticmethod
    def back(
        gates: Tensor,
        before: Tensor,
        cells: list[Tensor],
        of_output: Tensor,
        of_cell: Tensor,
        of_gates: Tensor,
    ) -> tuple[Tensor | None, Tensor]:
        """Fills the gradient `of_gates`. Returns what passes them by, to the last output and cell."""
        reset, update, recalled, new = gates.unbind(1)
        of_reset, of_update, of_recalled, of_new = of_gates.unbind(1)
        kept = of_output * update
        _through_tanh(of_output - kept, new, grad_input=of_new)
        _through_sigmoid((before - new).mul_(of_output), update, grad_input=of_update)
        _through_sigmoid(of_new * recalled, reset, grad_input=of_reset)
        torch.mul(of_new, reset, out=of_recalled)
        return kept, of_cell


class _LSTM:
    """Its gates are torch's: input, forget, candidate and output. Methods are as in `_GRU`."""

    @staticmethod
    def matrix(of_input: Tensor, of_output: Tensor, input_bias: Tensor, output_bias: Tensor) -> Tensor:
        return torch.cat([of_output, of_input, input_bias + output_bias], 2)

    @staticmethod
    def step(gates: Tensor, before: Tensor, cell: Tensor, output: Tensor) -> Tensor:
        gates[:, :2].sigmoid_()
        let_in, forget, new, let_out = gates.unbind(1)
        cell = (forget * cell).addcmul_(let_in, _tanh(new))
        torch.mul(let_out.sigmoid_(), _tanh(cell.clone()), out=output)
        return cell

    @staticmethod
    def back(
        gates: Tensor,
        before: Tensor,
        cells: list[Tensor],
        of_output: Tensor,
        of_cell: Tensor,
        of_gates: Tensor,
    ) -> tuple[Tensor | None, Tensor]:
        let_in, forget, new, let_out = gates.unbind(1)
        of_let_in, of_forget, of_new, of_let_out = of_gates.unbind(1)
        shown = _tanh(cells[1].clone())
        of_cell = _through_tanh(of_output * let_out, shown).add_(of_cell)
        _through_sigmoid(shown.mul_(of_output), let_out, grad_input=of_let_out)
        _through_sigmoid(of_cell * new, let_in, grad_input=of_let_in)
        _through_sigmoid(of_cell * cells[0], forget, grad_input=of_forget)
        _through_tanh(of_cell * let_in, new, grad_input=of_new)
        return None, of_cell.mul_(forget)


def _play(kind: Any, inputs: Tensor, matrix: Tensor, output: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
    """One layer through time. Returns its outputs, its last cell, and then all that the way back needs."""
    (copies, steps, _, rows), width = inputs.shape, output.shape[1]
    # [copies, steps + 1, width + inputs + 1, rows]. Each step writes its output into the next one's.
    read = inputs.new_empty(copies, steps + 1, matrix.shape[2], rows)
    hidden, given, ones = read.split([width, inputs.shape[2], 1], 2)
    outputs, gates, cells = hidden.unbind(1), [], [cell]
    outputs[0].copy_(output)
    given[:, :-1] = inputs
    ones.fill_(1)
    for step, own in enumerate(read.unbind(1)[:-1]):
        gates.append(torch.bmm(matrix, own).view(copies, 4, width, rows))
        cells.append(kind.step(gates[-1], outputs[step], cells[-1], outputs[step + 1]))
    return hidden[:, 1:], cells[-1], read, *gates, *cells


class _Steps(torch.autograd.Function):
    """`_play`, with its gradients."""

    @staticmethod
    def forward(
        ctx: Any, kind: Any, inputs: Tensor, matrix: Tensor, output: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        outputs, cell, *saved = _play(kind, inputs, matrix, output, cell)
        ctx.kind = kind
        ctx.save_for_backward(matrix, *saved)
        return outputs, cell

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor, of_cell: Tensor) -> tuple[Tensor | None, ...]:
        (matrix, read, *saved), (_, steps, width, _) = ctx.saved_tensors, of_outputs.shape
        gates, cells = saved[:steps], saved[steps:]
        back = (matrix[:, :, :-1] if ctx.needs_input_grad[1] else matrix[:, :, :width]).mT
        of_matrix, of_gates = torch.zeros_like(matrix), torch.empty_like(gates[0])
        of_output, of_inputs, flat = torch.zeros_like(of_cell), [], of_gates.flatten(1, 2)
        for step in reversed(range(steps)):
            own = read[:, step]
            of_output = of_output.add_(of_outputs[:, step])
            kept, of_cell = ctx.kind.back(
                gates[step], own[:, :width], cells[step : step + 2], of_output, of_cell, of_gates
            )
            of_matrix.baddbmm_(flat, own.mT)
            of_read = torch.bmm(back, flat)
            of_output = of_read[:, :width] if kept is None else kept.add_(of_read[:, :width])
            of_inputs.append(of_read[:, width:])
        inputs = torch.stack(of_inputs[::-1], 1) if ctx.needs_input_grad[1] else None
        return None, inputs, of_matrix, of_output, of_cell
