"""Training the networks of several runs at once. Only this module and a `stackable` network know of it.

Any network can be in a batch, where it is called by itself. Those that are `stackable` are computed as one
*stack*: every weight gains a first axis of copies, and the rows are shared out equally among the copies, in
order. Every mean, normalisation and gradient norm is taken within one copy. A lone network is a stack of one.
"""

import copy
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from learners.core.policy import Network, Policy


def stack(networks: Sequence[Policy]) -> list[Policy]:
    """One stack, or else the `networks` as they are. They share its weights, so training it trains them."""
    if len(networks) == 1 or not networks[0].stackable:
        return list(networks)
    stacked = copy.deepcopy(networks[0])
    stacked.copies = len(networks)
    for whole, *parts in zip(stacked.parameters(), *(each.parameters() for each in networks), strict=True):
        whole.data = torch.stack([part.data for part in parts])
        for part, share in zip(parts, whole.data, strict=True):
            part.data = share
    return [stacked]


def state_of_copy(network: Network, state: Mapping[str, Tensor], copy: int) -> dict[str, Tensor]:
    """One copy's weights and optimiser moments, from the `state` of the whole stack."""
    return {key: value[copy] if _is_stacked(network, value) else value for key, value in state.items()}


def state_of_stack(network: Network, states: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """The inverse of `state_of_copy`, given every copy's."""
    return {
        key: torch.stack([each[key] for each in states]) if _is_stacked(network, value) else value
        for key, value in states[0].items()
    }


def _is_stacked(network: Network, value: Tensor) -> bool:
    return network.copies > 1 and value.ndim > 0  # all copies share the count of steps


def clip_gradients(network: Network, longest: float) -> Tensor:
    """Clip each copy's gradient to a norm of `longest`. Returns the norms before clipping, [copies]."""
    weights = [weight for weight in network.parameters() if weight.grad is not None]
    if not network.stackable:
        return nn.utils.clip_grad_norm_(weights, longest)[None]
    gradients = [weight.grad.view(network.copies, -1) for weight in weights]  # type: ignore[union-attr]
    norms = torch.cat(gradients, 1).square().sum(1, keepdim=True).sqrt()
    scale = (longest / (norms + 1e-6)).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(scale)
    return norms[:, 0]


def first_rows(network: Network, tensor: Tensor, count: int) -> Tensor:
    """The first `count` rows of each copy, from `tensor` [steps, rows, ...]."""
    return tensor.unflatten(1, (network.copies, -1))[:, :, :count].flatten(1, 2)


class Means:
    """Averages [..., first steps, rows] over each copy's active steps, giving [..., copies]."""

    def __init__(self, active: Tensor, network: Network) -> None:
        self._active = active.view(len(active), network.copies, -1).float()
        self._weights: dict[int, Tensor] = {}  # by the number of steps

    def __call__(self, values: Tensor) -> Tensor:
        if (steps := values.shape[-2]) not in self._weights:
            active = self._active[:steps]
            self._weights[steps] = (active / active.sum((0, 2), keepdim=True).clamp(min=1)).flatten(1)
        return (values * self._weights[steps]).unflatten(-1, self._active.shape[1:]).sum((-3, -1))

    def spread(self, values: Tensor) -> Tensor:
        """[copies] -> [rows], or what broadcasts to that"""
        return values if len(values) == 1 else values.repeat_interleave(self._active.shape[2])

    def centred(self, values: Tensor) -> Tensor:
        return values - self.spread(self(values))

    def standardised(self, values: Tensor) -> Tensor:
        centred = self.centred(values)
        return centred / self.spread(self(centred.square()).sqrt() + 1e-6)

    def variance(self, values: Tensor) -> Tensor:
        return self(self.centred(values).square())
