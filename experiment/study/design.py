"""Reading a study, from a file or a dict, into named conditions."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES
from experiment.core.settings import Values, read_toml, settings_in
from experiment.core.sources import name_of
from experiment.iterated.own_code import as_data
from experiment.iterated.parts import CODE
from experiment.iterated.settings import GRAPHS
from experiment.study.claims import read_claims
from experiment.study.pipelines import NAMES, settings_of

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shelf").glob("*.toml"))}

_SECTIONS = ("pipeline", "seeds", "settings", "conditions", "grid", "claims")
_MAX_CONDITIONS = 1000
_SET_BY_THE_STUDY = ("seed", "out")


@dataclass(frozen=True)
class Condition:
    name: str
    settings: Values

    @property
    def folder(self) -> str:
        """The name, if every file system takes it and tells it from the others; else a likeness of it."""
        plain = re.sub(r"[^a-z0-9_]+", "-", self.name.lower()).strip("-")[:60]
        return (
            plain
            if plain == self.name
            else f"{plain or 'x'}-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"
        )

    @property
    def fingerprint(self) -> str | None:
        """A digest of the condition's edges and referents. A folder counts by its files' names and sizes."""
        named = [self.settings.get(name) for name in ("graph", "referents")]
        paths = [Path(each).expanduser() for each in named if isinstance(each, str) and each not in GRAPHS]
        digests = []
        for path in filter(Path.exists, paths):
            if path.is_file():
                with path.open("rb") as file:
                    digests.append(hashlib.file_digest(file, "sha256").hexdigest())
            else:
                files = sorted(filter(Path.is_file, path.rglob("[!.]*")))
                digests += [f"{each.relative_to(path).as_posix()} {each.stat().st_size}" for each in files]
        return hashlib.sha256(ascii(digests).encode()).hexdigest() if digests else None


@dataclass(frozen=True)
class Design:
    path: Path | str  # its file, or what messages call a dict
    conditions: list[Condition]
    seeds: list[int]
    claims: list[Values]
    pipeline: str = LINEAGES

    @contextmanager
    def naming(self, condition: Condition) -> Iterator[None]:
        """A refusal in this block names the `condition`."""
        try:
            yield
        except InputError as error:
            raise InputError(f"Condition {condition.name!r} of {self.path} cannot run. {error}") from None


def read_design(file: str | Path | Mapping[str, Any]) -> Design:
    """Read a study from a path, a shipped study's name, or a dict. Functions and classes stay as objects."""
    path: Path | str
    if isinstance(file, Mapping):
        path, written = "the study", _table(dict(file), "The study")
    elif (path := SHIPPED.get(str(file), Path(file))).is_file():
        written = read_toml(path)
    else:
        raise InputError(f"There is no study file {path}. Give a TOML file, or one of: {', '.join(SHIPPED)}.")
    document = {key.lower(): value for key, value in written.items()}
    if len(document) < len(written):
        raise InputError(f"{path} has one heading twice, in different spellings. Join them.")
    for key in document.keys() - set(_SECTIONS):
        raise InputError(f"Unknown key {key!r} in {path}. A study has: {', '.join(_SECTIONS)}.")
    pipeline = (
        str(document.get("pipeline", LINEAGES)).strip().lower().removeprefix("experiment.").replace("-", "_")
    )
    if pipeline not in NAMES:
        raise InputError(f"{path} names the pipeline {pipeline!r}. Choose from: {', '.join(NAMES)}.")
    kind = settings_of(pipeline)
    shared = _settings(kind, document.get("settings", {}), f"[settings] of {path}")
    named = [
        Condition(name, _settings(kind, table, f"[conditions.{name}] of {path}"))
        for name, table in _table(document.get("conditions", {}), f"[conditions] of {path}").items()
    ]
    points = _grid(_settings(kind, document.get("grid", {}), f"[grid] of {path}"), path)
    conditions = _cross(named, points, shared, path)
    seeds = check_seeds(as_data(document.get("seeds", []), "seeds"), f"seeds in {path}")
    has_own = any(each.settings.get("measures") for each in conditions)
    claims = read_claims(
        document.get("claims", []), {each.name: each.settings for each in conditions}, path, pipeline, has_own
    )
    return Design(path, conditions, seeds, claims, pipeline)


def shipped_studies() -> str:
    """A line for each, with the question that opens its file."""
    questions = {
        name: path.read_text("utf-8").partition("\n")[0].lstrip("# ") for name, path in SHIPPED.items()
    }
    return "\n".join(f"{name:<17} {question}" for name, question in questions.items())


