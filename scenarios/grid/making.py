"""Make an environment from its id, or say why it cannot be made."""

import dataclasses
import inspect
import io
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator

from scenarios.core.conformity import Checked
from scenarios.core.errors import WorldError, from_users_code
from scenarios.core.extras import need_extra
from scenarios.core.registry import MINIGRID_PREFIXES, find_spec
from scenarios.grid.limits import RationedGenerator, check_level_arguments


def make_env(
    env_id: str,
    arguments: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
    *,
    pixels: bool = False,
) -> gymnasium.Env:
    """Make the Gymnasium environment `env_id`, with `arguments` passed to its constructor.

    An id of the form `module:id` imports the module first, and so runs its code: do not pass one on from a
    file you do not trust. MiniGrid and BabyAI environments get the fast view, and `info["success"]` at an
    episode's last step; with `pixels`, their view is an RGB picture.
    Raises ValueError for an unknown id, bad arguments or actions that are not discrete.
    """
    # Given a spec rather than a name, Gymnasium does not warn that a later version exists.
    spec = dataclasses.replace(find_spec(env_id), order_enforce=False, disable_env_checker=True)
    arguments = dict(arguments or {})
    if spec.id.lower().startswith(MINIGRID_PREFIXES):  # Its places must be tuples, which JSON lacks.
        arguments |= {name: tuple(each) for name, each in arguments.items() if isinstance(each, list)}
    with _explained(spec, arguments):
        if _has_limits(spec):
            check_level_arguments(arguments)
        options: dict[str, Any] = arguments | ({"render_mode": render_mode} if render_mode else {})
        env: gymnasium.Env = Checked(gymnasium.make(spec, **options))
    actions = env.action_space
    if not isinstance(actions, spaces.Discrete) or actions.start != 0:
        env.close()
        raise WorldError(
            f"{env_id} has the actions {actions}, but these agents need discrete actions numbered from 0. "
            "Choose an environment whose action space is Discrete(n)."
        )
    if not _is_minigrid(env):
        return env
    from minigrid.wrappers import RGBImgPartialObsWrapper

    from scenarios.grid.episodes import MiniGridEpisodes

    if arguments:
        _try_out(spec, arguments)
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


def _has_limits(spec: EnvSpec) -> bool:
    """Not a user's own level, which may mean something else by the same arguments."""
    packages = ("minigrid.", "scenarios.grid.", "scenarios.babyai_text.")
    return str(spec.entry_point).startswith(packages)


def _try_out(spec: EnvSpec, arguments: Mapping[str, Any]) -> None:
    """MiniGrid lays out its world at reset, and only then finds that, say, the room is too small."""
    with (
        _explained(spec, arguments),
        gymnasium.make(spec, **arguments) as env,
        redirect_stdout(io.StringIO()),
    ):
        env.np_random = RationedGenerator() if _has_limits(spec) else np.random.default_rng(0)
        env.reset()


@contextmanager
def _explained(spec: EnvSpec, arguments: Mapping[str, Any]) -> Iterator[None]:
    """Turns a failure that the user can put right into a ValueError that says how."""
    try:
        yield
    except WorldError:
        raise  # It names its own fix.
    except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
        if from_users_code(error):
            raise
        if str(getattr(error, "name", "")).partition(".")[0] == "minigrid":
            need_extra("grid", "minigrid")
        raise WorldError(f"{spec.id} needs a package that is not installed: {_cause(error)}.") from error
    except Exception as error:  # A constructor may raise anything on an argument that it did not expect.
        if not arguments or from_users_code(error):
            raise
        raise WorldError(
            f"Cannot make {spec.id} with the arguments {arguments}: {_cause(error)}. "
            f"Change or remove them. It takes: {', '.join(_argument_names(spec)) or 'no arguments'}."
        ) from error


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
            each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        }
        if all(each.kind != each.VAR_KEYWORD for each in parameters):
            break
    return sorted(names - {"mission_space", "render_mode"})
