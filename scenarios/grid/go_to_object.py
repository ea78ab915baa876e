"""A room whose episodes end in one of a few distinct views, for agents that store those views as goals."""

from typing import Any

import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Key
from minigrid.minigrid_env import MiniGridEnv

from scenarios.core.checks import MAX_STEPS, check_choice, check_count, check_flag
from scenarios.grid.limits import check_level_arguments
from scenarios.grid.view import AHEAD

COLORS = ("red", "blue", "green", "purple", "yellow", "grey")
KINDS = {"ball": Ball, "box": Box, "key": Key}
# All 18 objects, those that differ most coming first: red ball, blue box, green key, purple ball, ...
OBJECTS = [(COLORS[n % 6], list(KINDS)[(n + n // 6) % 3]) for n in range(18)]

Cell = tuple[int, int]


class GoToObjectEnv(MiniGridEnv):
    """Come to face the wanted object before facing any other.

    The objects and the agent are placed at random in one square room. The agent never starts facing an
    object, and each object can be reached without first facing another.

    ## Arguments
    - `color` ("red") and `kind` ("ball"): the wanted object. Colours are red, blue, green, purple, yellow and
      grey; kinds are ball, box and key. The attribute `goal_id` names it, as in "red-ball".
    - `room_size` (6): the width of the room, including its walls.
    - `distractors` (1): the number of other objects, none of them like the wanted one. They are the first of
      red ball, blue box, green key, purple ball and so on, so the red-ball and blue-box tasks share a room.
    - `random_distractors` (False): draw the other objects anew for each episode instead.
    - `max_steps` (100).
    - `plain_ending` (True): see Observations.

    ## Actions
    0 turns left, 1 turns right and 2 moves forward. Actions 3 to 6 do nothing.

    ## Observations
    MiniGrid's `image` [7, 7, 3], `direction` and a `mission` such as "go to the red ball". With
    `plain_ending`, the image that terminates an episode shows the object faced and leaves every other cell
    unseen, so there is one such image for each object. A truncated episode ends on an ordinary view, because
    its value is still to be estimated from it.

    ## Rewards and termination
    Facing any object terminates the episode, and pays 1 if it is the wanted one. Every other reward is 0.
    After `max_steps` the episode is truncated.

    ## Registered id
    `BabyAI-GoToObjCustom-v0`
    """

    def __init__(
        self,
        color: str = "red",
        kind: str = "ball",
        room_size: int = 6,
        distractors: int = 1,
        random_distractors: bool = False,
        max_steps: int = 100,
        plain_ending: bool = True,
        **kwargs: Any,
    ) -> None:
        check_choice("color", color, COLORS)
        check_choice("kind", kind, KINDS)
        check_flag("random_distractors", random_distractors)
        check_flag("plain_ending", plain_ending)
        check_count("room_size", room_size, 4, 32)
        check_count("max_steps", max_steps, 1, MAX_STEPS)
        check_count("distractors", distractors, 0, len(OBJECTS) - 1)
        check_level_arguments(kwargs)
        # In a more crowded room, few layouts leave every object within reach.
        most = (room_size - 2) ** 2 // 4
        if distractors > most:
            raise ValueError(f"distractors must be at most {most} when room_size is {room_size}.")

        self.wanted = (color, kind)
        self.goal_id = f"{color}-{kind}"
        self.distractors, self.random_distractors = distractors, random_distractors
        self.plain_ending = plain_ending
        self._others = [each for each in OBJECTS if each != self.wanted]
        missions = MissionSpace(_mission, ordered_placeholders=[[color], [kind]])
        # An empty room hides nothing, so there is no need to work out what is visible.
        super().__init__(missions, grid_size=room_size, max_steps=max_steps, see_through_walls=True, **kwargs)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, _, _, out_of_time, info = super().step(action)
        (x, y), (dx, dy) = self.agent_pos, AHEAD[self.agent_dir]
        faced = self.grid.get(x + dx, y + dy)
        if faced is None or faced.type not in KINDS:
            return observation, 0.0, False, out_of_time, info
        if self.plain_ending:
            observation["image"] = np.zeros_like(observation["image"])
            observation["image"][self.agent_view_size // 2, -2] = faced.encode()
        return observation, float((faced.color, faced.type) == self.wanted), True, False, info

    def _gen_grid(self, width: int, height: int) -> None:
        others = self._others
        if self.random_distractors:
            others = [others[n] for n in self.np_random.permutation(len(others))]
        objects = [self.wanted, *others[: self.distractors]]

        floor = [(x, y) for x in range(1, width - 1) for y in range(1, height - 1)]
        while True:
            start, *cells = (floor[n] for n in self.np_random.permutation(len(floor))[: len(objects) + 1])
            direction = int(self.np_random.integers(4))
            if _is_fair(start, direction, set(cells), set(floor)):
                break

        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        for (color, kind), cell in zip(objects, cells, strict=True):
            self.put_obj(KINDS[kind](color), *cell)
        self.agent_pos, self.agent_dir = start, direction


def _mission(color: str, kind: str) -> str:
    return f"go to the {color} {kind}"


def _is_fair(start: Cell, direction: int, objects: set[Cell], floor: set[Cell]) -> bool:
    """Whether the agent faces no object yet, and can make any of them the first that it faces."""
    poses = [(start, direction)]
    seen, unreached = set(poses), set(objects)
    for (x, y), heading in poses:  # A breadth-first search: the list grows as it is read.
        front = (x + AHEAD[heading][0], y + AHEAD[heading][1])
        if front in objects:
            if len(poses) == 1:
                return False
            unreached.discard(front)
            if not unreached:
                return True
            continue
        for pose in (((x, y), (heading - 1) % 4), ((x, y), (heading + 1) % 4), (front, heading)):
            if pose[0] in floor and pose not in seen:
                seen.add(pose)
                poses.append(pose)
    return False
