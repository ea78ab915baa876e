"""A GRU or LSTM over many words as a tree: words that begin alike are in one state, which is computed once.

It reads the weights of a `SequenceSpeaker` or `SequenceListener`, and gives what they would.
"""

from typing import Any, cast

import numpy as np
from torch import Tensor, nn

from learners.core.cells import gru_step, lstm_step
from learners.core.columns import as_tensor
from learners.language.sequences import SequenceListener, SequenceSpeaker


def can_branch(part: nn.Module) -> bool:
    core = part.module.core if isinstance(part, SequenceSpeaker | SequenceListener) else None
    # A stack of networks has one more axis, and each of them would have a tree of its own.
    return (
        isinstance(core, nn.GRU | nn.LSTM)
        and core.num_layers == 1
        and cast(Tensor, core.weight_hh_l0).ndim == 2
    )


class Tree:
    """Starts with a node for each of the `meanings` [nodes, features], after one blank step.

    `place` [rows] is the node that each row has reached, and `hidden` [nodes, width] their output.
    """

    def __init__(self, core: Any, meanings: Tensor, place: np.ndarray) -> None:
        self._core, self.place, features = core, place, meanings.shape[1]
        of_meanings, of_symbols = core.weight_ih_l0.split([features, core.input_size - features], 1)
        self._of_symbols = nn.functional.pad(
            of_symbols.T, (0, 0, 1, 0)
        )  # [1 + vocabulary, gates]: a blank first
        self._meant = nn.functional.linear(meanings, of_meanings, core.bias_ih_l0)  # [first nodes, gates]
        self._roots = np.arange(len(meanings))
        if not features:  # a listener's one first node, which may as well be part of every symbol
            self._of_symbols = self._of_symbols + self._meant
        self._has_meanings = bool(features)
        self.hidden = self._kept = meanings.new_zeros(len(meanings), core.hidden_size)
        self._step(self._meant, core.bias_hh_l0.expand_as(self._meant), self._kept)

    def grow(self, symbols: np.ndarray) -> None:
        """Each row reads one of the `symbols` [rows], or a blank for -1."""
        core, vocabulary = self._core, len(self._of_symbols)
        nodes, self.place = np.unique(self.place * vocabulary + symbols + 1, return_inverse=True)
        parents, last = np.divmod(nodes, vocabulary)
        read = _rows(self._of_symbols, last)
        if self._has_meanings:
            self._roots = self._roots[parents]
            read = read.add_(_rows(self._meant, self._roots))
        # The costly product is taken once for a parent, not for each of its children.
        recalled = nn.functional.linear(self.hidden, core.weight_hh_l0, core.bias_hh_l0)
        self._step(read, _rows(recalled, parents), _rows(self._kept, parents))

    def _step(self, read: Tensor, recalled: Tensor, kept: Tensor) -> None:
        """`kept` is a GRU's state, or an LSTM's cell."""
        if isinstance(self._core, nn.GRU):
            self.hidden = self._kept = gru_step(read, recalled, kept)
        else:
            self.hidden, self._kept = lstm_step(read, recalled, kept)


def _rows(table: Tensor, numbers: np.ndarray) -> Tensor:
    return table.index_select(0, as_tensor(numbers, table))
