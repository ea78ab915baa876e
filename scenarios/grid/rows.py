"""One observation as one flat row of numbers, so that a batch of observations is a single array."""

import copy
import math
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from scenarios.core.errors import WorldError
from scenarios.grid.missions import MISSION_LENGTH, numbered_ids, word_ids
from scenarios.grid.outlines import outline, space_from

# The entries of a Dict observation that stay parts of their own, if they are Boxes with this many axes.
NAMED_PARTS = {"image": 3, "formula": 1, "progress": 1}


class Rows:
    """Turns observations from `space` into float32 rows. Values are copied, never rescaled.

    `layout` gives the shape of each part that is present, in the order of the row:

    | Part     | Shape            | Holds                                                        |
    |----------|------------------|--------------------------------------------------------------|
    | image    | [h, w, c]        | A Dict's `image`, or an observation that is a 3-D Box        |
    | mission  | [MISSION_LENGTH] | Word ids padded with 0; only with `text`                     |
    | formula  | [tokens]         | A Dict's `formula`                                           |
    | progress | [letters]        | A Dict's `progress`                                          |
    | vector   | [n]              | All else except `direction`; discrete values become one-hot |

    `image_values` is one more than the largest value an image can hold, or 0 without an image or a bound.
    """

    def __init__(self, space: spaces.Space, text: bool) -> None:
        entries = space.spaces if isinstance(space, spaces.Dict) else {}
        if text and "mission" not in entries:
            raise ValueError(f"Text needs a mission, but the observations are {space}. Turn text off.")
        self.text = text
        self.numbered = text and isinstance(entries["mission"], spaces.MultiDiscrete | spaces.Box)
        self._keyed = isinstance(space, spaces.Dict)
        boxes, self._rest = _split(space)
        used = {**boxes, **(self._rest.spaces if isinstance(self._rest, spaces.Dict) else {})}
        self._outline = outline(spaces.Dict(list(used.items())) if self._keyed else space)
        space_from(self._outline)  # refuses what is too large

        shapes: dict[str, tuple[int, ...]] = {name: box.shape for name, box in boxes.items()}
        if text:
            shapes["mission"] = (MISSION_LENGTH,)
        if self._rest is not None:
            shapes["vector"] = (spaces.flatdim(self._rest),)
        if not shapes:
            raise ValueError(
                f"The observations {space} hold nothing to act on. Turn text on, if there is any."
            )
        order = ("image", "mission", "formula", "progress", "vector")
        self.layout = {name: shapes[name] for name in order if name in shapes}

        highest = float(boxes["image"].high.max()) if "image" in boxes else math.inf
        self.image_values = math.ceil(highest) + 1 if math.isfinite(highest) else 0
        self._parts = []
        self._length = 0
        for name, shape in self.layout.items():
            start, self._length = self._length, self._length + math.prod(shape)
            self._parts.append((name, shape, slice(start, self._length)))

    def __call__(self, observation: Any) -> np.ndarray:
        """A new float32 row, [length]."""
        row = np.empty(self._length, np.float32)
        for name, shape, where in self._parts:
            try:
                values = self._read(name, observation)
            except (LookupError, TypeError) as error:
                raise ValueError(
                    f"Cannot read the {name} from this {type(observation).__name__} ({error!r}). "
                    f"Give one observation, as the environment returns it, with the parts {self.layout}."
                ) from error
            if values.shape != shape:
                raise WorldError(f"The observation's {name} must have the shape {shape}, not {values.shape}.")
            row[where] = values.ravel()
        return row

    def describe(self) -> dict[str, Any]:
        """Plain JSON from which `described` rebuilds these rows. Equal descriptions mean equal rows."""
        found = {"text": self.text, "image_values": self.image_values, "space": copy.deepcopy(self._outline)}
        return found | ({"numbered": True} if self.numbered else {})

    @classmethod
    def described(cls, description: dict[str, Any]) -> Self:
        try:
            space = space_from(description["space"])
            if description["text"] and isinstance(space, spaces.Dict):
                space["mission"] = spaces.Text(1)  # Only its presence matters.
            rows = cls(space, description["text"])
            rows.image_values, rows.numbered = int(description["image_values"]), "numbered" in description
        except (AssertionError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(
                f"This is not a description of observations that can be read: {description}. {error}"
            ) from error
        return rows

    def _read(self, name: str, observation: Any) -> np.ndarray:
        if name == "mission":
            return (numbered_ids if self.numbered else word_ids)(observation["mission"])
        if name == "vector" and self._rest is not None:
            if self._rest.shape is not None and (found := np.shape(observation)) != self._rest.shape:
                raise WorldError(f"The observation must have the shape {self._rest.shape}, not {found}.")
            return np.asarray(spaces.flatten(self._rest, observation))
        return np.asarray(observation[name] if self._keyed else observation)


def _split(space: spaces.Space) -> tuple[dict[str, spaces.Box], spaces.Space | None]:
    """The Boxes that are parts of their own, and the space of what is left for the vector."""
    if not isinstance(space, spaces.Dict):
        if isinstance(space, spaces.Box) and len(space.shape) == NAMED_PARTS["image"]:
            return {"image": space}, None
        return {}, space
    boxes = {
        key: part
        for key, part in space.spaces.items()
        if isinstance(part, spaces.Box) and len(part.shape) == NAMED_PARTS.get(key)
    }
    rest = [(key, part) for key, part in space.spaces.items() if key not in (*boxes, "mission", "direction")]
    return boxes, spaces.Dict(rest) if rest else None
