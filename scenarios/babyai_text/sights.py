"""What is worth telling of a MiniGrid view, before it is put into any language."""

from typing import Any, NamedTuple

import numpy as np

_KINDS = ("unseen", "empty", "wall", "floor", "door", "key", "ball", "box", "goal", "lava", "agent")
COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
_STATES = ("open", "closed", "locked")
_WALL = _KINDS.index("wall")


class Sight(NamedTuple):
    """A thing so many steps `right` (negative: left) and `forward`. At (0, 0) it is being carried."""

    kind: str
    colour: str = ""
    right: int = 0
    forward: int = 0
    state: str = ""  # of a door


def is_view(image: Any, size: int) -> bool:
    """Whether it is the agent's own view. A map of the whole level also shows the agent."""
    return (
        np.shape(image) == (size, size, 3)
        and image.dtype == np.uint8
        and _KINDS.index("agent") not in image[..., 0]
    )


def sights(image: np.ndarray) -> list[Sight]:
    """What is carried, the walls ahead, left and right, then the rest from left to right and far to near.

    `image` is [x, y, (kind, colour, state)], with the agent in the middle of the last row, facing y = 0.
    """
    kinds, x, y = image[..., 0], image.shape[0] // 2, image.shape[1] - 1
    walls = []
    for line, right, forward in (
        (kinds[x, :y][::-1], 0, 1),
        (kinds[:x, y][::-1], -1, 0),
        (kinds[x + 1 :, y], 1, 0),
    ):
        blocked = np.flatnonzero(line >= _WALL)
        if len(blocked) and line[blocked[0]] == _WALL:
            steps = int(blocked[0]) + 1
            walls.append(Sight("wall", "", right * steps, forward * steps))
    carried: list[Sight] = []
    things: list[Sight] = []
    for i, j in np.argwhere(kinds > _WALL).tolist():
        kind, colour, state = image[i, j]
        sight = Sight(_KINDS[kind], COLOURS[colour], i - x, y - j, _STATES[state] * (_KINDS[kind] == "door"))
        (carried if (i, j) == (x, y) else things).append(sight)
    return carried + walls + things
