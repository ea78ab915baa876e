"""The outline of a space, in JSON: enough to flatten its observations, without the bounds of a Box."""

from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.checks import check_number

_MAX_NUMBERS = 10_000_000  # in one part of an observation


def outline(space: spaces.Space) -> dict[str, Any]:
    match space:
        case spaces.Box() | spaces.MultiBinary():
            return {"kind": "Box", "shape": [int(length) for length in space.shape]}
        case spaces.Discrete():
            return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {"kind": "MultiDiscrete", "n": space.nvec.tolist(), "start": space.start.tolist()}
        case spaces.Tuple():
            return {"kind": "Tuple", "parts": [outline(part) for part in space.spaces]}
        case spaces.Dict():
            # Pairs keep their order even if the JSON is written with sorted keys.
            return {"kind": "Dict", "parts": [[key, outline(part)] for key, part in space.spaces.items()]}
    raise ValueError(
        f"Cannot turn observations from {space} into numbers. Wrap the environment so that they are a Box, "
        "Discrete, MultiDiscrete or MultiBinary, or a Tuple or Dict of those."
    )


def space_from(outlined: dict[str, Any]) -> spaces.Space:
    match outlined["kind"]:
        case "Box":
            _check_size(np.prod(outlined["shape"], dtype=float))
            return spaces.Box(-np.inf, np.inf, tuple(outlined["shape"]), np.float32)
        case "Discrete":
            _check_size(outlined["n"])
            return spaces.Discrete(outlined["n"], start=outlined["start"])
        case "MultiDiscrete":
            _check_size(np.sum(outlined["n"], dtype=float))
            return spaces.MultiDiscrete(outlined["n"], start=outlined["start"])
        case "Tuple":
            return spaces.Tuple(space_from(part) for part in outlined["parts"])
        case "Dict":
            return spaces.Dict([(key, space_from(part)) for key, part in outlined["parts"]])
    raise ValueError(f"Unknown kind of space {outlined['kind']!r}.")


def _check_size(numbers: float) -> None:
    check_number("The size of an observation", float(numbers), 0, _MAX_NUMBERS)
