"""The letter worlds."""

from typing import Any

import numpy as np
from gymnasium import spaces

from scenarios.core.checks import MAX_STEPS, check_choice, check_count, check_flag
from scenarios.ltl.drawing import draw_cells
from scenarios.ltl.env import Observation, TaskEnv
from scenarios.ltl.maps import EMPTY, FIXED_MAPS, START, neighbours, shuffled


class LetterEnv(TaskEnv):
    """A grid that wraps at the edges, on which the letter underfoot is true. The agent starts top left.

    Actions: 0 up, 1 down, 2 left, 3 right.
    Image: one-hot [size, size, letters + 1], the agent in the last channel. If `centred`, the grid is
    rolled to put the agent in the middle. Unless `fixed`, the letters move at every reset.
    """

    def __init__(self, size: int, fixed: bool, centred: bool, time_limit: int, **task: Any) -> None:
        check_choice("size", size, FIXED_MAPS)
        check_flag("fixed", fixed)
        check_flag("centred", centred)
        check_count("time_limit", time_limit, 1, MAX_STEPS)
        self.size, self.fixed, self.centred = size, fixed, centred
        self.cells, self.position = FIXED_MAPS[size], START
        letters = "".join(sorted(set(self.cells) - {EMPTY}))
        image_space = spaces.Box(0, 1, (size, size, len(letters) + 1), np.uint8)
        super().__init__(letters, 4, image_space, time_limit, **task)
        self._neighbours = neighbours(size)
        self._encode_map()

    def _lay_out(self) -> None:
        self.position = START
        if not self.fixed:
            self.cells = shuffled(FIXED_MAPS[self.size], self.np_random)
            self._encode_map()

    def _encode_map(self) -> None:
        codes = np.frombuffer(self.cells.encode(), np.uint8).reshape(self.size, self.size, 1)
        channels = np.frombuffer(f"{self.letters}@".encode(), np.uint8)  # no cell matches the agent's
        # With two copies each way, any rolled view is a slice.
        self._tiled = np.tile(codes == channels, (2, 2, 1)).view(np.uint8)

    def _move(self, action: int) -> str:
        self.position = self._neighbours[self.position][action]
        cell = self.cells[self.position]
        return "" if cell == EMPTY else cell

    def _view_world(self) -> Observation:
        size, top, left = self.size, 0, 0
        row, column = divmod(self.position, size)
        if self.centred:
            top, left = (row - size // 2) % size, (column - size // 2) % size
            row = column = size // 2
        image = self._tiled[top : top + size, left : left + size].copy()
        image[row, column, -1] = 1
        return {"image": image}

    def _draw(self) -> np.ndarray:
        return draw_cells(self.cells, self.size, self.position, self.formula.letters)
