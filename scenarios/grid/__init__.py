"""Worlds for one agent: making them by id, and turning what they show into rows of numbers.

Importing this package registers `MiniGrid-MemoryCueS7-v0` (also `S9` and `S11`), `BabyAI-GoToObjCustom-v0`
and the levels of BabyAI-Text. It does not import minigrid, which only MiniGrid and BabyAI worlds need.
"""

import os

from scenarios.grid.making import make_env
from scenarios.grid.making import speed_up_view as speed_up_view
from scenarios.grid.missions import MISSION_LENGTH as MISSION_LENGTH
from scenarios.grid.missions import WORDS as WORDS
from scenarios.grid.registry import HELD_OUT_LEVELS as HELD_OUT_LEVELS
from scenarios.grid.rows import Rows as Rows

__all__ = ["make_env"]

# minigrid imports pygame, which would print a banner in every worker.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
