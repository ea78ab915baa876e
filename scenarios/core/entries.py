"""An action as a flat list of entries, each of which is a choice or a real number."""

import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.errors import WorldError

REAL = 0  # the size of an entry that is no choice


def entry_sizes(space: spaces.Space, agent: Any) -> list[int]:
    """How many choices each entry has. The parts of a Tuple or a Dict follow one another."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return [size for part in parts_of(space) for size in entry_sizes(part, agent)]
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * spaces.flatdim(space)
    if not isinstance(space, spaces.Box):
        raise WorldError(
            f"{agent} acts in a {type(space).__name__} space, which is not supported. Use Gymnasium's "
            "Discrete, MultiDiscrete, MultiBinary or Box, or a Dict or Tuple of them."
        )
    if not space.is_bounded():
        raise WorldError(f"{agent} acts in an unbounded Box, which is not supported. Give it finite bounds.")
    return [REAL] * space.low.size


def to_actions(space: Any, entries: np.ndarray, truncates: bool = False) -> list[Any]:
    """An action for each row of `entries`, in which choices count from 0 and real numbers run from 0 to 1.

    `truncates` reads an integer Box as agents stored before format 3 learnt it: as real numbers, cut short.
    """
    if isinstance(space, spaces.Discrete):
        return (space.start + entries[:, 0].astype(int)).tolist()
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = parts_of(space)
        columns = np.split(entries, np.cumsum([len(entry_sizes(part, "")) for part in parts]), 1)
        by_part = [to_actions(part, own, truncates) for part, own in zip(parts, columns, strict=False)]
        rows = [tuple(part[row] for part in by_part) for row in range(len(entries))]
        return rows if isinstance(space, spaces.Tuple) else [dict(zip(space, r, strict=True)) for r in rows]
    own = entries.reshape(len(entries), *space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        own = space.start + own
    elif isinstance(space, spaces.Box) and truncates and space.low.dtype.kind in "iu":
        own = np.clip(space.low + own * (space.high - space.low), space.low, space.high)
    elif isinstance(space, spaces.Box) and space.low.dtype.kind == "f":
        own = _real_numbers(space, own)
    elif isinstance(space, spaces.Box):
        return [_whole_numbers(space, shares) for shares in entries]
    own = own.astype(space.dtype, order="C")
    return [own[row, ...] for row in range(len(own))]  # an array each, even of the shape ()


def _real_numbers(space: spaces.Box, shares: np.ndarray) -> np.ndarray:
    low, high = space.low, space.high
    with np.errstate(over="ignore"):
        width = high - low
    values = low + shares * width if np.isfinite(width).all() else low * (1 - shares) + high * shares
    return np.clip(values, low, high)


def _whole_numbers(space: spaces.Box, shares: np.ndarray) -> np.ndarray:
    """Each value has an equal part of the range from 0 to 1. Python's integers cannot overflow."""
    entries = zip(map(int, space.low.flat), map(int, space.high.flat), shares.clip(0, 1).flat, strict=True)
    values = [min(low + int(float(share) * (high - low + 1)), high) for low, high, share in entries]
    return np.array(values, space.dtype).reshape(space.shape)


def allowed_choices(space: Any, mask: Any, agent: Any) -> list[Any]:
    """For each choice of each entry in a row, 1 if `mask` allows it. A real number counts as one choice.

    A mask is as `space.sample` takes it. That of a MultiDiscrete may also be its entries' masks in a row.
    """
    sizes = entry_sizes(space, agent)
    if mask is None or isinstance(space, spaces.Box):
        return [1] * (sum(sizes) + sizes.count(REAL))
    with suppress(ValueError, TypeError, WorldError):
        if isinstance(space, spaces.Tuple | spaces.Dict):
            masks = [mask.get(key) for key in space] if isinstance(mask, Mapping) else mask
            pairs = zip(parts_of(space), masks, strict=True)
            return [flag for part, own in pairs for flag in allowed_choices(part, own, agent)]
        flat = _flat(mask).tolist()
        if isinstance(space, spaces.MultiBinary) and len(flat) == len(sizes):
            return [flag for value in flat for flag in (value != 1, value != 0)]  # 2 leaves an entry free
        if len(flat) == sum(sizes) and set(flat) <= {0, 1}:
            return flat
    raise WorldError(
        f"The action_mask of {agent} is {reprlib.repr(mask)}, which does not fit {space}. "
        "Give a 0 or a 1 for each choice."
    )


def parts_of(space: spaces.Tuple | spaces.Dict) -> Sequence[spaces.Space]:
    return list(space.spaces.values()) if isinstance(space, spaces.Dict) else space.spaces


def _flat(mask: Any) -> np.ndarray:
    return np.hstack([_flat(part) for part in mask]) if isinstance(mask, tuple | list) else np.ravel(mask)
