"""Who plays a seat of a batched game: one network, or a crowd in which each episode has its own."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor


class Alone:
    """The seat of one network, or of a stack with a copy for each run."""

    def __init__(self, network: Any) -> None:
        self.networks = [network]

    def __call__(self, act: Callable[..., Any], *inputs: Tensor | None) -> list[Tensor]:
        """What `act(network, *inputs)` gives. Tensors have the seat's episodes, or its scenes, last."""
        return act(self.networks[0], *inputs)


class Crowd:
    """A seat that one run's agents share. `players` [scenes] numbers the agent of each scene.

    `stacks` has the agents' networks, each with the numbers of its copies, which play equally many scenes.
    Outside, tensors are [1, ..., episodes]. A stack gets its own as [copies, ..., episodes of a copy].
    """

    def __init__(self, stacks: Sequence[tuple[Any, Sequence[int]]], players: Tensor) -> None:
        order, self._count = players.argsort(stable=True), len(players)
        counts = players.bincount(minlength=max(max(numbers) for _, numbers in stacks) + 1)
        starts = counts.cumsum(0) - counts
        self._stacks = [  # each with its copies' scenes [copies, scenes of a copy]
            (network, order[starts[list(numbers), None] + torch.arange(own, device=order.device)])
            for network, numbers in stacks
            if (own := int(counts[numbers[0]]))
        ]
        self.networks = [network for network, _ in self._stacks]

    def __call__(self, act: Callable[..., Any], *inputs: Tensor | None) -> list[Tensor]:
        results, places = [], []
        for stack, scenes in self._stacks:
            own = act(stack, *(None if each is None else self._share(each, scenes) for each in inputs))
            results.append(own)
            places.append(self._columns(scenes, own[0].shape[-1] // scenes.shape[1]).flatten())
        order = torch.cat(places).argsort()
        joined = [
            torch.cat([part.movedim(0, -2).flatten(-2) for part in parts], -1)
            for parts in zip(*results, strict=True)
        ]
        return [each.gather(-1, order.expand_as(each))[None] for each in joined]

    def _share(self, tensor: Tensor, scenes: Tensor) -> Tensor:
        if tensor.shape[-1] == 1:  # which all scenes share
            return tensor.expand(len(scenes), *tensor.shape[1:])
        columns = self._columns(scenes, tensor.shape[-1] // self._count)
        own = tensor[0].gather(-1, columns.flatten().expand(*tensor.shape[1:-1], -1))
        return own.unflatten(-1, columns.shape).movedim(-2, 0).contiguous()

    def _columns(self, scenes: Tensor, repeats: int) -> Tensor:
        """[copies, episodes of a copy]. Episode e is of scene e % scenes, outside and in each copy."""
        return (scenes[:, None] + self._count * torch.arange(repeats, device=scenes.device)[:, None]).flatten(
            1
        )


Seat = Alone | Crowd
