"""Putting a batch through a network in passes that fit in memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from learners.core.minibatches import Data
from learners.core.policy import Network

# From a network and its data to the mean loss over the active steps, and diagnostics. Each is [copies].
Loss = Callable[[Any, Any], tuple[Tensor, dict[str, Tensor]]]
# From a network and inputs [rows, ...] to outputs [rows, ...].
Job = Callable[[Any, Tensor], Tensor]


class Microbatches:
    """A pass has at most `pass_size` rows, or all of them if that is 0."""

    def __init__(self, network: Network, pass_size: int = 0) -> None:
        self.network, self.pass_size = network, pass_size

    @torch.no_grad()
    def compute(self, job: Job, inputs: Tensor) -> Tensor:
        return torch.cat([job(self.network, part) for part in inputs.split(self.pass_size or len(inputs))])

    def backward(self, loss: Loss, data: Data) -> dict[str, Tensor]:
        """Add the gradients of the whole batch's loss to the network's, and return its diagnostics."""
        if self.pass_size:
            return self._accumulate(loss, data, torch.arange(data.active.shape[1]))
        value, diagnostics = loss(self.network, data)
        value.sum().backward()
        return diagnostics

    def _accumulate(self, loss: Loss, data: Data, rows: Tensor) -> dict[str, Tensor]:
        """What these `rows` add to the gradients and diagnostics of all the `data`."""
        totals: dict[str, Any] = {}
        for chosen in rows.split(self.pass_size or len(rows)) if len(rows) else ():
            part = data.map(lambda tensor, chosen=chosen: tensor[:, chosen])
            share = part.active.sum() / data.active.sum()
            value, diagnostics = loss(self.network, part)
            (share * value).sum().backward()
            totals = {name: totals.get(name, 0) + share * found for name, found in diagnostics.items()}
        return totals
