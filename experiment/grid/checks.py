"""Rules for the settings that agents on the gridworld networks share."""

import math
from collections.abc import Collection
from typing import Any

from analysis.core.errors import InputError
from experiment.core.resolving import check_effect
from experiment.core.settings import Values, names_in
from learners.bonuses.settings import idle_fields
from learners.grid.settings import NetworkSettings, effective_fields


def with_memory(defaults: Values, chosen: Values) -> Values:
    """`chosen` over the `defaults` of a memory, whose recurrence shrinks to divide the rollout."""
    steps = (defaults | chosen)["rollout_steps"]
    return defaults | {"recurrence": math.gcd(defaults["recurrence"], steps)} | chosen


def check_network(given: Values, settings: Any, parts: Collection[str]) -> None:
    """`parts` are those of an observation that the network reads."""
    segments = settings.segments
    if segments.rollout_steps % segments.recurrence:
        raise InputError(
            f"--recurrence {segments.recurrence} does not divide --rollout-steps {segments.rollout_steps}. "
            "Change one of them."
        )
    idle = names_in(NetworkSettings) - effective_fields(settings.model, parts)
    check_effect(
        type(settings),
        given,
        (idle, False, "another network, or other observations: see --help"),
        (idle_fields(settings.exploration), False, "its bonus in --bonuses"),
        ({"bonuses"}, "image" in parts or not settings.exploration.bonuses, "observations with an image"),
        ({"recurrence"}, settings.model.memory != "none", "--memory lstm or rim"),
    )
