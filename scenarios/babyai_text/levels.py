"""The mixed and sequence levels of BabyAI-Text. `scenarios.grid` registers them, for any agent to play."""

from collections.abc import Sequence
from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.envs.babyai.core import verifier
from minigrid.envs.babyai.core.roomgrid_level import RejectSampling, RoomGridLevel

from scenarios.core.checks import check_choice, check_count, check_flag, check_list
from scenarios.grid.limits import check_level_arguments

HELD_OUT = {("yellow", "box"), ("red", "key"), ("green", "ball"), ("red", "door"), ("grey", "door")}
_ONE_OBJECT = {"go to": verifier.GoToInstr, "pick up": verifier.PickupInstr}
_SECOND_STEP = {
    "pick up, go to": verifier.GoToInstr,
    "pick up, pick up": verifier.PickupInstr,
}
TASKS = (*_ONE_OBJECT, "put next", *_SECOND_STEP, "unlock")
WORDINGS = ("then", "after")


class MixedLevel(RoomGridLevel):
    """Each episode poses one of `tasks`, with equal odds. Its last info has `task`.

    Missions name only HELD_OUT things if `held_out`, and otherwise none; any may lie about as a distractor.
    A task of two steps is told in one of the `wordings`: "A, then B", or "B after you A".
    "unlock" has two rooms, and the others one. The limit is 64 steps for each room or leg of the task.
    """

    instrs: verifier.Instr

    def __init__(
        self,
        tasks: Sequence[str] = ("go to", "pick up", "put next", "pick up, go to", "unlock"),
        held_out: bool = False,
        wordings: Sequence[str] = WORDINGS,
        room_size: int = 8,
        **kwargs: Any,
    ) -> None:
        for name, chosen, choices in ("tasks", tasks, TASKS), ("wordings", wordings, WORDINGS):
            check_list(name, chosen, 100)  # a repeat raises the odds
            for each in chosen:
                check_choice(f"Each of {name}", each, choices)
        check_flag("held_out", held_out)
        check_count("room_size", room_size, 7, 32)  # in a smaller room, ten things leave no way through
        check_level_arguments(kwargs)
        self._tasks, self._held_out, self._wordings = tasks, held_out, wordings
        super().__init__(room_size=room_size, num_rows=1, num_cols=2, **kwargs)

    def _gen_grid(self, width: int, height: int) -> None:
        # Drawn before the layout, so that a task whose layouts are often rejected is no rarer.
        self._task = self._rand_elem(self._tasks)
        self.num_cols = 2 if self._task == "unlock" else 1
        self.width = (self.room_size - 1) * self.num_cols + 1
        super()._gen_grid(self.width, height)

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = super().step(action)
        if terminated or truncated:
            info["task"] = self._task
        return observation, reward, terminated, truncated, info

    def gen_mission(self) -> None:
        if self._task == "unlock":
            self.instrs = self._unlock()
            return
        self.place_agent(0, 0)
        objects = self.add_distractors(0, 0, 9 if self._task in _ONE_OBJECT else 10, all_unique=False)
        self.check_objs_reachable()
        allowed = [thing for thing in objects if self._allowed(thing.color, thing.type)]
        needed = 1 if self._task in _ONE_OBJECT else 2
        if len(allowed) < needed:
            raise RejectSampling("too few objects may be named")
        named = [verifier.ObjDesc(thing.type, thing.color) for thing in self._rand_subset(allowed, needed)]
        if self._task in _ONE_OBJECT:
            self.instrs = _ONE_OBJECT[self._task](*named)
        elif self._task == "put next":
            self.instrs = verifier.PutNextInstr(*named)
        else:
            first, second = verifier.PickupInstr(named[0]), _SECOND_STEP[self._task](named[1])
            then = self._rand_elem(self._wordings) == "then"
            self.instrs = verifier.BeforeInstr(first, second) if then else verifier.AfterInstr(second, first)

    def _unlock(self) -> verifier.OpenInstr:
        colour = self._rand_elem([colour for colour in COLOR_NAMES if self._allowed(colour, "door")])
        self.add_door(0, 0, 0, colour, locked=True)
        room = self._rand_int(0, 2)
        self.add_object(room, 0, "key", colour)
        self.add_distractors(room, 0, 8, all_unique=False)
        self.place_agent(room, 0)
        self.check_objs_reachable()
        return verifier.OpenInstr(
            verifier.ObjDesc("door", colour if self._held_out or self._rand_bool() else None)
        )

    def _allowed(self, colour: str, kind: str) -> bool:
        return ((colour, kind) in HELD_OUT) == self._held_out
