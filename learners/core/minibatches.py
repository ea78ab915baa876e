"""One network's training data, and its division into minibatches."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from learners.core.policy import Assessment
from learners.core.randomness import BatchRNG, global_generator


@dataclass
class Data:
    """Tensors, or lists of them, whose second axis is the rows."""

    active: Tensor  # [steps, rows]: the steps that count

    def map(self, select: Callable[..., Tensor], *others: Self) -> Self:
        """Apply `select` to every tensor, together with its counterparts in `others`."""
        parts: dict[str, Any] = {}
        for name in (each.name for each in fields(self)):
            values = [getattr(batch, name) for batch in (self, *others)]
            if isinstance(values[0], list):
                parts[name] = list(map(select, *values))
            elif isinstance(values[0], Tensor):
                parts[name] = select(*values)
        return type(self)(**parts)

    def joined(self, other: Self) -> Self:
        return self.map(lambda *tensors: torch.cat(tensors, 1), other)


AnyData = TypeVar("AnyData", bound=Data)


@dataclass
class Batch(Data):
    """A run of steps in each row, which the network can replay.

    Given one tensor of advantages, the heads share it and one probability ratio. Given one per head,
    each head has its own, and may be credited in the first steps only.
    """

    observations: Tensor  # [steps or steps + 1, rows, size]
    actions: list[Tensor]  # per head, [steps, rows, ...]
    log_probs: list[Tensor]  # per head, [steps, rows]
    values: Tensor  # [steps, rows]
    value_targets: Tensor  # [steps, rows]
    advantages: list[Tensor]  # each [credited steps, rows]

    def replay(self, policy: Any) -> Assessment:
        raise NotImplementedError


@dataclass
class EpisodeBatch(Batch):
    """A whole episode in each row."""

    hindsight: Tensor  # [steps + 1 or 1, rows, ...]
    masks: Tensor | None = None  # [steps + 1, rows, sum of head sizes]
    rows: Tensor | None = None  # [1, rows]: their numbers in the vector environment
    is_noisy: bool = False  # whether the network draws random numbers, as for dropout
    seed: int | None = None  # of those, so that two replays draw alike
    # A replay of the whole batch with the present weights, if one was made already. It serves once.
    replayed: deque[Assessment] = field(default_factory=deque)

    def replay(self, policy: Any) -> Assessment:
        if self.seed is not None:
            global_generator(self.active.device).manual_seed(self.seed)
        view = self.replayed.pop() if self.replayed else policy.assess(self.observations, self.hindsight)
        return view.masked(self.masks)


@dataclass
class ChunkBatch(Batch):
    """A few steps in each row, from anywhere in an episode."""

    memory: Tensor  # [1, rows, memory size]: before the first step
    starts: Tensor  # [steps, rows]

    def replay(self, policy: Any) -> Assessment:
        return policy(self.observations, self.memory[0], self.starts)[0]


def minibatches(batch: AnyData, count: int, rng: BatchRNG) -> Iterator[AnyData]:
    """Up to `count` random parts. Rows stay whole, so that memory can be recomputed along them."""
    if count == 1:
        yield batch
        return
    order = rng.shuffled(batch.active.shape[1])
    for rows in order.tensor_split(min(count, order.shape[1]), dim=1):
        yield batch.map(lambda tensor, rows=rows: tensor.index_select(1, rows.flatten()))
