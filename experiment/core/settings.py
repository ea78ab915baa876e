"""Settings that every training command has, and how layers of settings become one checked whole.

A command's settings are a frozen dataclass of groups, themselves frozen dataclasses. Users never see
the groups: flags, TOML files and config.json use the fields' own names, which are unique.
"""

import ast
import difflib
import json
import re
import reprlib
import tomllib
import warnings
from collections.abc import Collection, Mapping
from dataclasses import Field, asdict, dataclass, fields
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal, TypeVar

import pydantic
import tyro

from analysis.core.errors import InputError
from experiment.core.run_folder import check_utf8
from learners.core.settings import STEPPED, Count, CountOrZero, Needs, Weight

Groups = TypeVar("Groups")
Values = dict[str, Any]
STORED_ONLY = "stored only"  # annotates a field that config.json holds, but that no user sets

# A file must not choose what is read, resumed or imported.
FLAGS_ONLY = ("config", "resume", "allow_import", "allow_changed_code", "answers")
_LARGEST_FILE = 2**18  # bytes
_TOO_DEEP = "A setting is nested too deeply. Flatten it."


def parse_arguments(words: list[str]) -> dict[str, Any]:
    arguments = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals or not name or name in arguments:
            raise ValueError(f"write {reprlib.repr(word)} as NAME=VALUE, with each name once")
        arguments[name] = literal(text)
    return arguments


def literal(text: str) -> Any:
    """A number, switch, list or the like, if the text is one that JSON can store. Otherwise the text."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about text that only looks like Python
            value = ast.literal_eval(
                {"true": "True", "false": "False", "null": "None"}.get(text.lower(), text)
            )
        return json.loads(json.dumps(value))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


Arguments = Annotated[
    dict[str, Any],
    tyro.constructors.PrimitiveConstructorSpec(
        nargs="*",
        metavar="NAME=VALUE ...",
        instance_from_str=parse_arguments,
        is_instance=lambda value: isinstance(value, dict),
        str_from_instance=lambda value: [f"{name}={item!r}" for name, item in value.items()],
    ),
]


@dataclass(frozen=True)
class RunSettings:
    """The run."""

    out: Path | None = None
    """The run folder. None: a new one under runs/."""
    seed: Annotated[int, pydantic.Field(ge=0, lt=2**63)] = 0
    """The seed of all random draws. One seed gives one result."""
    resume: bool = False
    """Continue or extend the run in --out, with its own settings."""
    preset: str | None = None
    """A recipe to apply by name, such as smoke, which ends in seconds, or published."""
    config: Path | None = None
    """A TOML file of settings. It overrides every recipe, and flags override it."""
    allow_import: bool = False
    """Let a settings file or a stored run name Python code (module:function) to run."""
    checkpoint_seconds: Weight = 60.0
    """Seconds between checkpoints of unfinished training."""
    evaluate_every: CountOrZero = 0
    """Updates between scores. 0: score at the end of a generation, or ten times in a single agent's run."""
    log_every: Count = 1
    """Log one update in so many."""
    report: bool = True
    """Make the media, report.html and a lineage's cross-play matrix."""


@dataclass(frozen=True)
class MachineSettings:
    """The machine."""

    device: str = "auto"
    """Where to train: cpu, cuda, cuda:N, mps, or auto, which takes CUDA for 100,000 weights or more."""
    threads: Annotated[Count, pydantic.Field(le=1024)] = 1
    """Threads for torch."""
    workers: Annotated[
        Annotated[CountOrZero, pydantic.Field(le=1024)] | Literal["auto"],
        Needs(STEPPED.what, STEPPED.is_met, shareable=True),
    ] = 0
    """Processes that step the worlds. 0: the main process does. auto: one for each available core."""
    deterministic: bool = True
    """On CUDA, choose torch's repeatable algorithms, which are slower."""


_WANDB = Needs("--wandb online or offline", lambda run: run.wandb != "disabled", shareable=True)


@dataclass(frozen=True)
class WandbSettings:
    """Weights & Biases. TensorBoard is always on."""

    wandb: Literal["disabled", "offline", "online"] = "disabled"
    """Whether and how to log to wandb."""
    wandb_project: Annotated[str, _WANDB] = "glossogeny"
    """The wandb project to log to. WANDB_PROJECT stands in for it."""
    wandb_entity: Annotated[str | None, _WANDB] = None
    """The user or team that owns the wandb project. WANDB_ENTITY stands in for it."""
    wandb_group: Annotated[str | None, _WANDB] = None
    """A name that gathers related runs in wandb. WANDB_RUN_GROUP stands in for it."""
    wandb_tags: Annotated[tuple[str, ...], _WANDB] = ()
    """The run's tags in wandb. WANDB_TAGS stands in for them."""


def names_in(*groups: Any) -> set[str]:
    return {field.name for group in groups for field in fields(group)}


@cache
def declared(kind: Any) -> dict[str, tuple[Any, Field]]:
    """Each setting that a user can give, with its group and its field."""
    groups: list[Any] = [group.type for group in fields(kind)]
    found = {field.name: (group, field) for group in groups for field in fields(group)}
    return {name: pair for name, pair in found.items() if STORED_ONLY not in _annotations(pair[1])}


