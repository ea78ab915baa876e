"""The two rooms, in which an agent must read the whole task before it acts. Needs MiniGrid."""

from typing import Any

import gymnasium
import numpy as np

from scenarios.core.checks import check_flag
from scenarios.core.extras import need_extra
from scenarios.ltl.env import Observation, TaskEnv

try:
    from minigrid.core.grid import Grid
    from minigrid.core.mission import MissionSpace
    from minigrid.core.world_object import Door, Goal
    from minigrid.minigrid_env import MiniGridEnv
except ModuleNotFoundError:
    need_extra("grid", "minigrid", "pygame")
    raise

_SIZE, _WALL = 9, 4  # the inner walls run along this column and, to its right, this row
_ROOMS = (2, 1), (6, 7)  # the row of each room's door, and the row of its coloured squares
_LETTERS = {"blue": "a", "green": "b", "red": "c"}


class TwoRoomsEnv(TaskEnv):
    """A hall and two rooms whose doors lock behind the agent. 1000 steps at most.

    Both rooms have a blue square (a); one has a green square (b) and the other a red one (c), at random.
    The default task is a then b, or a then c, so going for just any blue square succeeds half the time.

    Actions and image: MiniGrid's seven actions and its [7, 7, 3] view, which here passes through walls.
    With `task=False` there is no formula: any coloured square ends the episode and pays MiniGrid's usual
    1 - 0.9 * steps / max_steps.
    """

    def __init__(self, sampler: str | None = None, task: bool = True, **settings: Any) -> None:
        check_flag("task", task)
        if not task:
            is_shown = settings.get("progression", "hidden") != "hidden"
            if sampler is not None or settings.get("formula") is not None or is_shown:
                raise ValueError("task=False removes the task. Leave out sampler, formula and progression.")
            settings |= {"formula": "F(a | b | c)", "progression": "hidden"}
        self.rooms, self._has_task = _Rooms(), task
        image_space = gymnasium.spaces.Box(0, 255, (7, 7, 3), np.uint8)
        sampler = "Adversarial" if sampler is None else sampler
        super().__init__("abc", len(self.rooms.actions), image_space, 1000, sampler=sampler, **settings)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict]:
        if not self._has_task and (options or {}).get("formula") is not None:
            raise ValueError("This world was made with task=False, so it cannot be given a formula.")
        return super().reset(seed=seed, options=options)

    def _lay_out(self) -> None:
        self.rooms.np_random = self.np_random
        self._image = self.rooms.reset()[0]["image"]

    def _move(self, action: int) -> str:
        self._image = self.rooms.step(action)[0]["image"]  # the task, not MiniGrid, ends the episode
        underfoot = self.rooms.grid.get(*self.rooms.agent_pos)
        return _LETTERS[underfoot.color] if isinstance(underfoot, Goal) else ""

    def _view_world(self) -> Observation:
        return {"image": self._image}

    def _draw(self) -> np.ndarray:
        return self.rooms.get_frame(highlight=False, tile_size=40)

    def _prize(self) -> float:
        return 1.0 if self._has_task else 1 - 0.9 * self._time / self.max_steps


class _Rooms(MiniGridEnv):
    def __init__(self) -> None:
        super().__init__(MissionSpace(_no_mission), grid_size=_SIZE, see_through_walls=True)

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.grid.vert_wall(_WALL, 0)
        self.grid.horz_wall(_WALL, _WALL)
        colours = ("green", "red") if self.np_random.random() < 0.5 else ("red", "green")
        for (door_row, row), colour in zip(_ROOMS, colours, strict=True):
            self.put_obj(Door("yellow", is_open=True), _WALL, door_row)
            self.put_obj(Goal("blue"), _WALL + 1, row)
            self.put_obj(Goal(colour), width - 2, row)
        self.place_agent(top=(1, 1), size=(_WALL - 1, height - 2))

    def gen_obs(self) -> dict[str, Any]:
        # MiniGrid calls this right after moving, so the view already shows the door locked.
        column, row = self.agent_pos
        if column > _WALL:
            door = self.grid.get(_WALL, _ROOMS[int(row > _WALL)][0])
            assert isinstance(door, Door)
            door.is_open, door.is_locked = False, True
        return super().gen_obs()


def _no_mission() -> str:
    return ""
