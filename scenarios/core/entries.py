"""An action as a flat list of entries, each of which is a choice or a real number."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.errors import WorldError

REAL = 0  # the size of an entry that is no choice


def entry_sizes(space: spaces.Space, agent: Any) -> list[int]:
    """How many choices each entry has. The parts of a Tuple or a Dict follow one another."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return [size for part in _parts(space) for size in entry_sizes(part, agent)]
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


def to_action(space: Any, entries: Iterator[Any], truncates: bool = False) -> Any:
    """The action with these entries: choices count from 0, and real numbers run from 0 to 1.

    `truncates` reads an integer Box as agents stored before format 3 learnt it: as real numbers, cut short.
    """
    if isinstance(space, spaces.Discrete):
        return int(space.start + next(entries))
    if isinstance(space, spaces.Tuple):
        return tuple(to_action(part, entries, truncates) for part in space)
    if isinstance(space, spaces.Dict):
        return {key: to_action(part, entries, truncates) for key, part in space.spaces.items()}
    own = np.array(list(islice(entries, np.prod(space.shape, dtype=int)))).reshape(space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        own = space.start + own
    elif isinstance(space, spaces.Box) and truncates and space.low.dtype.kind in "iu":
        own = np.clip(space.low + own * (space.high - space.low), space.low, space.high)
    elif isinstance(space, spaces.Box):
        own = _real_numbers(space, own) if space.low.dtype.kind == "f" else _whole_numbers(space, own)
    return np.asarray(own, space.dtype)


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


def allowed_choices(space: Any, mask: Any) -> list[np.ndarray | None]:
    """For each entry, which choices `mask` allows; None for all. Raises ValueError if it does not fit.

    A mask is as `space.sample` takes it. That of a MultiDiscrete may also be its entries' masks in a row.
    """
    sizes = entry_sizes(space, "")
    if mask is None or isinstance(space, spaces.Box):
        return [None] * len(sizes)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        masks = [mask.get(key) for key in space] if isinstance(mask, Mapping) else mask
        return [each for pair in zip(_parts(space), masks, strict=True) for each in allowed_choices(*pair)]
    flat = _flat(mask)
    if isinstance(space, spaces.MultiBinary) and len(flat) == len(sizes):
        return [np.array([value != 1, value != 0]) for value in flat]  # 2 leaves an entry free
    if len(flat) != sum(sizes) or not np.isin(flat, (0, 1)).all():
        raise ValueError("the mask does not fit the space")
    return list(np.split(flat.astype(bool), np.cumsum(sizes)[:-1]))


def _parts(space: spaces.Tuple | spaces.Dict) -> Sequence[spaces.Space]:
    return list(space.spaces.values()) if isinstance(space, spaces.Dict) else space.spaces


def _flat(mask: Any) -> np.ndarray:
    return np.hstack([_flat(part) for part in mask]) if isinstance(mask, tuple | list) else np.ravel(mask)
