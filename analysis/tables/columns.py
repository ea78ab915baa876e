"""What a table's columns are for: which choose rows, which group them, and which make up a meaning."""

import math
import pkgutil
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from analysis.core.errors import InputError, check_choice
from analysis.metrics.distances import MeaningDistance
from analysis.tables.options import TableOptions
from analysis.tables.table_records import Record, column_name

WHOLE_DECIMAL = re.compile(r"(-?\d+)[.,]0{1,2}")
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NO_PART_OF_A_MEANING = re.compile(
    r"(?<![a-z])(chain|gen(eration)?|round|trial|participant|subject|speaker|seed|epoch|condition|id)s?(?![a-z])"
)


def plain_value(cell: str) -> str:
    """One spelling for cells that differ only in case, spacing or a whole number's decimal zeros."""
    value = " ".join(cell.split())
    value = whole[1] if (whole := WHOLE_DECIMAL.fullmatch(value)) else value
    return unicodedata.normalize("NFKC", value).casefold()


def look_up(name: str, names: Sequence[str], flag: str) -> str:
    if column_name(name) not in names:
        raise InputError(
            f"There is no column {name!r} for {flag}. Beside the message, the columns are {list(names)}."
        )
    return column_name(name)


def filtered(records: list[Record], where: Sequence[str], names: Sequence[str]) -> list[Record]:
    wanted = defaultdict[tuple[str, bool], set[str]](set)
    for test in where:
        if not (parts := re.fullmatch(r"(.+?)(!=|==?)(.*)", test, re.DOTALL)):
            raise InputError(f"--where {test!r} is no test. Write COLUMN=VALUE, or COLUMN!=VALUE.")
        name, value = look_up(parts[1], names, "--where"), plain_value(parts[3])
        known = sorted(set(map(plain_value, {record.attributes.get(name, "") for record in records})))
        if value not in known:
            raise InputError(f"No row has {parts[3]!r} for {name!r}. Choose a value such as {known[:12]}.")
        wanted[name, parts[2] != "!="].add(value)
    for (name, is_in), values in wanted.items():
        records = [
            each for each in records if (plain_value(each.attributes.get(name, "")) in values) == is_in
        ]
    if not records:
        raise InputError("No row passes every test of --where. Leave one out.")
    return records


def in_order(values: Sequence[str]) -> list[str]:
    """The distinct values, with numbers by size: 2 before 10, and gen2 before gen10."""

    def key(value: str) -> list[tuple[float, str]]:
        if re.fullmatch(r"-?[0-9]+\.?[0-9]*", value):
            return [(float(value), value)]
        runs = ["".join(run) for _, run in groupby(value, str.isdecimal)]
        return [(float(run), run) if run.isdecimal() else (math.inf, run) for run in runs]

    return sorted(set(values), key=key)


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
    check_choice("meaning distance", options.meaning_distance, ("hamming", "euclidean", "cosine"))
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


def as_number(cell: str) -> float | None:
    """With a decimal point or comma. None if it is no finite number, or could be either 1234 or 1.234."""
    text = cell.replace("\N{MINUS SIGN}", "-").removesuffix("°").strip()
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) and not _THOUSANDS_OR_DECIMAL.fullmatch(text) else None


def posing_as_attributes(attributes: list[str], meanings: list[tuple[str, ...]]) -> Iterator[str]:
    """A small dictionary has a row for each meaning too, so it needs a suspect name as well."""
    distinct = len(set(meanings))
    if len(attributes) < 2 or distinct < 0.9 * len(meanings):
        return
    suspects = [name for name in attributes if _NO_PART_OF_A_MEANING.search(name)]
    if suspects or (len(attributes) > 2 and distinct >= 24):
        such = " or ".join(map(repr, suspects[:4])) or "a chain's number"
        yield (
            f"Nearly every row is its own meaning, so a column such as {such} may be posing as an attribute. "
            "If so, name the real ones with --attributes, and group the rows with --by or --generation."
        )


def _among(name: str, attributes: list[str], flag: str) -> str:
    if column_name(name) not in attributes:
        raise InputError(f"{flag} names {name!r}, which is no attribute. Those are {attributes}.")
    return column_name(name)
