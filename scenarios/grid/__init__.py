"""Worlds for one agent: making them by id, and turning what they show into rows of numbers.

Importing this package registers `MiniGrid-MemoryCueS7-v0` (also `S9` and `S11`), `BabyAI-GoToObjCustom-v0`
and the levels of BabyAI-Text. It does not import minigrid, which only MiniGrid and BabyAI worlds need.
"""

import os

import gymnasium

from scenarios.grid.making import make_env, speed_up_view
from scenarios.grid.missions import MISSION_LENGTH, WORDS
from scenarios.grid.rows import Rows

__all__ = ["MISSION_LENGTH", "WORDS", "Rows", "make_env", "speed_up_view"]

# minigrid imports pygame, which would print a banner in every worker.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

for _size in (7, 9, 11):
    gymnasium.register(
        f"MiniGrid-MemoryCueS{_size}-v0", "scenarios.grid.memory_cue:MemoryCueEnv", kwargs={"size": _size}
    )
gymnasium.register("BabyAI-GoToObjCustom-v0", "scenarios.grid.go_to_object:GoToObjectEnv")

# BabyAI-Text's levels, which any agent can play.
_MIXED: dict[str, dict] = {
    "MixedTrainLocal": {},
    "PickUpSeqGoToLocal": {"tasks": ["pick up, go to"]},
    "PickUpThenGoToLocal": {"tasks": ["pick up, go to"], "wordings": ["then"]},
    "GoToAfterPickUpLocal": {"tasks": ["pick up, go to"], "wordings": ["after"]},
    "PickUpSeqPickUpLocal": {"tasks": ["pick up, pick up"]},
}
HELD_OUT_LEVELS = [f"BabyAI-{name}-v0" for name in _MIXED]  # whose missions never name a held-out thing
for _name, _arguments in {**_MIXED, "MixedTestLocal": {"held_out": True}}.items():
    gymnasium.register(f"BabyAI-{_name}-v0", "scenarios.babyai_text.levels:MixedLevel", kwargs=_arguments)
