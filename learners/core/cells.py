"""A GRU or LSTM for a `stackable` network. torch's own modules cannot compute a stack of weights."""

from typing import Any

import torch
from torch import Tensor, nn

from learners.core.layers import tanh


def recur(core: nn.GRU | nn.LSTM, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
    """Compute what `core` would, on columns: [copies, steps, features, rows] -> [copies, steps, width, rows].

    Also returns the state after the last step. `state` is such a one, or None at the start.
    """
    copies, _, _, rows = inputs.shape
    is_lstm = isinstance(core, nn.LSTM)
    if copies == 1 and (is_lstm or inputs.is_cuda):  # where torch's own is a single kernel
        core.train(torch.is_grad_enabled())  # cuDNN has no gradient in eval mode, and there is no dropout
        outputs, state = core(inputs[0].mT.contiguous(), state)
        return outputs.mT[None], state
    blank = inputs.new_zeros(copies, core.hidden_size, rows)
    before, after = state or [(blank, blank)] * core.num_layers, []
    for weights, (hidden, cell) in zip(core.all_weights, before, strict=True):
        gates = weights[2].shape[-1]
        of_input, of_hidden, input_bias, hidden_bias = (each.view(copies, gates, -1) for each in weights)
        steps = []
        for step in inputs.unbind(1):
            read = torch.baddbmm(input_bias, of_input, step)
            recalled = torch.baddbmm(hidden_bias, of_hidden, hidden)
            if is_lstm:
                hidden, cell = lstm_step(read, recalled, cell)
            else:
                hidden = gru_step(read, recalled, hidden)
            steps.append(hidden)
        inputs = torch.stack(steps, 1)
        after.append((hidden, cell))
    return inputs, after


def gru_step(read: Tensor, recalled: Tensor, hidden: Tensor) -> Tensor:
    """A GRU's next state, from the gates' sums over its input (`read`) and over its state (`recalled`).

    Those are [any, 3 x width, ...], with the gates in torch's order, and `hidden` is [any, width, ...].
    """
    gated = 2 * hidden.shape[1]
    (read, read_new), (recalled, recalled_new) = read.split(gated, 1), recalled.split(gated, 1)
    reset, update = (read + recalled).sigmoid_().chunk(2, 1)
    return tanh(torch.addcmul(read_new, reset, recalled_new)).lerp(hidden, update)


def lstm_step(read: Tensor, recalled: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """An LSTM's next output and cell. The arguments are as for `gru_step`, with four gates."""
    let_in, forget, new, let_out = (read + recalled).chunk(4, 1)
    cell = torch.addcmul(forget.sigmoid() * cell, let_in.sigmoid(), tanh(new))
    return let_out.sigmoid() * tanh(cell), cell
