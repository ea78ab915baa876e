"""Register the social worlds with Gymnasium, and make one from its id."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import gymnasium

from scenarios.core.registry import find_spec
from scenarios.social.catalogue import TREES
from scenarios.social.env import SocialEnv
from scenarios.social.room import Rules
from scenarios.social.trees import outline

_ENTRY_POINT = "scenarios.social.env:SocialEnv"
_ARGUMENTS = [field.name for field in fields(Rules)]

for _id, _tree in TREES.items():
    gymnasium.register(_id, _ENTRY_POINT, kwargs={"tree": _tree})


def make_social_env(env_id: str, arguments: Mapping[str, Any], render_mode: str | None = None) -> SocialEnv:
    """Raises ValueError, with a message for the user."""
    spec = find_spec(env_id)
    if spec.entry_point not in (SocialEnv, _ENTRY_POINT):
        raise ValueError(
            f"{env_id} is not a social world. Use experiment.grid for it, or choose one of those that "
            "python -m scenarios.social lists."
        )
    for name in arguments:
        if name not in _ARGUMENTS:
            raise ValueError(f"A social world has no argument {name!r}. It takes: {', '.join(_ARGUMENTS)}.")
    try:
        return SocialEnv(render_mode=render_mode, **{**spec.kwargs, **arguments})
    except ValueError as error:
        raise ValueError(f"Cannot make {env_id}: {error}") from error


def describe_tree(env_id: str) -> str:
    """An environment's parameters, as an indented outline."""
    return "\n".join(outline(make_social_env(env_id, {}).tree))
