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


def check_observation(space: spaces.Space, value: Any, name: str, bounds: bool = False) -> None:
    """`name` says whose it is. With `bounds`, numbers outside those of a Box get a warning."""
    if isinstance(space, spaces.Dict):
        if not isinstance(value, Mapping) or not space.spaces.keys() <= value.keys():
            raise _mismatch(name, f"is {reprlib.repr(value)}", f"a Dict of {', '.join(map(str, space))}")
        for key, part in space.spaces.items():
            check_observation(part, value[key], f"{name}[{key!r}]", bounds)
    elif isinstance(space, spaces.Tuple):
        if not isinstance(value, Sequence | np.ndarray) or len(value) != len(space):
            raise _mismatch(name, f"is {reprlib.repr(value)}", f"a Tuple of {len(space)} parts")
        for index, part in enumerate(space):
            check_observation(part, value[index], f"{name}[{index}]", bounds)
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        _check_numbers(space, value, name, bounds)


def _check_numbers(space: Any, value: Any, name: str, bounds: bool) -> None:
    try:
        array = np.asarray(value)
    except ValueError:  # lists of unequal length
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise _mismatch(name, f"is {reprlib.repr(value)}", space)
    if array.shape != space.shape and array.squeeze().shape != tuple(
        size for size in space.shape if size != 1
    ):
        raise _mismatch(name, f"has the shape {array.shape}", f"the shape {space.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise WorldError(f"{name} holds NaN or infinity. Make every number in it finite.")
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counted = array.reshape(space.shape) - space.start
        if (
            (counted < 0)
            | (counted >= (space.n if isinstance(space, spaces.Discrete) else space.nvec))
            | (counted % 1 != 0)
        ).any():
            raise _mismatch(name, f"is {reprlib.repr(value)}", space)
    elif bounds and isinstance(space, spaces.Box):
        array = array.reshape(space.shape).astype(space.dtype if array.dtype.kind == "f" else array.dtype)
        if (array < space.low).any() or (array > space.high).any():  # common, and networks cope with it
            warnings.warn(f"{name} lies outside the bounds of its Box.", stacklevel=1)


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
        check_observation(self.observation_space, observation, f"{self._name}'s observation", bounds=True)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        names = ("observation", "reward", "terminated", "truncated", "info")
        observation, reward, terminated, truncated, info = unpack(self.env.step(action), "step", names)
        check_observation(self.observation_space, observation, f"{self._name}'s observation")
        return observation, checked_reward(reward, f"{self._name}'s reward"), terminated, truncated, info
