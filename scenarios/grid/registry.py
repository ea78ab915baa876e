"""The ids of our MiniGrid worlds."""

import gymnasium

import scenarios.ltl
import scenarios.social  # noqa: F401  These register their own ids, which `make_env` takes too.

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
