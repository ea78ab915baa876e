"""What a table's columns are for: which choose rows, which group them, and which make up a meaning."""

import math
import pkgutil
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import zip_longest
from typing import get_args

from analysis.core.errors import InputError, check_choice
from analysis.core.ordering import natural_order
from analysis.metrics.distances import MEANING_DISTANCES, MeaningDistance
from analysis.metrics.shapes import ShapeDistance
from analysis.tables.doubts import LanguageDoubts, listed
from analysis.tables.options import TableOptions
from analysis.tables.sheets import column_name
from analysis.tables.table import Table
from analysis.tables.values import as_number, plain_value, plain_values

CHOOSE_COLUMNS = "choose the columns with --attributes or --ignore"


def filtered(table: Table, where: Sequence[str], message: str) -> tuple[Table, set[str]]:
    """The rows that pass the tests of --where, and the tested columns that are left with one value."""
    wanted = defaultdict[tuple[str, bool], set[str]](set)
    for test in where:
        if not (parts := re.fullmatch(r"(.+?)(!=|==?)(.*)", test, re.DOTALL)):
            raise InputError(f"--where {test!r} is no test. Write COLUMN=VALUE, or COLUMN!=VALUE.")
        name = table.look_up(parts[1], "--where")
        value = parts[3] if name == message else plain_value(parts[3])
        if value not in (known := set(plain_values(table.columns[name], name == message))):
            such = sorted(known)[:12]
            raise InputError(f"No row has {parts[3]!r} for {name!r}. Choose a value such as {such}.")
        wanted[name, parts[2] != "!="].add(value)
    for (name, is_in), values in wanted.items():
        own = plain_values(table.columns[name], name == message)
        table = table.select([row for row, value in enumerate(own) if (value in values) == is_in])
    if not table.places:
        raise InputError("No row passes every test of --where. Leave one out.")
    return table, {name for name, _ in wanted if len(set(plain_values(table.columns[name]))) == 1}


def grouping(table: Table, options: TableOptions) -> tuple[dict[str, str], str | None]:
    """The columns that group rows, by the names that the user gave, and the last if it is the generation.

    Unless the attributes are named, columns called chain and generation need no flag.
    """
    by, generation = list(options.by), options.generation
    named = {column_name(name) for name in (*by, *options.ignore, generation or "")}
    if not options.attributes:
        free = {"chain", "generation"} & table.columns.keys() - named
        free = {name for name in free if len(set(table.columns[name])) > 1}
        by += ["chain"] * ("chain" in free)
        generation = generation or ("generation" if "generation" in free else None)
    found = {name: table.look_up(name, "--by") for name in by}
    if generation:
        found = {name: own for name, own in found.items() if own != column_name(generation)}
        found[generation] = table.look_up(generation, "--generation")
    return found, generation


def sure_attributes(
    table: Table,
    names: list[str],
    messages: Sequence[Hashable],
    groups: Sequence[Hashable],
    options: TableOptions,
    notes: list[str],
) -> list[str]:
    """The columns in `names` that vary within a group. Refuses any that may not be an attribute."""
    measured = {column_name(each.rpartition("=")[0]) for each in options.circular}
    measured |= set(map(column_name, options.quantities))
    columns = {name: plain_values(table.columns[name], options.match_case) for name in names}
    count = len(set(groups))
    varying = {name: own for name, own in columns.items() if len(set(zip(groups, own, strict=True))) > count}
    are_categories = options.meaning_distance == "hamming"
    if doubts := LanguageDoubts(varying, messages, groups).find(measured, are_categories):
        raise InputError(
            f"It is unclear which columns make up a meaning: {listed(doubts)}. Name them with --attributes, "
            "or leave the others out with --ignore, or score their rows apart with --by or --generation."
        )
    if not (are_categories and varying):  # A constant is a part of a vector, and one row varies in nothing.
        return names
    constant = [name for name in names if name not in varying and name not in measured]
    notes += [f"{name!r} is the same in every row of a language, and was left out." for name in constant]
    return [name for name in names if name not in constant]


def in_order(values: Iterable[str]) -> list[str]:
    """The distinct values: numbers by their size, and then the rest in natural order."""
    sizes = {value: math.inf if (number := as_number(value)) is None else number for value in set(values)}
    return sorted(sizes, key=lambda value: (sizes[value], natural_order(value)))


def generations_in_order(values: Sequence[str], name: str) -> list[str]:
    """They may differ in one number, and in nothing else."""
    pieces = [re.split(r"(-?\d+(?:\.\d+)?)", value) for value in set(values)]
    varying = [place for place, each in enumerate(zip_longest(*pieces)) if len(set(each)) > 1]
    if varying[1:] or any(place % 2 == 0 for place in varying):
        raise InputError(
            f"The generations in {name!r} have no clear order: {in_order(values)[-8:]}. "
            "Number them, such as 0, 1, 2."
        )
    return in_order(values)


def meaning_distance(attributes: list[str], options: TableOptions) -> MeaningDistance:
    kinds: dict[str, str | float] = {}
    for name in options.quantities:
        kinds[_among(name, attributes, "--quantities")] = "quantity"
    for given in options.circular:
        name, _, period = given.rpartition("=")
        if not name or not (as_number(period) or 0) > 0:
            raise InputError(f"--circular {given!r} needs a column and a period above 0, such as angle=360.")
        if (name := _among(name, attributes, "--circular")) in kinds:
            raise InputError(f"The column {name!r} is given two distances. Keep one.")
        kinds[name] = as_number(period) or 0
    if kinds and options.meaning_distance != "hamming":
        raise InputError(
            "--meaning-distance takes all attributes together. Leave out --quantities and --circular."
        )
    if ":" in options.meaning_distance:
        return _own_distance(options.meaning_distance, attributes)
    check_choice("meaning distance", options.meaning_distance, MEANING_DISTANCES)
    if options.meaning_distance in get_args(ShapeDistance) and len(attributes) > 1:
        raise InputError(
            f"--meaning-distance {options.meaning_distance} reads a whole meaning from one column, but there "
            f"are {attributes}. Name that column with --attributes."
        )
    return [kinds.get(name, "category") for name in attributes] if kinds else options.meaning_distance


def _own_distance(name: str, attributes: list[str]) -> MeaningDistance:
    """The user's function, which gets each meaning as a dict from attributes to text."""
    try:
        distance = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {name!r}: {error}. Give module:function, from this folder."
        ) from None
    if not callable(distance):
        raise InputError(f"{name!r} is no function. Name one that takes two meanings.")
    return lambda *meanings: distance(*(dict(zip(attributes, each, strict=True)) for each in meanings))


def _among(name: str, attributes: list[str], flag: str) -> str:
    if column_name(name) not in attributes:
        raise InputError(f"{flag} names {name!r}, which is no attribute. Those are {attributes}.")
    return column_name(name)
