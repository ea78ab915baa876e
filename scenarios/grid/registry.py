"""The ids of our MiniGrid worlds, and finding any environment by its id."""

import contextlib
import difflib
import importlib

import gymnasium
from gymnasium.envs.registration import EnvSpec

from scenarios.extras import need_extra

MINIGRID_PREFIXES = ("minigrid-", "babyai-")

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


def find_spec(env_id: str) -> EnvSpec:
    """Imports whatever registers the id, so that it works in a fresh process too. Raises ValueError."""
    module, _, name = env_id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:  # TypeError: a relative name, such as "./world.py".
            raise ValueError(
                f"Cannot import {module!r} for the environment {env_id!r}: {error}. "
                "Before the colon, give the dotted name of a module on Python's path."
            ) from error
    if name.lower().startswith(MINIGRID_PREFIXES):
        need_extra("grid", "minigrid", "pygame")
        importlib.import_module("minigrid")
    if name not in gymnasium.registry:
        importlib.import_module("scenarios.ltl")
        importlib.import_module("scenarios.social")
    if name not in gymnasium.registry:
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module("minigrid")  # So that its ids can be suggested.
        raise ValueError(f"There is no environment {name!r}. {_suggestion(name)}")
    return gymnasium.registry[name]


def _suggestion(name: str) -> str:
    known = {env_id.lower(): env_id for env_id in gymnasium.registry}
    typed = name.lower()
    # A slip of case, a missing version or a missing family name beats any merely similar spelling.
    nearest = [env_id for env_id in known if f"-{typed}-" in f"-{env_id}-"] or difflib.get_close_matches(
        typed, known
    )
    if not nearest:
        return "gymnasium.pprint_registry() lists the registered ids."
    return f"Did you mean {' or '.join(known[env_id] for env_id in nearest[:3])}?"
