"""Choosing a step's actions in NumPy, for networks that can give their logits there."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from learners.core.joint_policy import JointPolicy
from learners.core.randomness import BatchRNG

# From a step's observations to each head's logits and choices, and the action that the worlds take.
Act = Callable[[np.ndarray], tuple[list[Tensor], list[Tensor], np.ndarray]]


def act_in_numpy(players: JointPolicy, first: Any, rng: BatchRNG | None) -> Act | None:
    """How the `players` act in episodes that start with the observations `first`, or None if they cannot.

    The choices are those of `learners.core.heads.choose`, with the same draws.
    """
    stacks, actions, heads = players.stacks, players.actions, len(players.actions.sizes)
    is_plain = isinstance(first, np.ndarray) and isinstance(actions.space, spaces.Discrete)
    if not is_plain or players.device.type != "cpu":
        return None
    networks = []
    for stack in stacks:
        with torch.no_grad():
            network = stack.network.in_numpy(players.share(players.as_input(first)[None], stack))
        if network is None:
            return None
        networks.append((network, stack.network.copies, stack.rows.numpy()))
    order = np.concatenate([rows for _, _, rows in networks]).argsort()
    is_mixed = len(stacks) > 1 or (np.diff(order) != 1).any()

    @np.errstate(all="ignore")  # as in torch. The loss will tell of weights that have diverged.
    def act(observations: np.ndarray) -> tuple[list[Tensor], list[Tensor], np.ndarray]:
        shares = []
        for network, copies, rows in networks:
            seen = observations.T.take(rows, 1) if is_mixed else observations.T
            by_copy = network(seen.reshape(len(seen), copies, -1).swapaxes(0, 1))
            shares.append([each.swapaxes(0, 1).reshape(-1, len(rows)) for each in by_copy])
        by_head = zip(*shares, strict=True)
        logits = [np.concatenate(each, 1).take(order, 1) for each in by_head] if is_mixed else shares[0]
        if rng is None:
            chosen: list[Any] = list(map(_mode, logits))
        else:
            draws = rng.uniform((heads * len(order),)).numpy().reshape(len(rng.seeds), heads, -1)
            chosen = [_sample(each, draws[:, head].ravel()) for head, each in enumerate(logits)]
        action: Any = actions.encode(chosen)
        return [torch.from_numpy(each.T) for each in logits], list(map(torch.from_numpy, chosen)), action

    return act


def _mode(logits: np.ndarray) -> np.ndarray:
    """[choices, rows] -> [rows]: the first of the most probable"""
    highest = _accumulated(np.maximum, logits.copy())
    return (highest[:-1] < highest[-1]).sum(0)


def _sample(logits: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """[choices, rows] -> [rows], by uniform `draws` [rows]"""
    totals = _accumulated(np.add, np.exp(logits - logits.max(0)))
    return (totals[:-1] <= totals[-1] * draws).sum(0)


def _accumulated(join: np.ufunc, values: np.ndarray) -> np.ndarray:
    """In place. NumPy's own `accumulate`, like its `argmax`, is slow along a first axis."""
    for before, own in pairwise(values):
        join(before, own, out=own)
    return values
