"""A memory task that no agent without memory can solve."""

from typing import Any

from minigrid.envs import MemoryEnv

from scenarios.core.checks import check_count
from scenarios.grid.limits import check_level_arguments

VIEW_SIZE = 3


class MemoryCueEnv(MemoryEnv):
    """See a key or a ball, walk to the fork, and turn towards the object of the same kind.

        #######
        #####k#      c  the cue: a key or a ball
        #c..#.#      >  the start
        #>...f#      f  the fork
        #...#.#      k, b  a key and a ball, in either order
        #####b#
        #######

    The layout, actions and rewards are those of minigrid's memory task. There the agent often starts past the
    cue, and can see it from the fork by looking back. Here it starts beside the cue, so the first observation
    shows it, and the view is 3 by 3, so the cue is out of sight everywhere beyond the start room.

    Nor can position or heading stand in for memory. Every route enters the fork from the same cell, facing
    the same way, and the cue cannot be picked up. An agent without memory therefore succeeds at most half of
    the time. That holds although one corner of the smallest start room has a glimpse of the upper object.

    ## Actions
    0 turns left, 1 turns right and 2 moves forward. Actions 3 to 6 do nothing.

    ## Observations
    MiniGrid's `image` [3, 3, 3], `direction` and a `mission` that never changes.

    ## Rewards and termination
    Stepping next to either end object terminates the episode. The matching one pays
    1 - 0.9 * steps / max_steps, and the other 0. After `max_steps` (5 * size^2) the episode is truncated.
    The shortest solution takes size - 1 steps, and sees the cue only before the first of them.

    ## Registered ids
    `MiniGrid-MemoryCueS7-v0`, `MiniGrid-MemoryCueS9-v0` and `MiniGrid-MemoryCueS11-v0`, named for their size.
    """

    def __init__(self, size: int = 7, agent_view_size: int = VIEW_SIZE, **kwargs: Any) -> None:
        check_count("size", size, 7, 99)
        check_level_arguments(kwargs)
        if size % 2 == 0:
            raise ValueError(f"size must be an odd number, not {size}.")
        if agent_view_size != VIEW_SIZE:
            raise ValueError(
                f"agent_view_size must be {VIEW_SIZE}, which is what hides the cue. "
                "MiniGrid-MemoryS7-v0 allows other sizes."
            )
        super().__init__(size=size, agent_view_size=VIEW_SIZE, **kwargs)

    def _gen_grid(self, width: int, height: int) -> None:
        super()._gen_grid(width, height)
        self.agent_pos = (1, height // 2)
