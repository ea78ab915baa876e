"""The networks that play the rows of a vector environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from learners.core.heads import ActionFormat
from learners.core.policy import Policy
from learners.core.stacking import stack


@dataclass(frozen=True, eq=False)
class Member:
    network: Policy
    index: int  # among one run's networks
    runs: slice  # that it plays for: several, if it is a stack
    rows: Tensor


class JointPolicy:
    """Each run has its own stretch of the rows, in which row i is played by `networks[run][seating[i]]`.

    Networks without a row are left out.
    """

    def __init__(self, networks: Sequence[Sequence[Policy]], seating: Tensor, actions: ActionFormat) -> None:
        self.device, self.actions, self.runs = (
            next(networks[0][0].parameters()).device,
            actions,
            len(networks),
        )
        self.seats = seating  # of one run
        rows = torch.arange(self.runs * len(seating)).view(self.runs, -1)
        self.members: list[Member] = []
        for index in seating.unique().tolist():
            stacks = stack([each[index] for each in networks])
            size = self.runs // len(stacks)
            for place, network in enumerate(stacks):
                runs = slice(place * size, (place + 1) * size)
                own = rows[runs, seating == index].flatten().to(self.device)
                self.members.append(Member(network, index, runs, own))
        # [rows]: a number for each network of each run
        self.seating = (seating * self.runs + rows // len(seating)).flatten().to(self.device)
        self._row_order = torch.cat([member.rows for member in self.members]).argsort()

    def share(self, tensor: Tensor, member: Member) -> Tensor:
        """The rows of `tensor` [steps, rows, ...] that one network plays."""
        return tensor if len(self.members) == 1 else tensor.index_select(1, member.rows)

    def join(self, shares: Sequence[Tensor]) -> Tensor:
        """The inverse of `share`, given every member's."""
        if len(shares) == 1:
            return shares[0]
        rows_last = torch.cat([share.movedim(1, -1) for share in shares], -1)  # where torch is fastest
        return rows_last.gather(-1, self._row_order.expand_as(rows_last)).movedim(-1, 1)

    def fresh_memory(self) -> list[Any]:
        return [None] * len(self.members)

    def logits(self, observations: Tensor, memory: list[Any]) -> tuple[list[Tensor], list[Any]]:
        """Each head's logits [rows, size] for one step's `observations` [rows, size], and the next memory."""
        outputs = [
            member.network(self.share(observations[None], member), own)
            for member, own in zip(self.members, memory, strict=True)
        ]
        by_head = zip(*(heads for heads, _ in outputs), strict=True)
        logits = [self.join([head.logits for head in heads])[0] for heads in by_head]
        return logits, [after for _, after in outputs]

    def remember(self, memory: list[Any], actions: list[Tensor]) -> list[Any]:
        return [
            member.network.remember(own, [self.share(each[None], member)[0] for each in actions])
            if member.network.hears_itself
            else own
            for member, own in zip(self.members, memory, strict=True)
        ]

    def features(self, memory: list[Any]) -> Tensor | None:
        """[rows, features], if every network has any."""
        shares = [member.network.features(own) for member, own in zip(self.members, memory, strict=True)]
        known = [share[None] for share in shares if share is not None]
        return self.join(known)[0] if len(known) == len(shares) else None
