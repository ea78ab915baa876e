"""One network's training data, and its division into minibatches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields

import torch
from torch import Tensor


@dataclass
class Batch:
    """Whole episodes, one per row.

    With one column of advantages, the heads share it and one probability ratio. With a column per
    head, each head has its own.
    """

    observations: Tensor  # [steps + 1, rows, size]
    hindsight: Tensor  # [steps + 1 or 1, rows, ...]
    actions: list[Tensor]  # per head, [steps, rows, ...]
    log_probs: Tensor  # [steps, rows, heads]
    active: Tensor  # [steps, rows]
    values: Tensor  # [steps, rows]
    value_targets: Tensor  # [steps, rows]
    advantages: Tensor  # [steps, rows, 1 or heads]
    credited: Tensor  # [steps, rows, 1 or heads]: where an advantage counts

    def map(self, select: Callable[[Tensor], Tensor]) -> "Batch":
        tensors = {f.name: select(getattr(self, f.name)) for f in fields(self) if f.name != "actions"}
        return Batch(actions=[select(action) for action in self.actions], **tensors)


def minibatches(batch: Batch, count: int, generator: torch.Generator) -> Iterator[Batch]:
    """Up to `count` random parts. Rows stay whole, so that memory can be recomputed from their start."""
    if count == 1:
        yield batch
        return
    order = torch.randperm(batch.active.shape[1], generator=generator, device=batch.active.device)
    for rows in order.tensor_split(min(count, len(order))):
        yield batch.map(lambda tensor, rows=rows: tensor[:, rows])  # type: ignore[misc]
