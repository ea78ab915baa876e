"""A BabyAI level of one step."""

import gymnasium
from minigrid.core.world_object import Ball
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel
from minigrid.envs.babyai.core.verifier import GoToInstr, ObjDesc


class Turn(RoomGridLevel):
    """A ball lies to the left or to the right."""

    def __init__(self, **arguments):
        super().__init__(room_size=5, num_rows=1, num_cols=1, max_steps=1, **arguments)

    def gen_mission(self):
        self.agent_pos, self.agent_dir = (2, 2), 3
        self.put_obj(Ball("red"), self._rand_elem([1, 3]), 2)
        self.instrs = GoToInstr(ObjDesc("ball"))

    def _reward(self):
        return 1.0


gymnasium.register("Turn-v0", Turn)
