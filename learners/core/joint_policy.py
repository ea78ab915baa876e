"""The networks that play the rows of a vector environment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import Any

import torch
from torch import Tensor

from learners.core import stacking
from learners.core.heads import ActionFormat
from learners.core.policy import Policy
from learners.core.randomness import global_generator


@dataclass(eq=False)
class Stack:
    """Networks that are computed as one, or else a lone network, with the rows that they play.

    A network that is not stackable may be a user's, with dropout or noise. It rests in eval mode. In
    training it has random numbers of its own, which neither a resume nor the other runs of a batch change.
    """

    network: Policy
    indices: tuple[int, ...]  # among one run's networks: several, if it is a stack of a population's
    runs: slice  # that it plays for: several, if it is a stack of a batch's
    rows: Tensor = field(init=False)
    _seeds: Random | None = None

    @property
    def index(self) -> int:
        return self.indices[0]

    @contextmanager
    def training(self, seed: int) -> Iterator[None]:
        """Train mode, with random numbers that follow from `seed`. The caller's are left alone."""
        generator = global_generator(self.rows.device)
        before, self._seeds = generator.get_state(), Random(f"{seed} {self.index}")
        self.network.train()
        try:
            self.reseed()
            yield
        finally:
            self.network.eval()
            self._seeds = None
            generator.set_state(before)

    def reseed(self) -> int | None:
        """In `training`, give torch's global generator this network's next seed, and return that."""
        if self._seeds is None:
            return None
        global_generator(self.rows.device).manual_seed(seed := self._seeds.getrandbits(63))
        return seed


class JointPolicy:
    """Who plays each row of a vector environment.

    Each run has its own stretch of the rows, in which row i is played by `networks[run][seating[i]]`.
    Networks without a row are left out. The runs' corresponding networks form a stack. In a population,
    which is a lone run whose agents each have `seats` networks, those of one seat with equally many rows do.
    Stacking moves a network's weights, so it can be in only one stack that learns.
    """

    def __init__(
        self,
        networks: Sequence[Sequence[Policy]],
        seating: Tensor,
        actions: ActionFormat,
        seats: int = 0,
    ) -> None:
        self.device = next(networks[0][0].parameters()).device
        self.actions, self.runs, self.as_one = actions, len(networks), seats > 0
        assert self.runs == 1 or not seats
        groups = defaultdict(list)
        for index, rows in enumerate(seating.bincount().tolist()):
            if rows:
                is_stacked = seats and networks[0][index].stackable
                groups[(rows, index % seats) if is_stacked else (0, index)].append(index)
        self.stacks: list[Stack] = []
        for indices in groups.values():
            stacked = stacking.stack([each[index] for each in networks for index in indices])
            size = self.runs // len(stacked)
            self.stacks += [
                Stack(network, tuple(indices), slice(place * size, (place + 1) * size))
                for place, network in enumerate(stacked)
            ]
        self._unstackable = [stack for stack in self.stacks if not stack.network.stackable]
        self.reseat(seating)

    @contextmanager
    def training(self, seeds: Sequence[int]) -> Iterator[None]:
        """Train mode for an update, from each run's seed for it."""
        with ExitStack() as modes:
            for stack in self._unstackable:
                modes.enter_context(stack.training(seeds[stack.runs.start]))
            yield

    def reseat(self, seating: Tensor) -> None:
        """Share out the rows anew. Every network must keep its number of rows."""
        self.seats, counts = seating, seating.bincount().tolist()  # of one run
        by_network, runs = seating.argsort(stable=True).split(counts), torch.arange(self.runs)[:, None]
        for stack in self.stacks:
            own = torch.cat([by_network[index] for index in stack.indices])
            stack.rows = (runs[stack.runs] * len(seating) + own).flatten().to(self.device)
        # [rows]: a number for each network of each run
        self.seating = (seating * self.runs + runs).flatten().to(self.device)
        self._row_order = torch.cat([stack.rows for stack in self.stacks]).argsort()
        self._is_one_network = len(self.stacks) == len(self.stacks[0].indices) == 1

    def share(self, tensor: Tensor, stack: Stack) -> Tensor:
        """The rows of `tensor` [steps, rows, ...] that one network plays."""
        return tensor if self._is_one_network else tensor.index_select(1, stack.rows)

    def join(self, shares: Sequence[Tensor]) -> Tensor:
        """The inverse of `share`, given every stack's."""
        if self._is_one_network:
            return shares[0]
        rows_last = torch.cat([share.movedim(1, -1) for share in shares], -1)  # where torch is fastest
        return rows_last.gather(-1, self._row_order.expand_as(rows_last)).movedim(-1, 1)

    def fresh_memory(self) -> list[Any]:
        return [None] * len(self.stacks)

    def logits(self, observations: Tensor, memory: list[Any]) -> tuple[list[Tensor], list[Any]]:
        """Each head's logits [rows, size] for one step's `observations` [rows, size], and the next memory."""
        outputs = []
        for stack, own in zip(self.stacks, memory, strict=True):
            stack.reseed()
            outputs.append(stack.network(self.share(observations[None], stack), own))
        by_head = zip(*(heads for heads, _ in outputs), strict=True)
        logits = [self.join([head.logits for head in heads])[0] for heads in by_head]
        return logits, [after for _, after in outputs]

    def remember(self, memory: list[Any], actions: list[Tensor]) -> list[Any]:
        return [
            stack.network.remember(own, [self.share(each[None], stack)[0] for each in actions])
            if stack.network.hears_itself
            else own
            for stack, own in zip(self.stacks, memory, strict=True)
        ]

    def features(self, memory: list[Any]) -> Tensor | None:
        """What the networks make of their episodes so far, [rows, features]. None if one does not say."""
        shares = [stack.network.features(own) for stack, own in zip(self.stacks, memory, strict=True)]
        known = [share[None] for share in shares if share is not None]
        return self.join(known)[0] if len(known) == len(shares) else None