def unmet_needs(settings: Any, facts: Values, names: Collection[str] | None = None) -> dict[str, Needs]:
    """The settings that have no effect in a run with these `facts`, each with what it lacks."""
    # A single agent has no facts of its own, and no feedback to choose.
    run = SimpleNamespace(**{"game": None, "discrete": True, "feedback": None} | flatten(settings) | facts)
    kind: Any = type(settings)
    unmet = {}
    for name, (group, field) in declared(kind).items():
        if names is None or name in names:
            needs = [each for each in (getattr(group, "needs", None), *_annotations(field)) if each]
            if lacking := [each for each in needs if isinstance(each, Needs) and not each.is_met(run)]:
                unmet[name] = min(lacking, key=lambda each: each.shareable)
    return unmet


def _annotations(field: Field) -> tuple[Any, ...]:
    return getattr(field.type, "__metadata__", ())


def flatten(settings: Any) -> Values:
    """Every setting by its own name, as JSON holds it."""
    values = {name: value for group in asdict(settings).values() for name, value in group.items()}
    return json.loads(json.dumps(values, default=str))


def build(kind: type[Groups], values: Mapping[str, Any]) -> Groups:
    """Settings of this `kind`, with `values` in place of the defaults, and every type and range checked."""
    defaults = flatten(kind())
    check_names(kind, values.keys() - defaults.keys())
    values = defaults | dict(values)
    nested = {
        group.name: {name: values[name] for name in names_in(group.type)}
        for group in fields(kind)  # type: ignore[arg-type]
    }
    for name, value in values.items():
        try:
            written = json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False)
        except ValueError:
            raise InputError(f"{flag(name)} is nan or inf. Give every number a finite value.") from None
        except RecursionError:
            raise InputError(_TOO_DEEP) from None
        check_utf8(written, flag(name))
    try:
        return _validator(kind).validate_json(json.dumps(nested, default=_plain), strict=True)  # type: ignore[arg-type]
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise InputError(_TOO_DEEP) from None
        if len(first["loc"]) == 1:  # a group's own check of its fields together
            raise InputError(first["msg"].removeprefix("Value error, ")) from None
        name = str(first["loc"][1])
        faults = [each["msg"] for each in error.errors() if each["loc"][1:2] == (name,)]
        reasons = [re.sub("^(Input|Value error,) ", "", fault) for fault in faults]
        raise InputError(
            f"{flag(name)} cannot be {reprlib.repr(values[name])}: it {', or '.join(dict.fromkeys(reasons))}."
        ) from None


def takes(kind: Any, name: str, value: Any) -> bool:
    """Whether the setting of this `name` can have this `value`, whatever the others have."""
    wanted: Any = declared(kind)[name][1].type
    try:
        _validator(wanted).validate_json(json.dumps(value), strict=True)
    except pydantic.ValidationError:
        return False
    return True


@cache
def _validator(kind: Any) -> pydantic.TypeAdapter:
    return pydantic.TypeAdapter(kind)


def check_names(kind: Any, names: Collection[str], source: str = "", as_flags: bool = False) -> None:
    spelt = flag if as_flags else repr
    for name in names:
        if name not in declared(kind):
            close = difflib.get_close_matches(name, declared(kind), n=1)
            hint = f"Did you mean {spelt(close[0])}?" if close else "See --help for the settings."
            raise InputError(f"Unknown setting {spelt(name)}{source and f' in {source}'}. {hint}")


def read_toml(path: Path) -> Values:
    from analysis.core.text_files import read_text

    text = read_text(path, largest=_LARGEST_FILE)
    try:
        return tomllib.loads(re.sub("\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        advice = (
            "Replace its no-break spaces, which come with pasted text, by plain ones."
            if "\xa0" in text
            else "Write each name once, as in: steps = 9. Put text in straight quotes, single ones if it "
            "has a backslash, and write true and false in lower case."
        )
        raise InputError(f"{path} is not valid TOML: {error}. {advice}") from None


def settings_in(kind: Any, table: Values, place: str) -> Values:
    """The settings in a TOML table. Keys are flags' names, in any case, with hyphens or underscores."""
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise InputError(f"{place} gives one setting twice, in different spellings. Remove one.")
    for name, value in values.items():
        if name in FLAGS_ONLY:
            raise InputError(f"{place} sets {name}, which is only a flag. Pass {flag(name)} instead.")
        if isinstance(value, dict) and name not in declared(kind):
            raise InputError(f"{place} has a table [{name}]. Put settings directly in it, under no heading.")
    check_names(kind, values.keys() - flatten(kind()).keys(), place)
    return values


def check_unchanged(stored: Values, wanted: Values, free: set[str]) -> None:
    """A resumed run may change only the settings that are `free`."""
    changes = [
        f"{flag(name)} {value} (the run has {stored[name]})"
        for name, value in wanted.items()
        if name not in free and value != stored[name]
    ]
    if changes:
        raise InputError(
            f"Cannot resume with other settings: {'; '.join(changes)}. Leave them out, or choose a new --out."
        )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _plain(value: Any) -> Any:
    """What JSON holds for a value that is not of its own types: lists for NumPy's arrays, else text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
