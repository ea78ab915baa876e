"""Speakers and listeners that go symbol by symbol: a GRU, an LSTM or a transformer, and a linear layer."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from learners.core.cells import recur
from learners.core.columns import linear
from learners.language.parts import Listener, Sizes, Speaker
from learners.language.transformer import Transformer

Cell = Literal["gru", "lstm", "transformer"]

# A first code that already depends strongly on the meaning gives a listener something to learn from.
_INPUT_GAIN, _LOGIT_GAIN = 4.0, 3.0
QUERY_GAIN = 3.0  # lets a belief grow sharp at the layers' learning rate
_REMEMBERING = 2.0  # added to the bias of the gate that keeps the state


class SequenceSpeaker(Speaker):
    """Each step reads the meaning and the symbol before."""

    stackable = hears_itself = True

    def __init__(self, sizes: Sizes, cell: Cell, width: int, **shape: int) -> None:
        super().__init__()
        core = _core(cell, sizes.features + sizes.vocabulary, width, sizes.length, **shape)
        logits = nn.Linear(width, sizes.vocabulary)
        logits.weight.data *= _LOGIT_GAIN
        # Checkpoints have these weights under `module`, as they have a user's.
        self.module: Any = nn.ModuleDict({"core": core, "logits": logits})

    def forward(self, meanings: Tensor, previous: Tensor, state: Any) -> tuple[Tensor, Any]:
        inputs = torch.cat([meanings.expand(-1, previous.shape[1], -1, -1), previous], 2)
        hidden, state = _read(self.module.core, inputs, state)
        return linear(self.module.logits, hidden), state


class SequenceListener(Listener):
    stackable = True

    def __init__(self, sizes: Sizes, cell: Cell, width: int, **shape: int) -> None:
        super().__init__()
        core = _core(cell, sizes.vocabulary, width, sizes.length + 1, **shape)
        query = nn.Linear(width, sizes.features)
        query.weight.data /= QUERY_GAIN
        self.module: Any = nn.ModuleDict({"core": core, "query": query})

    def forward(self, heard: Tensor, state: Any, *unseen: Tensor) -> tuple[Tensor, Any]:
        hidden, state = _read(self.module.core, heard, state)
        return QUERY_GAIN * linear(self.module.query, hidden), state


def _core(cell: Cell, inputs: int, width: int, length: int, layers: int = 1, **shape: int) -> nn.Module:
    if cell == "transformer":
        return Transformer(inputs, width, length, layers, **shape)
    core = (nn.GRU if cell == "gru" else nn.LSTM)(inputs, width, layers)
    core.get_parameter("weight_ih_l0").data *= _INPUT_GAIN
    core.get_parameter("bias_hh_l0").data[width : 2 * width] += _REMEMBERING
    return core


def _read(core: Any, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
    return core(inputs, state) if isinstance(core, Transformer) else recur(core, inputs, state)
