"""The networks that play the rows of a vector environment."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from learners.core.heads import ActionFormat
from learners.core.policy import Policy


class JointPolicy:
    """Row i is played by `networks[seating[i]]`. Networks without a row are left out.

    Where the networks are stacks, each copy has its own stretch of the rows, all seated alike.
    """

    def __init__(self, networks: Sequence[Policy], seating: Tensor, actions: ActionFormat) -> None:
        self.device = next(networks[0].parameters()).device
        seated, seating = seating.unique(return_inverse=True)
        self.networks = [networks[index] for index in seated.tolist()]
        self.seating, self.actions, self.copies = seating.to(self.device), actions, networks[0].copies
        self._rows = [(seating == index).nonzero()[:, 0].to(self.device) for index in range(len(seated))]
        self._row_order = torch.cat(self._rows).argsort()

    def share(self, tensor: Tensor, member: int) -> Tensor:
        """The rows of `tensor` [steps, rows, ...] that one network plays."""
        return tensor if len(self.networks) == 1 else tensor.index_select(1, self._rows[member])

    def join(self, shares: Sequence[Tensor]) -> Tensor:
        """The inverse of `share`, given every network's."""
        if len(shares) == 1:
            return shares[0]
        rows_last = torch.cat([share.movedim(1, -1) for share in shares], -1)  # where torch is fastest
        return rows_last.gather(-1, self._row_order.expand_as(rows_last)).movedim(-1, 1)

    def fresh_memory(self) -> list[Any]:
        return [None] * len(self.networks)

    def logits(self, observations: Tensor, memory: list[Any]) -> tuple[list[Tensor], list[Any]]:
        """Each head's logits [rows, size] for one step's `observations` [rows, size], and the next memory."""
        outputs = [
            network(self.share(observations[None], member), memory[member])
            for member, network in enumerate(self.networks)
        ]
        by_head = zip(*(heads for heads, _ in outputs), strict=True)
        logits = [self.join([head.logits for head in heads])[0] for heads in by_head]
        return logits, [after for _, after in outputs]
