"""Generalised advantage estimation (Schulman et al. 2016)."""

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
