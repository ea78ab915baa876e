"""Worlds with a scripted peer, after the SocialAI School (Kovač et al., 2023). Importing registers them."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from scenarios.social.catalogue import TEST_SETS, TREES
from scenarios.social.env import ARGUMENTS, SocialEnv
from scenarios.social.solver import PlayedBySolver
from scenarios.social.trees import outline

__all__ = ["TEST_SETS", "TREES", "PlayedBySolver", "describe_tree"]

for _id, _tree in TREES.items():
    gymnasium.register(_id, "scenarios.social.env:SocialEnv", kwargs={"tree": _tree})


def describe_tree(env_id: str) -> str:
    """An environment's parameters, as an indented outline."""
    return "\n".join(outline(make_social_env(env_id, {}).tree))


def make_social_env(env_id: str, arguments: Mapping[str, Any], render_mode: str | None = None) -> SocialEnv:
    """Raises ValueError, with a message for the user."""
    from scenarios.grid.making import find_spec

    spec = find_spec(env_id)
    if spec.entry_point not in (SocialEnv, "scenarios.social.env:SocialEnv"):
        raise ValueError(
            f"{env_id} is not a social world. Use experiment.grid for it, or choose one of those that "
            "python -m scenarios.social lists."
        )
    for name in arguments.keys() - set(ARGUMENTS):
        raise ValueError(f"A social world has no argument {name!r}. It takes: {', '.join(ARGUMENTS)}.")
    try:
        return SocialEnv(render_mode=render_mode, **{**spec.kwargs, **arguments})
    except ValueError as error:
        raise ValueError(f"Cannot make {env_id}: {error}. Change that argument.") from error
