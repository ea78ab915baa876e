"""One size for all conditions of a study, so that defaults which grow with a game do not differ unasked."""

from collections.abc import Sequence
from typing import Any

from analysis.core.errors import InputError
from experiment.core.settings import Values, flatten
from experiment.iterated.resolve import defaults_at_size
from scenarios.batched.game import default_candidates

_SIZED_RULES = ("message_length", "candidates")  # rules of a game whose defaults follow its size


def size_of(lineage: Any, flags: Values) -> Values:
    """That of a `Lineage`'s game, with the rules that followed from it because the `flags` left them open."""
    rules = flatten(lineage.settings)  # a user's game keeps its own rules, which are None here
    open_rules = {name: rules[name] for name in _SIZED_RULES if rules.get(name) and flags.get(name) is None}
    if lineage.language and lineage.language.table:
        open_rules.pop("message_length", None)  # that of its words
    if "candidates" in open_rules and rules["candidates"] != default_candidates(len(lineage.talk.kinds)):
        del open_rules["candidates"]  # the line-ups of its file asked for so many
    return lineage.scenario.size | open_rules


def common_size(sizes: Sequence[Values]) -> Values:
    """What suits them all: the largest, but only as many candidates as the smallest has."""
    names = dict.fromkeys(name for size in sizes for name in size)
    found = {name: [size[name] for size in sizes if name in size] for name in names}
    return {name: min(values) if name == "candidates" else max(values) for name, values in found.items()}


def evened_settings(flags: Values, own: Values, common: Values) -> Values:
    """What a condition's `flags` need to have the defaults of the `common` size, and not of its `own`."""
    resized = {name: common[name] for name in own}
    if own.get("message_length", 0) > resized.get("message_length", 0):
        raise InputError(
            f"Its messages need {own['message_length']} symbols, and the study began with "
            f"{resized['message_length']}. Give it a message_length, or choose a new --out."
        )
    rules = {name: resized[name] for name in _SIZED_RULES if resized.get(name) != own.get(name)}
    return rules | defaults_at_size(flags | rules, resized) if resized != own else {}