def check_seeds(seeds: Any, place: str) -> list[int]:
    whole = isinstance(seeds, Sequence) and all(type(seed) is int and 0 <= seed < 2**63 for seed in seeds)
    if not whole or len(set(seeds)) < len(seeds) or len(seeds) > limits.SEEDS:
        raise InputError(
            f"{place} must list up to {limits.SEEDS} different whole numbers from 0, such as 0, 1, 2."
        )
    return list(seeds)


def _cross(
    named: list[Condition], points: list[Condition], shared: Values, path: Path | str
) -> list[Condition]:
    """Every named condition at every point of the grid."""
    if not 1 <= max(len(named), len(points), len(named) * len(points)) <= _MAX_CONDITIONS:
        raise InputError(
            f"{path} must make 1 to {_MAX_CONDITIONS} conditions, by [conditions.NAME] or [grid]."
        )
    conditions: dict[str, Condition] = {}
    nothing = [Condition("", {})]
    for first, point in itertools.product(named or nothing, points or nothing):
        for setting in dict(_flat(first.settings)).keys() & point.settings.keys():
            raise InputError(
                f"{path} sets {setting} in both [conditions.{first.name}] and [grid]. Remove one."
            )
        name = ", ".join(filter(None, [first.name.strip(), point.name]))
        if not name or name.casefold() in conditions:
            raise InputError(
                f"{path} has a repeated or empty condition {name!r}. Give each a name of its own."
            )
        conditions[name.casefold()] = Condition(name, _overlaid(shared | first.settings, point.settings))
    return list(conditions.values())


def _flat(table: Values, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting, and each argument within one by its dotted name, such as learner_args.width."""
    for key, value in table.items():
        yield f"{prefix}{key}", value
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")


def _overlaid(settings: Values, point: Values) -> Values:
    """The `settings` with the values of a `point`, whose dotted names reach into tables of arguments."""
    settings = dict(settings)
    for name, value in point.items():
        key, dot, inner = name.partition(".")
        if dot and name not in settings:
            table = settings.get(key)
            settings[key] = _overlaid(table if isinstance(table, dict) else {}, {inner: value})
        else:
            settings[name] = value
    return settings


def _grid(table: Values, path: Path | str) -> list[Condition]:
    axes = {name: values for name, values in _flat(table) if not isinstance(values, dict)}
    for name, values in axes.items():
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"{name} in [grid] of {path} must be a list of values, such as [1, 2].")
    if math.prod(map(len, axes.values())) > _MAX_CONDITIONS:
        raise InputError(f"[grid] of {path} makes over {_MAX_CONDITIONS} conditions. Use fewer values.")
    labelled = [list(zip(_labels(name, values), values, strict=True)) for name, values in axes.items()]
    points = [dict(point) for point in itertools.product(*labelled) if point]
    return [Condition(", ".join(point), dict(zip(axes, point.values(), strict=True))) for point in points]


def _labels(axis: str, values: Sequence[Any]) -> list[str]:
    """Such as channel=erase. Different objects with one name, as lambdas have, are numbered from 1."""
    labels = [f"{axis}={_label(value)}" for value in values]
    return [
        f"{label} {labels[:place].count(label) + 1}" if labels.count(label) > values.count(value) else label
        for place, (label, value) in enumerate(zip(labels, values, strict=True))
    ]


def _label(value: Any) -> str:
    if isinstance(value, partial):
        plain = [
            f"{key}={each}" for key, each in value.keywords.items() if isinstance(each, int | float | str)
        ]
        return f"{name_of(value)}({', '.join(plain)})"
    if isinstance(value, list | tuple) and any(map(callable, value)):
        return f"[{', '.join(map(_label, value))}]"
    return name_of(value) if callable(value) else str(value)


def _settings(kind: type, table: Any, place: str) -> Values:
    if "pipeline" in _table(table, place):
        raise InputError(
            f"{place} sets pipeline, which is the whole study's. Move it above the first heading."
        )
    dotted = {name: value for name, value in table.items() if "." in name}
    values = settings_in(
        kind, _overlaid({name: table[name] for name in table if name not in dotted}, dotted), place
    )
    for name in values.keys() & set(_SET_BY_THE_STUDY):
        raise InputError(f"{place} sets {name}, which the study chooses for each cell. Remove it.")
    return {name: value if name in CODE else as_data(value, name) for name, value in values.items()}


def _table(value: Any, place: str) -> Values:
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise InputError(
            f"{place} must be a table: a heading in single brackets, then lines of name = value."
        )
    return value
