"""Generalised advantage estimation (Schulman et al. 2016), and baselines that need no critic."""

import torch
from torch import Tensor


def estimate_advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    *,
    discount: float,
    gae_lambda: float,
    bootstrap_time_limits: bool,
) -> Tensor:
    """All tensors are [steps, rows].

    `next_values[t]` is the value of what step t led to: after an episode's last step, that is its
    final observation, not the next episode's first. Bootstrap at a time limit when the limit merely
    interrupts the task. Do not when it is part of the task, and give the critic the time instead.
    """
    ended = terminated | truncated
    no_future = terminated if bootstrap_time_limits else ended
    errors = rewards + discount * next_values * ~no_future - values
    carried = discount * gae_lambda * ~ended
    advantages = [errors[-1]]
    for error, carry in zip(errors.unbind()[-2::-1], carried.unbind()[-2::-1], strict=True):
        advantages.append(torch.addcmul(error, carry, advantages[-1]))
    return torch.stack(advantages[::-1])


def mean_of_others(amounts: Tensor, groups: Tensor, wider_groups: Tensor) -> Tensor:
    """A baseline for `amounts` [steps, rows]: their mean over the other rows of each row's group.

    A row that is alone there takes that of its wider group. Counted in, it would cancel its own credit.
    """
    baseline = torch.zeros_like(amounts)
    for each in wider_groups, groups:
        totals, sizes = _totals(amounts, each)
        baseline = torch.where(sizes > 1, (totals - amounts) / (sizes - 1).clamp(min=1), baseline)
    return baseline


def mean_of_group(amounts: Tensor, groups: Tensor) -> Tensor:
    return torch.div(*_totals(amounts, groups))


def _totals(amounts: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, its group's sum [steps, rows] and size [rows]."""
    _, places, sizes = groups.unique(return_inverse=True, return_counts=True)
    return amounts.new_zeros(len(amounts), len(sizes)).index_add(1, places, amounts)[:, places], sizes[places]
