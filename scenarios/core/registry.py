"""Finding a Gymnasium environment by its id."""

import contextlib
import difflib
import importlib

import gymnasium
from gymnasium.envs.registration import EnvSpec

from scenarios.core.errors import WorldError, from_users_code
from scenarios.core.extras import need_extra

MINIGRID_PREFIXES = ("minigrid-", "babyai-")


def find_spec(env_id: str) -> EnvSpec:
    """Imports the id's module, or minigrid, so that it works in a fresh process too. Raises ValueError."""
    module, _, name = env_id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:  # TypeError: a relative name, such as "./world.py".
            if from_users_code(error):
                raise
            raise WorldError(
                f"Cannot import {module!r} for the environment {env_id!r}: {error}. "
                "Before the colon, give the dotted name of a module on Python's path."
            ) from error
    if name.lower().startswith(MINIGRID_PREFIXES):
        need_extra("grid", "minigrid", "pygame")
        importlib.import_module("minigrid")
    if name not in gymnasium.registry:
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module("minigrid")  # So that its ids can be suggested.
        raise WorldError(f"There is no environment {name!r}. {_suggestion(name)}")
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
