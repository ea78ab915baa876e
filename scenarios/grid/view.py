"""MiniGrid's egocentric observation, read straight from the world's list of cells.

minigrid copies the square in front of the agent into a new grid, and again for each quarter turn. Here the
cells that a pose looks at are worked out once, and so is what can be seen along a row with given walls.

A view is indexed [column, row, channel]. The agent is in the middle of the last row, facing row 0.
"""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX
from minigrid.core.world_object import Wall
from minigrid.minigrid_env import MiniGridEnv

AHEAD = ((1, 0), (0, 1), (-1, 0), (0, -1))  # One step (x, y) for each of minigrid's directions.
EMPTY = OBJECT_TO_IDX["empty"]
OUTSIDE = Wall()  # What lies beyond the edge of the world.
VIEW_METHODS = ("gen_obs", "gen_obs_grid", "get_view_exts")


def install_view(env: Any) -> bool:
    """Give an unwrapped MiniGrid environment the fast view, unless it has a view of its own."""
    if getattr(env.gen_obs, "func", None) is _observe:
        return True
    if any(
        getattr(getattr(env, name), "__func__", None) is not getattr(MiniGridEnv, name)
        for name in VIEW_METHODS
    ):
        return False
    # Unlike a closure, a partial follows the environment when that is copied or pickled.
    env.gen_obs = partial(_observe, env)
    return True


def _observe(env: Any) -> dict[str, Any]:
    size, grid = env.agent_view_size, env.grid
    x, y = env.agent_pos
    cells = [*grid.grid, OUTSIDE]
    image = bytearray(3 * size * size)  # Zeros mean "unseen".

    lit = 1 << size // 2  # Bit c: the sight coming from the nearer row reaches column c.
    for row, places in _rows_in_view(grid.width, grid.height, size, int(x), int(y), int(env.agent_dir)):
        if env.see_through_walls:
            columns: Any = range(size)
        else:
            opaque = 0
            for column, place in enumerate(places):
                cell = cells[place]
                if cell is not None and not cell.see_behind():
                    opaque |= 1 << column
            columns, lit = _look_along(size, lit, opaque)
        for column in columns:
            cell, at = cells[places[column]], 3 * (column * size + row)
            if cell is None:
                image[at] = EMPTY
            else:
                image[at], image[at + 1], image[at + 2] = cell.encode()
        if not lit:
            break

    # The agent's own cell shows what it carries, not what it stands on.
    at = 3 * (size // 2 * size + size - 1)
    image[at : at + 3] = env.carrying.encode() if env.carrying else (EMPTY, 0, 0)
    return {
        "image": np.ndarray((size, size, 3), np.uint8, image),
        "direction": env.agent_dir,
        "mission": env.mission,
    }


@lru_cache(maxsize=4096)
def _rows_in_view(
    width: int, height: int, size: int, x: int, y: int, direction: int
) -> tuple[tuple[int, tuple[int, ...]], ...]:
    """Each row of the view, nearest first, with its cells' places in the world's list (-1 for outside)."""
    dx, dy = AHEAD[direction]
    sideways = range(-(size // 2), size // 2 + 1)
    rows = []
    for ahead in range(size):
        points = [(x + ahead * dx - right * dy, y + ahead * dy + right * dx) for right in sideways]
        places = tuple(j * width + i if 0 <= i < width and 0 <= j < height else -1 for i, j in points)
        rows.append((size - 1 - ahead, places))
    return tuple(rows)


@lru_cache(maxsize=16384)
def _look_along(size: int, lit: int, opaque: int) -> tuple[tuple[int, ...], int]:
    """The visible columns of a row, and the bits of the next row that are lit.

    A visible cell that is not opaque reveals its two neighbours, and the three cells beyond it.
    """
    while True:
        clear = lit & ~opaque
        revealed = (clear | clear << 1 | clear >> 1) & ((1 << size) - 1)
        if not revealed & ~lit:
            return tuple(column for column in range(size) if lit >> column & 1), revealed
        lit |= revealed
