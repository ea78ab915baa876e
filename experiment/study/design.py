"""Reading a study, from a file or a dict, into named conditions."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES, READY_MADE
from experiment.core.settings import (
    MachineSettings,
    RunSettings,
    Values,
    WandbSettings,
    names_in,
    read_toml,
    settings_in,
)
from experiment.core.sources import name_of
from experiment.iterated.own_code import as_data, with_names
from experiment.iterated.parts import CODE
from experiment.iterated.settings import GRAPHS
from experiment.study.claims import read_claims
from experiment.study.pipelines import NAMES, settings_of

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shelf").glob("*.toml"))}

_SECTIONS = ("pipeline", "seeds", "settings", "conditions", "grid", "claims", "vary")
_MAX_CONDITIONS = 1000
_SET_BY_THE_STUDY = ("seed", "out")
_NOT_OF_TRAINING = names_in(RunSettings, MachineSettings, WandbSettings) - {"preset"}
_NOT_OF_TRAINING |= {"measures", "vector", "early_evaluation_episodes"}

# For each entry of [vary], its values by name. A value is one setting, or a group's, by their dotted names.
Vary = dict[str, dict[str, Values]]


@dataclass(frozen=True)
class Condition:
    name: str
    settings: Values
    own: Values = field(default_factory=dict)  # those that its heading and its point of the grid gave

    def sets(self, setting: str) -> bool:
        """Whether the condition itself gives this `setting`, or the argument of this dotted name."""
        return setting in self._own_leaves()

    def varied(self, drawn: Values) -> "Condition":
        """The condition with the `drawn` settings in place of the shared ones, but never of its own."""
        touched = {name.partition(".")[0] for name in drawn}
        kept = {name: each for name, each in self._own_leaves().items() if name.partition(".")[0] in touched}
        return replace(self, settings=_overlaid(_overlaid(self.settings, drawn), kept))

    def _own_leaves(self) -> Values:
        """Its own settings and arguments by their dotted names, with those that a partial binds."""
        has_code = any(callable(each) for name in CODE for each in _listed(self.own.get(name)))
        bound = with_names(self.own, {}) if has_code else {}
        own = self.own | {name: table for name, table in bound.items() if name.endswith("_args")}
        return {name: value for name, value in _flat(own) if not isinstance(value, dict)}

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
        """A digest of the condition's edges, referents and language. A folder counts by its files' sizes."""
        named = [self.settings.get(name) for name in ("graph", "referents", "language", "need", "namings")]
        files = [each for each in named if isinstance(each, str) and each not in (*GRAPHS, *READY_MADE)]
        paths = [Path(each).expanduser() for each in files]
        digests = []
        for path in filter(Path.exists, paths):
            if path.is_file():
                with path.open("rb") as file:
                    digests.append(hashlib.file_digest(file, "sha256").hexdigest())
            else:
                inside = sorted(filter(Path.is_file, path.rglob("[!.]*")))
                digests += [f"{each.relative_to(path).as_posix()} {each.stat().st_size}" for each in inside]
        return hashlib.sha256(ascii(digests).encode()).hexdigest() if digests else None


@dataclass(frozen=True)
class Design:
    path: Path | str  # its file, or what messages call a dict
    conditions: list[Condition]
    seeds: list[int]
    claims: list[Values]
    pipeline: str = LINEAGES
    vary: Vary = field(default_factory=dict)

    @contextmanager
    def naming(self, condition: Condition) -> Iterator[None]:
        """A refusal in this block names the `condition`."""
        try:
            yield
        except InputError as error:
            error.args = (f"Condition {condition.name!r} of {self.path} cannot run. {error}",)
            raise error from None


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
    vary = _vary(kind, document.get("vary", {}), f"[vary] of {path}")
    return Design(path, conditions, seeds, claims, pipeline, vary)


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
        settings, own = (_overlaid(each | first.settings, point.settings) for each in (shared, {}))
        conditions[name.casefold()] = Condition(name, settings, own)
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
        if len(set(numbers := [each for each in values if type(each) in (int, float)])) < len(numbers):
            raise InputError(
                f"{name} in [grid] of {path} has one value twice, so a condition is repeated. Give each once."
            )
    if math.prod(map(len, axes.values())) > _MAX_CONDITIONS:
        raise InputError(f"[grid] of {path} makes over {_MAX_CONDITIONS} conditions. Use fewer values.")
    labelled = [list(zip(_labels(name, values), values, strict=True)) for name, values in axes.items()]
    points = [dict(point) for point in itertools.product(*labelled) if point]
    return [Condition(", ".join(point), dict(zip(axes, point.values(), strict=True))) for point in points]


def _vary(kind: type, table: Any, place: str) -> Vary:
    """A table within [vary] is a group, whose values are named tables of settings, unless it is arguments."""
    vary: Vary = {}
    for name, written in _table(table, place).items():
        if any(isinstance(each, dict) for each in _listed(written)) and not re.search(
            r"(?i)[-_]args\b", name
        ):
            vary[name] = _group(kind, name, written, place)
            continue
        for setting, values in _flat(_settings(kind, {name: written}, place)):
            if values and isinstance(values, dict):
                continue
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"{setting} in {place} must be a list of values, such as [1, 2].")
            labels = [label.removeprefix(f"{setting}=") for label in _labels(setting, values)]
            if len(set(labels)) < len(labels) or setting in vary:
                raise InputError(f"{place} repeats {setting}, or one of its values. Give each once.")
            vary[setting] = {label: {setting: value} for label, value in zip(labels, values, strict=True)}
    _check_varied(vary, place)
    return vary


def _check_varied(vary: Vary, place: str) -> None:
    entries: dict[str, str] = {}  # by setting
    varied = [(name, setting) for name in vary for each in vary[name].values() for setting in each]
    for name, setting in varied:
        if setting in _NOT_OF_TRAINING:
            raise InputError(f"{setting} in {place} would have no effect on a claim. Remove it.")
        for other, entry in entries.items():
            if entry != name and (f"{setting}.".startswith(f"{other}.") or other.startswith(f"{setting}.")):
                raise InputError(f"{place} varies {setting} in both {entry} and {name}. Keep it in one.")
        entries[setting] = name


def _group(kind: type, name: str, table: Any, place: str) -> dict[str, Values]:
    values = list(_table(table, place).values()) if isinstance(table, dict) else []
    if not any(values) or not all(isinstance(each, dict) for each in values):
        raise InputError(
            f"{name} in {place} is neither a setting's values nor a group. To vary settings together, name "
            f"each combination, as in: {name}.short = {{ first_updates = 100, later_updates = 50 }}"
        )
    group = {
        label: {
            key: value for key, value in _flat(_settings(kind, each, place)) if not isinstance(value, dict)
        }
        for label, each in table.items()
    }
    if any(list(group.values()).count(each) > 1 for each in group.values()):
        raise InputError(f"Two values of {name} in {place} have the same settings. Remove one.")
    return group


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _labels(axis: str, values: Sequence[Any]) -> list[str]:
    """Such as channel=erase. Different objects with one name, as lambdas have, are numbered from 1."""
    labels = [f"{axis}={label_of(value)}" for value in values]
    return [
        f"{label} {labels[:place].count(label) + 1}" if labels.count(label) > values.count(value) else label
        for place, (label, value) in enumerate(zip(labels, values, strict=True))
    ]


def label_of(value: Any) -> str:
    if isinstance(value, partial):
        plain = [
            f"{key}={each}" for key, each in value.keywords.items() if isinstance(each, int | float | str)
        ]
        return f"{name_of(value)}({', '.join(plain)})"
    if isinstance(value, list | tuple) and any(map(callable, value)):
        return f"[{', '.join(map(label_of, value))}]"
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
