"""Maps of the letter worlds: square grids that wrap at the edges, as one string of cells, row by row."""

from functools import cache
from math import isqrt

import numpy as np

EMPTY = "."
START = 0  # the top left cell

# Written out, so that no seed, process or version of NumPy can change them.
# fmt: off
FIXED_MAPS = {
    4: (
        "...e"
        "d.ad"
        ".ce."
        ".abb"
    ),
    5: (
        "....."
        "..b.."
        "cebda"
        "d...."
        "e.a.c"
    ),
    7: (
        "..ih.b."
        ".h...kj"
        ".fd.i.."
        "......l"
        "kcdaege"
        ".g.lj.."
        "b..cfa."
    ),
}
# fmt: on


@cache
def neighbours(size: int) -> tuple[tuple[int, ...], ...]:
    """For each cell, the cells above, below, to the left and to the right of it."""
    moves = (-1, 0), (1, 0), (0, -1), (0, 1)
    return tuple(
        tuple((row + down) % size * size + (column + right) % size for down, right in moves)
        for row in range(size)
        for column in range(size)
    )


def shuffled(cells: str, rng: np.random.Generator) -> str:
    """A uniformly random open map with the same letters as this one, and an empty start."""
    around = np.array(neighbours(isqrt(len(cells)))).T  # [4, cells]
    candidates = np.tile(np.frombuffer(cells.encode(), np.uint8), (len(cells), 1))
    while True:
        # One 7 by 7 map in eighty is open, so draw many at once and first drop those with a walled-in cell.
        candidates[:, 1:] = rng.permuted(candidates[:, 1:], axis=1)
        beside_empty = (candidates == ord(EMPTY)).T[around].any(axis=0)  # [cells, candidates]
        for row in candidates[beside_empty.all(axis=0)]:
            if _is_open(candidate := row.tobytes().decode()):
                return candidate


def _is_open(cells: str) -> bool:
    """Whether every cell can be reached from the start without crossing a letter."""
    around = neighbours(isqrt(len(cells)))
    reached, frontier = {START}, [START]
    while frontier:
        for cell in around[frontier.pop()]:
            if cell not in reached:
                reached.add(cell)
                if cells[cell] == EMPTY:
                    frontier.append(cell)
    return len(reached) == len(cells)
