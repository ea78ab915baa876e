"""Recipes: named tables of settings in a command's recipes.toml, each of which says when it applies."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from experiment.core.settings import Values


@dataclass(frozen=True)
class Recipe:
    """Settings that replace the parts' defaults. The top of iterated/recipes.toml explains the keys."""

    settings: Values
    when: Values
    scaled: Values = field(default_factory=dict)

    def applies(self, facts: Values) -> bool:
        return all(_passes(facts.get(name), test) for name, test in self.when.items())


Recipes = Mapping[str, Recipe]


@cache
def read_recipes(path: Path) -> Recipes:
    """A recipe without `when` is a preset: it applies when --preset names it."""
    recipes: dict[str, Recipe] = {}
    for name, table in tomllib.loads(path.read_text("utf-8")).items():
        recipes[name] = as_recipe(name, table, recipes)
    return recipes


def as_recipe(name: str, table: Values, earlier: Recipes) -> Recipe:
    base = earlier[table["based_on"]].settings if "based_on" in table else {}
    own = {key: value for key, value in table.items() if key not in ("when", "scaled", "based_on")}
    return Recipe(base | own, table.get("when", {"preset": name}), table.get("scaled", {}))


def apply_recipes(recipes: Recipes, facts: Values) -> dict[str, Values]:
    """The settings of each recipe that applies, by its name. `facts` include the run's settings so far."""
    applied: dict[str, Values] = {}
    for name, recipe in recipes.items():
        if recipe.applies(facts):
            known = facts | merged(applied)
            scaled = {key: _scaled(known[key], known, **rule) for key, rule in recipe.scaled.items()}
            applied[name] = recipe.settings | scaled
    return applied


def merged(applied: Mapping[str, Values]) -> Values:
    """The settings of all these recipes. A later one wins."""
    return {name: value for settings in applied.values() for name, value in settings.items()}


def _passes(fact: Any, test: Any) -> bool:
    match test:
        case bool():
            return bool(fact) == test
        case list():
            return fact in test
        case {"above": least}:
            return fact is not None and fact > least
        case {"at_most": most}:
            return fact is not None and fact <= most
        case {"matches": pattern}:
            return re.search(pattern, str(fact)) is not None
    return fact == test


def _scaled(
    old: float, facts: Values, factor: float, at_most: float, times: Any = (), over: Any = ()
) -> float:
    value = factor * math.prod(facts[name] for name in times) / math.prod(facts[name] for name in over)
    return min(at_most, int(value) if isinstance(old, int) else round(value, 3))
