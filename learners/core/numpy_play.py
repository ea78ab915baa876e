"""Sampling a step's actions in NumPy, for a network that can give its logits there."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from learners.core.joint_policy import JointPolicy
from learners.core.randomness import BatchRNG

# From a step's observations to each head's logits and choices, and the action that the worlds take.
Act = Callable[[np.ndarray], tuple[list[Tensor], list[Tensor], np.ndarray]]


def act_in_numpy(players: JointPolicy, first: Any, rng: BatchRNG) -> Act | None:
    """How the `players` act in episodes that start with the observations `first`, or None if they cannot.

    The draws are those that `Categorical.sample` makes.
    """
    (stack, *others), actions = players.stacks, players.actions
    is_plain = isinstance(first, np.ndarray) and isinstance(actions.space, spaces.Discrete)
    if others or not is_plain or players.device.type != "cpu":
        return None
    with torch.no_grad():
        network = stack.network.in_numpy(players.share(players.as_input(first)[None], stack))
    if network is None:
        return None
    rows, copies, heads = stack.rows.numpy(), stack.network.copies, len(actions.sizes)
    order = rows.argsort() if (np.diff(rows) != 1).any() else None

    @np.errstate(all="ignore")  # as in torch. The loss will tell of weights that have diverged.
    def act(observations: np.ndarray) -> tuple[list[Tensor], list[Tensor], np.ndarray]:
        seen = observations.T if order is None else observations.T.take(rows, 1)
        by_copy = network(seen.reshape(len(seen), copies, -1).swapaxes(0, 1))
        logits = [each.swapaxes(0, 1).reshape(-1, len(rows)) for each in by_copy]
        logits = logits if order is None else [each.take(order, 1) for each in logits]
        draws = rng.uniform((heads * len(rows),)).numpy().reshape(len(rng.seeds), heads, -1)
        chosen: list[Any] = [_sample(each, draws[:, head].ravel()) for head, each in enumerate(logits)]
        action: Any = actions.encode(chosen)
        return [torch.from_numpy(each.T) for each in logits], list(map(torch.from_numpy, chosen)), action

    return act


def _sample(logits: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """[choices, rows] -> [rows], by uniform `draws` [rows]"""
    totals = np.exp(logits - logits.max(0))
    for choice in range(1, len(totals)):  # NumPy's cumsum is slow along a first axis
        totals[choice] += totals[choice - 1]
    return (totals[:-1] <= totals[-1] * draws).sum(0)
