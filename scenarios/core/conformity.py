"""Checking what an environment returns against the spaces that it declared."""

import math
import reprlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from scenarios.core.errors import WorldError
from scenarios.core.seeding import seeded_reset

NUMERIC_SPACES = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


def modern_space(space: Any) -> Any:
    """Gymnasium's equal of a space from the old `gym` package. Any other is returned as it is."""
    old_kinds = {kind.__name__ for kind in type(space).__mro__ if kind.__module__.startswith("gym.")}
    if "Box" in old_kinds:
        return spaces.Box(space.low, space.high, space.shape, space.dtype)
    if "Discrete" in old_kinds:
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if "MultiDiscrete" in old_kinds:
        return spaces.MultiDiscrete(space.nvec)
    if "MultiBinary" in old_kinds:
        return spaces.MultiBinary(space.n)
    if "Tuple" in old_kinds:
        return spaces.Tuple(map(modern_space, space.spaces))
    if "Dict" in old_kinds:
        return spaces.Dict([(key, modern_space(part)) for key, part in space.spaces.items()])
    return space


def checked_parts(
    space: spaces.Space, observations: Sequence[Any], name: str, bounds: bool = False
) -> list[tuple[Any, np.ndarray]]:
    """Each part of `space` that holds numbers, with its array [observations, *shape].

    `name` says whose the `observations` are. With `bounds`, numbers outside those of a Box get a warning.
    """
    if isinstance(space, spaces.Dict):
        for value in observations:
            if not isinstance(value, Mapping) or not space.spaces.keys() <= value.keys():
                raise _mismatch(name, f"is {reprlib.repr(value)}", f"a Dict of {', '.join(map(str, space))}")
        parts: dict[Any, spaces.Space] = space.spaces
    elif isinstance(space, spaces.Tuple):
        for value in observations:
            if not isinstance(value, Sequence | np.ndarray) or len(value) != len(space):
                raise _mismatch(name, f"is {reprlib.repr(value)}", f"a Tuple of {len(space)} parts")
        parts = dict(enumerate(space))
    else:
        has_numbers = isinstance(space, NUMERIC_SPACES)
        return [(space, _checked_numbers(space, observations, name, bounds))] if has_numbers else []
    return [
        pair
        for key, part in parts.items()
        for pair in checked_parts(part, [value[key] for value in observations], f"{name}[{key!r}]", bounds)
    ]


def _checked_numbers(space: Any, values: Sequence[Any], name: str, bounds: bool) -> np.ndarray:
    array = _as_array(values)
    if array.dtype.kind not in "biuf" or array.shape != (len(values), *space.shape):
        array = np.stack([_in_shape(space, value, name) for value in values])  # which finds any at fault
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise WorldError(f"{name} holds NaN or infinity. Make every number in it finite.")
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counted, sizes = array - space.start, space.n if isinstance(space, spaces.Discrete) else space.nvec
        if (strays := (counted < 0) | (counted >= sizes) | (counted % 1 != 0)).any():
            raise _mismatch(name, f"is {reprlib.repr(values[strays.nonzero()[0][0]])}", space)
    elif bounds and isinstance(space, spaces.Box):
        rounded = array.astype(space.dtype) if array.dtype.kind == "f" else array
        if (rounded < space.low).any() or (rounded > space.high).any():  # common, and networks cope with it
            warnings.warn(f"{name} lies outside the bounds of its Box.", stacklevel=1)
    return array


def _in_shape(space: Any, value: Any, name: str) -> np.ndarray:
    """One observation's numbers. Its shape may differ from that of the `space` by axes of length 1."""
    array = _as_array(value)
    if array.dtype.kind not in "biuf":
        raise _mismatch(name, f"is {reprlib.repr(value)}", space)
    if array.squeeze().shape != tuple(size for size in space.shape if size != 1):
        raise _mismatch(name, f"has the shape {array.shape}", f"the shape {space.shape}")
    return array.reshape(space.shape)


def _as_array(value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except ValueError:  # lists of unequal length
        return np.asarray(None)


def checked_reward(reward: Any, name: str) -> float:
    try:
        number = reward if type(reward) is float else float(np.asarray(reward).item() + 0.0)
    except (TypeError, ValueError):
        number = math.nan
    if not abs(number) < 1e38:  # rewards are held as float32
        raise WorldError(f"{name} is {reprlib.repr(reward)}. Make it one finite number.")
    return number


def unpack(returned: Any, call: str, names: Sequence[str]) -> tuple[Any, ...]:
    """What an environment's `call` returned, if it is the tuple that these `names` describe."""
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        found = f"{len(returned)} values" if isinstance(returned, tuple) else f"a {type(returned).__name__}"
        raise WorldError(
            f"The environment's {call} returned {found}. Return ({', '.join(names)}), as Gymnasium and "
            "PettingZoo ask."
        )
    return tuple(returned)


def _mismatch(name: str, found: str, declared: object) -> WorldError:
    return WorldError(f"{name} {found}, but the environment declares {declared}. Change one of them.")


class Checked(gymnasium.Wrapper):
    """A single agent's environment, with every observation and reward checked."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.observation_space = modern_space(env.observation_space)
        self.action_space = modern_space(env.action_space)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        observation, info = unpack(
            seeded_reset(self.env.reset, seed, options), "reset", ("observation", "info")
        )
        checked_parts(self.observation_space, [observation], f"{self._name}'s observation", bounds=True)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        names = ("observation", "reward", "terminated", "truncated", "info")
        observation, reward, terminated, truncated, info = unpack(self.env.step(action), "step", names)
        checked_parts(self.observation_space, [observation], f"{self._name}'s observation")
        return observation, checked_reward(reward, f"{self._name}'s reward"), terminated, truncated, info
