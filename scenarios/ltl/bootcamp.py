"""The world for pretraining a formula encoder."""

from math import ceil, sqrt
from typing import Any

import numpy as np

from scenarios.core.checks import check_count
from scenarios.ltl.drawing import draw_cells
from scenarios.ltl.env import Observation, TaskEnv
from scenarios.ltl.tokens import ALPHABET


class BootcampEnv(TaskEnv):
    """Nothing but the task: there is no image, and action i makes letter i true. 75 steps at most."""

    def __init__(self, letters: int = 12, **task: Any) -> None:
        check_count("letters", letters, 2, len(ALPHABET))
        super().__init__(ALPHABET[:letters], letters, None, 75, **task)
        self._chosen: int | None = None

    def _lay_out(self) -> None:
        self._chosen = None

    def _move(self, action: int) -> str:
        self._chosen = action
        return self.letters[action]

    def _view_world(self) -> Observation:
        return {}

    def _draw(self) -> np.ndarray:
        return draw_cells(self.letters, ceil(sqrt(len(self.letters))), self._chosen, self.formula.letters)
