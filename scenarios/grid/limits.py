"""Limits on the arguments of MiniGrid and BabyAI levels, which check few of them themselves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scenarios.core.checks import MAX_STEPS, check_count, check_flag

_RANGES = {
    **dict.fromkeys(("size", "grid_size", "width", "height"), (3, 100)),
    **dict.fromkeys(("room_size", "maxRoomSize"), (3, 32)),
    **dict.fromkeys(("num_rows", "num_cols"), (1, 8)),
    **dict.fromkeys(("minNumRooms", "maxNumRooms"), (1, 12)),
    **dict.fromkeys(("num_dists", "num_objs", "numObjs", "objs_per_room"), (0, 100)),
    **dict.fromkeys(("num_doors", "num_crossings", "n_obstacles"), (0, 100)),
    "agent_view_size": (3, 31),
    "max_steps": (1, MAX_STEPS),
    "tile_size": (1, 64),
    "screen_size": (1, 4096),
}
_FLAGS = ("see_through_walls", "highlight", "agent_pov", "random_length")
_MAX_DRAWS = 100_000


def check_level_arguments(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if name in _FLAGS:
            check_flag(name, value)
        elif name in _RANGES and value is not None:
            check_count(name, value, *_RANGES[name])


class RationedGenerator(np.random.Generator):
    """For a trial layout. minigrid draws places until everything fits, which in a full room is for ever."""

    def __init__(self) -> None:
        super().__init__(np.random.PCG64(0))
        self._draws = 0

    def integers(self, *args: Any, **kwargs: Any) -> Any:
        self._draws += 1
        if self._draws > _MAX_DRAWS:
            raise ValueError(f"no layout was found in {_MAX_DRAWS} draws, so the rooms are too small or full")
        return super().integers(*args, **kwargs)
