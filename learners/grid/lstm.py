"""An LSTM that forgets where an episode begins."""

import torch
from torch import Tensor, nn

# Without it a new cell halves its state at each step, and a cue fades before it can be found useful.
FORGET_BIAS = 3.0


class LSTMMemory(nn.Module):
    """Its memory is h and c side by side."""

    def __init__(self, inputs: int, width: int, forget_bias: float = FORGET_BIAS) -> None:
        super().__init__()
        self.width, self.memory_size = width, 2 * width
        self.lstm = nn.LSTM(inputs, width)
        self.get_parameter("lstm.bias_hh_l0").data[width : 2 * width] += forget_bias

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """[steps, rows, inputs], [rows, memory_size], [steps, rows] -> [steps, rows, width], new memory"""
        kept = ~starts[..., None]
        if len(inputs) > 1 and not starts[1:].any():
            h, c = (memory * kept[0])[None].chunk(2, -1)
            outputs, (h, c) = self.lstm(inputs, (h.contiguous(), c.contiguous()))
            return outputs, torch.cat([h[0], c[0]], -1)
        # nn.LSTM cannot forget midway, and is slow to set up for a single step.
        h, c = memory.chunk(2, -1)
        states = []
        for step, keep in zip(inputs, kept.to(inputs.dtype), strict=True):
            h, c = torch.lstm_cell(step, (h * keep, c * keep), *self.lstm.all_weights[0])
            states.append(h)
        return torch.stack(states), torch.cat([h, c], -1)
