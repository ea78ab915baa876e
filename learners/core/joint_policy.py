"""The networks that play the rows of a vector environment."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from learners.core import stacking
from learners.core.heads import ActionFormat
from learners.core.policy import Policy
from learners.core.randomness import global_generator

_MOST_COPIES = 4  # of each network, on average, in a merged stack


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
    Given the `rates` of a lone run's networks, those with equally many rows that learn at one rate do.
    Stacking moves a network's weights, so it can be in only one stack that learns.
    """

    def __init__(
        self,
        networks: Sequence[Sequence[Policy]],
        seating: Tensor,
        actions: ActionFormat,
        seats: int = 0,
        rates: Sequence[float] = (),
    ) -> None:
        self.device = next(networks[0][0].parameters()).device
        self.actions, self.runs, self.as_one = actions, len(networks), seats > 0
        assert self.runs == 1 or not (seats or rates)
        groups: dict[Any, list[int]] = defaultdict(list)
        for index, rows in enumerate(seating.bincount().tolist()):
            kin = (rows, index % seats) if seats else (rows, rates[index]) if rates and rates[index] else None
            if rows:
                groups[kin if kin and networks[0][index].stackable else index].append(index)
        self.stacks: list[Stack] = []
        for indices in groups.values():
            stacked = stacking.stack([each[index] for each in networks for index in indices])
            size = self.runs // len(stacked)
            self.stacks += [
                Stack(network, tuple(indices), slice(place * size, (place + 1) * size))
                for place, network in enumerate(stacked)
            ]
        self._unstackable = [stack for stack in self.stacks if not stack.network.stackable]
        self.reads_columns = all(stack.network.reads_columns for stack in self.stacks)
        self._merged: Policy | None = None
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

    def merged(self) -> "JointPolicy":
        """Players that act as these do with their present weights, but in one call where that is possible.

        A step costs more in calls than in arithmetic. So the rows are cut into equal blocks, and one stack
        holds a copy of each block's network. The networks must all come from one learner.
        """
        shares = [len(stack.rows) // stack.network.copies for stack in self.stacks]
        block, networks = math.gcd(*shares), [stack.network for stack in self.stacks]
        copies = len(self.seating) // block
        if len(networks) == 1 or self._unstackable or copies > _MOST_COPIES * sum(n.copies for n in networks):
            return self
        network = self._merged = self._merged or copy.deepcopy(networks[0])
        network.copies = copies
        for whole, *parts in zip(
            network.parameters(), *(each.parameters() for each in networks), strict=True
        ):
            owns = (
                part.data if n.copies > 1 else [part.data] for part, n in zip(parts, networks, strict=True)
            )
            whole.data = torch.stack(
                [
                    one
                    for own, share in zip(owns, shares, strict=True)
                    for one in own
                    for _ in range(share // block)
                ]
            )
        players, stack = copy.copy(self), Stack(network, (), slice(0, self.runs))
        players.stacks, stack.rows = [stack], torch.cat([each.rows for each in self.stacks])
        return players

    def share(self, tensor: Tensor, stack: Stack) -> Tensor:
        """The rows of `tensor` [steps, rows, ...] that one network plays."""
        if self._is_one_network:
            return tensor
        if tensor.stride(1) > 1:
            return tensor.index_select(1, stack.rows)
        return _of_last_axis(tensor.movedim(1, -1), stack.rows).movedim(-1, 1)

    def join(self, shares: Sequence[Tensor]) -> Tensor:
        """The inverse of `share`, given every stack's."""
        if self._is_one_network:
            return shares[0]
        rows_last = [share.movedim(1, -1) for share in shares]  # where torch is fastest
        joined = torch.cat(rows_last, -1) if shares[1:] else rows_last[0]
        return _of_last_axis(joined, self._row_order).movedim(-1, 1)

    def as_input(self, observations: Any) -> Tensor:
        """One step's `observations` [rows, size], as the networks take them."""
        tensor = torch.from_numpy(observations) if isinstance(observations, np.ndarray) else observations
        tensor = tensor if tensor.device == self.device else tensor.to(self.device)
        return tensor if self.reads_columns else tensor.contiguous()

    def fresh_memory(self) -> list[Any]:
        return [None] * len(self.stacks)

    def logits(self, observations: Tensor, memory: list[Any]) -> tuple[list[Tensor], list[Any]]:
        """Each head's logits [rows, size] for one step's `observations` [rows, size], and the next memory."""
        outputs, step = [], self.as_input(observations)[None]
        for stack, own in zip(self.stacks, memory, strict=True):
            stack.reseed()
            outputs.append(stack.network(self.share(step, stack), own))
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


def _of_last_axis(tensor: Tensor, places: Tensor) -> Tensor:
    """`tensor[..., places]`, in the fastest of torch's ways."""
    if tensor.dtype == torch.float32 and tensor.is_contiguous():
        return tensor.flatten(0, -2).index_select(1, places).view(*tensor.shape[:-1], len(places))
    return tensor.gather(-1, places.expand(*tensor.shape[:-1], -1))
