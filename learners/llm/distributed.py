"""Microbatches that several processes share, through accelerate. Each holds a whole copy of the network.

The first process runs the experiment. The others only `serve` it, and take its weights when they change.
"""

from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast, broadcast_object_list, gather_object, reduce
from torch import Tensor

from learners.core.minibatches import Data
from learners.core.optimiser import Job, Loss, Microbatches
from learners.core.policy import Network


class DistributedMicrobatches(Microbatches):
    def __init__(self, network: Network, pass_size: int, state: PartialState) -> None:
        super().__init__(network, pass_size)
        self._state, self._changed = state, True
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._device = self._weights[0].device

    def compute(self, job: Job, inputs: Tensor) -> Tensor:
        return self._lead("_compute_share", job, inputs.cpu())

    def backward(self, loss: Loss, data: Data) -> dict[str, Tensor]:
        diagnostics = self._lead("_backward_share", loss, data.map(Tensor.cpu))
        self._changed = True  # by the step that follows
        return diagnostics

    def serve(self) -> None:
        """Until the first process sends None."""
        while request := broadcast_object_list([None])[0]:
            self._work(*request)

    def _lead(self, method: str, *arguments: Any) -> Any:
        changed, self._changed = self._changed, False
        broadcast_object_list([(changed, method, *arguments)])
        return self._work(changed, method, *arguments)

    def _work(self, changed: bool, method: str, *arguments: Any) -> Any:
        if changed:
            broadcast([weight.data for weight in self._weights])
        return getattr(self, method)(*arguments)

    def _compute_share(self, job: Job, inputs: Tensor) -> Tensor:
        own = inputs[self._rows(len(inputs))].to(self._device)
        found = [super().compute(job, own).cpu()] if len(own) else []
        return torch.cat(gather_object(found)).to(self._device)

    def _backward_share(self, loss: Loss, data: Data) -> dict[str, Tensor]:
        self.network.zero_grad()
        rows = self._rows(data.active.shape[1])
        own = self._accumulate(loss, data.map(lambda tensor: tensor.to(self._device)), rows)
        for weight in self._weights:
            weight.grad = reduce(torch.zeros_like(weight) if weight.grad is None else weight.grad, "sum")
        shares = gather_object([{name: value.cpu() for name, value in own.items()}])
        return {
            name: torch.stack([each[name] for each in shares if each]).sum(0).to(self._device)
            for name in shares[0]
        }

    def _rows(self, count: int) -> Tensor:
        return torch.arange(count).tensor_split(self._state.num_processes)[self._state.process_index]
