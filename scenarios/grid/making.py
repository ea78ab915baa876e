"""Make an environment from its id, or say why it cannot be made."""

import dataclasses
import difflib
import importlib
import inspect
import sys
import traceback
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator

MINIGRID_PREFIXES = ("minigrid-", "babyai-")
INSTALL_MINIGRID = 'pip install ".[grid]"'


def make_env(
    env_id: str, arguments: Mapping[str, Any], render_mode: str | None = None, *, pixels: bool = False
) -> gymnasium.Env:
    """The environment registered as `env_id`, with `arguments` passed to its constructor.

    An id of the form `module:id` imports the module first, and so runs its code: do not pass one on from a
    file you do not trust. MiniGrid and BabyAI environments get the fast view, and `info["success"]` at an
    episode's last step; with `pixels`, their view is an RGB picture.
    Raises ValueError for an unknown id, bad arguments or actions that are not discrete.
    """
    # Given a spec rather than a name, Gymnasium does not warn that a later version exists.
    spec = dataclasses.replace(find_spec(env_id), order_enforce=False, disable_env_checker=True)
    if spec.id.lower().startswith(MINIGRID_PREFIXES):  # its places must be tuples, which JSON lacks
        arguments = {
            name: tuple(each) if isinstance(each, list) else each for name, each in arguments.items()
        }
    env = _build(spec, {**arguments, "render_mode": render_mode} if render_mode else arguments)
    actions = env.action_space
    if not isinstance(actions, spaces.Discrete) or actions.start != 0:
        env.close()
        raise ValueError(
            f"{env_id} has the actions {actions}, but these agents need discrete actions numbered from 0. "
            "Choose an environment whose action space is Discrete(n)."
        )
    if not _is_minigrid(env):
        return env
    from minigrid.wrappers import RGBImgPartialObsWrapper

    from scenarios.grid.episodes import MiniGridEpisodes

    if arguments:
        # MiniGrid lays out its world at reset, and only then finds that, say, the room is too small.
        _build(spec, arguments, try_out=True).close()
    speed_up_view(env)
    return MiniGridEpisodes(RGBImgPartialObsWrapper(env) if pixels else env)


def speed_up_view(env: gymnasium.Env) -> bool:
    """Make a MiniGrid environment, wrapped or not, compute the same observations faster.

    Changes `env` in place and says whether it now has the fast view. Any other environment, and one that
    defines its own view, is left alone.
    """
    if not _is_minigrid(env):
        return False
    from scenarios.grid.view import install_view

    return install_view(env.unwrapped)


def _is_minigrid(env: gymnasium.Env) -> bool:
    # If minigrid was never imported, nothing can be an instance of its class.
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(env.unwrapped, module.MiniGridEnv)


def find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:  # TypeError: a relative name, such as "./world.py".
            raise ValueError(
                f"Cannot import {module!r} for the environment {env_id!r}: {error}. "
                "Before the colon, give the dotted name of a module on Python's path."
            ) from error
    if name.lower().startswith(MINIGRID_PREFIXES) and not _import_minigrid():
        raise ValueError(f"{name} needs minigrid, which is not installed. Run: {INSTALL_MINIGRID}")
    if name not in gymnasium.registry:
        importlib.import_module("scenarios.ltl")
        importlib.import_module("scenarios.social")
    if name not in gymnasium.registry:
        _import_minigrid()  # So that its ids can be suggested.
        raise ValueError(f"There is no environment {name!r}. {_suggestion(name)}")
    return gymnasium.registry[name]


def _import_minigrid() -> bool:
    """Registers minigrid's ids, if it is installed."""
    try:
        importlib.import_module("minigrid")
    except ModuleNotFoundError:
        return False
    return True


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


def _build(spec: EnvSpec, arguments: Mapping[str, Any], try_out: bool = False) -> gymnasium.Env:
    try:
        env = gymnasium.make(spec, **arguments)
        if try_out:
            from scenarios.grid.episodes import MiniGridEpisodes

            MiniGridEpisodes(env).reset(seed=0)
    except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
        fix = f" Run: {INSTALL_MINIGRID}" if getattr(error, "name", None) == "minigrid" else ""
        raise ValueError(f"{spec.id} needs a package that is not installed: {_cause(error)}.{fix}") from error
    except (AssertionError, LookupError, TypeError, ValueError) as error:
        if not arguments:
            raise
        raise ValueError(
            f"Cannot make {spec.id} with the arguments {dict(arguments)}: {_cause(error)}. "
            f"Change or remove them. It takes: {', '.join(_argument_names(spec)) or 'no arguments'}."
        ) from error
    return env


def _cause(error: BaseException) -> str:
    """The error's message or, since minigrid checks with bare assertions, the line that failed."""
    if isinstance(error, TypeError):  # Gymnasium raises these again, with all the arguments appended.
        error = error.__cause__ or error
    if isinstance(error, KeyError):
        return f"{error} is unknown"
    if str(error) or error.__traceback__ is None:
        return str(error).rstrip(".")
    return f"the check `{traceback.extract_tb(error.__traceback__)[-1].line}` failed"


def _argument_names(spec: EnvSpec) -> list[str]:
    """The constructor's keywords, with those of the base classes to which it hands `**kwargs`."""
    creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    names: set[str] = set()
    for maker in getattr(creator, "__mro__", [creator]):
        if maker is gymnasium.Env or not callable(maker):
            break
        parameters = inspect.signature(maker).parameters.values()
        names |= {
            each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        if all(each.kind != each.VAR_KEYWORD for each in parameters):
            break
    return sorted(names - {"mission_space", "render_mode"})
