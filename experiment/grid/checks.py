"""Rules for the settings that agents on the gridworld networks share."""

import math
from collections.abc import Collection
from typing import Any

from analysis.core.errors import InputError
from experiment.core.recipes import Recipes, apply_recipes, merged
from experiment.core.resolving import idle_unless
from experiment.core.settings import Values, names_in
from learners.bonuses.settings import idle_fields
from learners.core.settings import Needs
from learners.grid.settings import NetworkSettings, effective_fields


def recipes_with_memory(recipes: Recipes, chosen: Values, facts: Values) -> dict[str, Values]:
    """The recipes that apply. A task's may add a memory, whose recurrence shrinks to divide the rollout."""
    applied = apply_recipes(recipes, facts | merged(apply_recipes(recipes, facts)) | chosen)
    if memory := applied.get("with-memory"):
        steps = (merged(applied) | chosen)["rollout_steps"]
        applied["with-memory"] = memory | {"recurrence": math.gcd(memory["recurrence"], steps)}
    return applied


def idle_in_network(settings: Any, parts: Collection[str]) -> dict[str, Needs]:
    """Settings without effect on a network that reads these `parts` of an observation. It must fit."""
    segments = settings.segments
    if segments.rollout_steps % segments.recurrence:
        raise InputError(
            f"--recurrence {segments.recurrence} does not divide --rollout-steps {segments.rollout_steps}. "
            "Change one of them."
        )
    unused = names_in(NetworkSettings) - effective_fields(settings.model, parts)
    return {
        **idle_unless(False, unused, "another --network or --memory, or other observations"),
        **idle_unless(False, idle_fields(settings.exploration), "its bonus in --bonuses"),
        **idle_unless("image" in parts, {"bonuses"}, "observations with an image"),
        **idle_unless(settings.model.memory != "none", {"recurrence"}, "--memory lstm or rim"),
    }
