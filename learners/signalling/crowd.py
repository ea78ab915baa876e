"""A population in one role, which acts as one `Pair` would: each episode goes to its own agent."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from learners.core.joint_policy import JointPolicy
from learners.language.at_once import Choices
from learners.signalling.pair import Pair


class Crowd:
    """The agents in one `seat`, where each scene is played in so many worlds in a row.

    Outside, tensors are [1, ..., episodes]. A stack gets its own as [copies, ..., episodes of a copy].
    """

    def __init__(self, players: JointPolicy, seat: int, repeats: int) -> None:
        networks = players.seats.view(-1, 2)[::repeats, seat].to(players.device)
        order, counts = (
            networks.argsort(stable=True),
            networks.bincount(minlength=int(players.seats.max()) + 1),
        )
        starts, self._count = counts.cumsum(0) - counts, len(networks)
        self._stacks: list[tuple[Any, Tensor]] = [  # each with its copies' scenes [copies, scenes of a copy]
            (
                member.network,
                order[starts[list(member.indices), None] + torch.arange(own, device=order.device)],
            )
            for member in players.members
            if (own := int(counts[member.index]))
        ]
        self.answer_logits = self._stacks[0][0].answer_logits  # which has no weights

    def say(self, meanings: Tensor, given: Tensor | None = None, repeats: int = 1) -> Choices:
        def own(pair: Pair, meanings: Tensor, given: Tensor | None) -> list[Tensor]:
            return list(vars(pair.say(meanings, given, repeats)).values())

        return Choices(*self._route(own, meanings, given))

    def hear(self, symbols: Tensor) -> Tensor:
        return self._route(lambda pair, own: [pair.hear(own)], symbols)[0]

    def say_softly(self, meanings: Tensor, noise: Tensor, temperature: float, hard: bool) -> list[Tensor]:
        return self._route(lambda pair, *own: pair.say_softly(*own, temperature, hard), meanings, noise)

    def hear_softly(self, heard: Tensor) -> Tensor:
        return self._route(lambda pair, own: [pair.hear_softly(own)], heard)[0]

    def _route(self, act: Callable[..., Any], *inputs: Tensor | None) -> list[Tensor]:
        """`act(stack, *its inputs)` for every stack, with the results put back in the episodes' order."""
        results, places = [], []
        for stack, scenes in self._stacks:
            results.append(
                act(stack, *(None if each is None else self._share(each, scenes) for each in inputs))
            )
            places.append(self._columns(scenes, results[-1][0].shape[-1] // scenes.shape[1]).flatten())
        order = torch.cat(places).argsort()
        joined = [
            torch.cat([part.movedim(0, -2).flatten(-2) for part in parts], -1)
            for parts in zip(*results, strict=True)
        ]
        return [each.gather(-1, order.expand_as(each))[None] for each in joined]

    def _share(self, tensor: Tensor, scenes: Tensor) -> Tensor:
        columns = self._columns(scenes, tensor.shape[-1] // self._count)
        own = tensor[0].gather(-1, columns.flatten().expand(*tensor.shape[1:-1], -1))
        return own.unflatten(-1, columns.shape).movedim(-2, 0).contiguous()

    def _columns(self, scenes: Tensor, repeats: int) -> Tensor:
        """[copies, episodes of a copy]. Episode e is of scene e % scenes, outside and in each copy."""
        return (scenes[:, None] + self._count * torch.arange(repeats, device=scenes.device)[:, None]).flatten(
            1
        )
