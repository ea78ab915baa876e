"""The user's code in a lineage's settings: objects become names, and a stored run's names become code again.

Settings hold only names. An object that cannot be imported, such as a lambda, is named module:name#digest.
"""

import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NoReturn

from analysis.core import checksums
from analysis.core.errors import InputError
from experiment.core.importing import Code, find_code, given_code, is_imported_as, using_code
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, flag, flatten
from experiment.core.sources import Description, changes, digest, name_of
from experiment.iterated.parts import (
    CLASSES,
    CODE,
    FUNCTIONS,
    LISTS,
    Parts,
    names_in_setting,
    noun_for,
    parameters_of,
)
from experiment.iterated.resolve import resolve
from experiment.iterated.settings import Settings

ALLOW_CHANGES = "allow_changed_code"

Codes = dict[str, Code]  # by the name that settings hold


def with_names(given: Mapping[str, Any], codes: Codes) -> Values:
    """The `given` settings with a name in place of each object, which is added to the `codes`."""
    settings = dict(given)
    for setting in filter(given.__contains__, CODE):
        value, table = given[setting], f"{setting}_args"
        is_list = setting in LISTS and isinstance(value, list | tuple)
        names = []
        for each in value if is_list else [value]:
            if setting in CLASSES and _is_instance(each):
                raise InputError(
                    f"The {setting} is an instance of {name_of(each)}. Give the class, to make new ones."
                )
            function, keywords = _unwrapped(each)
            names.append(_name(function, codes) if callable(each) else as_data(each, setting))
            if keywords and isinstance(arguments := settings.get(table, {}), dict):
                prefix = name_of(function) if setting in LISTS else None
                settings[table] = _beside(arguments, keywords, prefix)
        settings[setting] = [name for name in names if name is not None] if setting in LISTS else names[0]
    tables = {f"{setting}_args" for setting in CODE} & settings.keys()
    return settings | {table: as_data(settings[table], table) for table in tables}


def as_data(value: Any, setting: str) -> Any:
    """The `value` as a run would store it."""

    def simpler(item: Any) -> Any:
        if hasattr(item, "tolist"):
            return item.tolist()
        if isinstance(item, range | set | frozenset):
            return list(item) if isinstance(item, range) else sorted(item)
        return fspath(item) if isinstance(item, PathLike) else json.JSONEncoder().default(item)

    try:
        return json.loads(json.dumps(value, default=simpler))
    except (TypeError, ValueError, RecursionError) as error:
        fix = (
            "Bind other arguments with functools.partial." if setting.endswith("_args") else "Check its type."
        )
        raise InputError(
            f"{flag(setting)} cannot be stored: {error}. A run stores numbers, text, lists and tables. {fix}"
        ) from None


def _is_instance(value: Any) -> bool:
    """Whether it is a network, a game or the like, and not a name or something that makes one."""
    is_object = hasattr(value, "__dict__") and not isinstance(value, str | type)
    return is_object and (hasattr(value, "state_dict") or not callable(value))


def _unwrapped(value: Any) -> tuple[Any, Values]:
    """A partial's function and keywords, if settings can hold those exactly."""
    if type(value) is partial and not value.args and not vars(value):
        try:
            if json.loads(json.dumps(value.keywords, allow_nan=False)) == value.keywords:
                return value.func, value.keywords
        except (TypeError, ValueError):
            pass
    return value, {}


def _beside(arguments: Values, keywords: Values, name: str | None) -> Values:
    """The `arguments` override a partial's `keywords`, as in a call. `name` is its name within a list."""
    if name is None:
        return keywords | arguments
    table = arguments.get(name)
    overridden = {*arguments, *(table if isinstance(table, dict) else ())}
    return {f"{name}.{key}": value for key, value in keywords.items() if key not in overridden} | arguments


def _name(call: Callable[..., Any], codes: Codes) -> str:
    module = getattr(call.func if isinstance(call, partial) else call, "__module__", None) or "__main__"
    code, name = Code.of(call), f"{module}:{getattr(call, '__qualname__', name_of(call))}"
    if not is_imported_as(name, call):
        name = f"{module}:{name_of(call)}#{digest(repr(code.description))}"
    while codes.setdefault(name, code).call != call:  # the two differ in a way that no description shows
        name = f"{module}:{name_of(call)}#{digest(name)}"
    return name


@dataclass(frozen=True)
class Stored:
    """The settings of a run or of a study's condition, the code that it recorded, and what a user allows."""

    path: Path
    settings: Values
    descriptions: Mapping[str, Description]  # by name. Older runs have none
    allow_import: bool
    allow_changes: bool

    @classmethod
    def in_run(cls, path: Path, allow_import: bool, allow_changes: bool) -> "Stored":
        from analysis.runs.run_files import WithParts, read_document

        settings = resolve.stored(RunFolder(path), {"allow_import": True})  # which imports nothing
        parts = read_document(path / "config.json", WithParts).parts
        descriptions = {part.reference: part.model_dump() for part in parts}
        return cls(path, settings, descriptions, allow_import, allow_changes)

    @property
    def names(self) -> Values:
        """The settings that name code."""
        return {each: self.settings[each] for each in CODE if names_in_setting(self.settings, each)}

    def recall(self, given: Values, offered: Codes, needs: Collection[str] = CODE) -> Codes:
        """The code of each stored name: that of the `given` settings, or else imported.

        `offered` has the objects among the given. Code that nothing `needs` is refused only if it is called.
        """
        codes: Codes = {}
        for setting in CODE:
            if setting in given:
                codes |= self._matched(setting, names_in_setting(given, setting), offered)
                continue
            for name in names_in_setting(self.settings, setting):
                try:
                    codes[name] = self._imported(setting, name)
                except InputError as error:
                    if setting in needs:
                        raise
                    codes.setdefault(name, _missing(self._own_name(name), error))
        return codes

    def other_parts(self, setting: str) -> InputError:
        had = ", ".join(map(self._own_name, names_in_setting(self.settings, setting)))
        return InputError(
            f"{self.path} was trained with other settings: its {flag(setting)} is "
            f"{had or self.settings.get(setting) or 'none'}. Give the same, or start a new run."
        )

    def _matched(self, setting: str, names: list[str], offered: Codes) -> Codes:
        """The code that was given again by these `names`, under its stored names."""
        given = {name: offered.get(name) or find_code(name, noun_for(setting)) for name in names}
        by_own_name = {code.description["name"]: code for code in given.values()}
        stored = names_in_setting(self.settings, setting)
        found = {name: given.get(name) or by_own_name.get(self._own_name(name)) for name in stored}
        if None in found.values() or len(found) != len(given):
            raise self.other_parts(setting)
        return {name: self._unchanged(setting, name, code) for name, code in found.items() if code}

    def _imported(self, setting: str, name: str) -> Code:
        """The code of a stored `name` that was not given again."""
        own = self._own_name(name)
        give = (
            f"In Python, give it again, as {setting}={f'[{own}]' if setting in LISTS else own}. "
            f"For a command, put it in a module, and give {flag(setting)} module:name when resuming, or else "
            f"--parts {setting}=module:name."
        )
        if "#" in name or (name.startswith("__main__:") and not hasattr(sys.modules["__main__"], own)):
            raise InputError(
                f"{self.path} needs its {noun_for(setting)} {own}, which cannot be imported. {give}"
            )
        if not self.allow_import:
            raise InputError(
                f"{self.path} needs its {noun_for(setting)} {name!r}, which is Python code. "
                f"If you trust it, add --allow-import. {give}"
            )
        return self._unchanged(setting, name, find_code(name, noun_for(setting)))

    def _own_name(self, name: str) -> str:
        return self.descriptions[name]["name"] if name in self.descriptions else name.rpartition(":")[2]

    def _unchanged(self, setting: str, name: str, code: Code) -> Code:
        changed = changes(self.descriptions[name], code.description) if name in self.descriptions else []
        if changed and not self.allow_changes:
            raise InputError(
                f"The {noun_for(setting)} {self._own_name(name)} has changed since {self.path} was trained, "
                f"in {', '.join(changed[:5])}. Restore it as config.json there records it, or start a new "
                f"run. If the change is meant, add {flag(ALLOW_CHANGES)} ({ALLOW_CHANGES}=True in Python)."
            )
        return code


@contextmanager
def for_training(given: Mapping[str, Any]) -> Iterator[Values]:
    """The `given` settings with names for objects. A resumed run gets its own code, or is refused."""
    codes = dict(given_code())
    flags = with_names(given, codes)
    allow_changes, in_file = flags.pop(ALLOW_CHANGES, False), resolve.in_file(flags)
    out = (in_file | flags).get("out", False)
    is_resumed = flags.get("resume") and isinstance(out, str | PathLike) and RunFolder(Path(out)).holds_run
    if is_resumed and not checksums.find_corrupt_file(Path(out)):  # the resolver reports any damage
        stored = Stored.in_run(Path(out), bool(flags.get("allow_import")), allow_changes)
        codes |= stored.recall(in_file | flags, codes)
        from_partials = flags.keys() - given.keys()  # tables of arguments, which need not be whole
        flags |= stored.names | {
            table: stored.settings.get(table, {}) | flags[table] for table in from_partials
        }
    with using_code(codes):
        yield flags


@dataclass(frozen=True)
class OwnCode:
    """The `parts` that are given again to a stored run, by setting, as objects or as module:name."""

    parts: Mapping[str, Any] = field(default_factory=dict)
    allow_changes: bool = False
    # Beside the CLASSES, the settings whose code must be there. Any other is refused only if it is called.
    needs: Collection[str] = ("channel",)


@contextmanager
def for_scoring(path: Path, allow_import: bool, code: OwnCode) -> Iterator[Values]:
    """A stored run's settings. Within the block, their names stand for code that has been checked."""
    for name in code.parts.keys() - set(CODE):
        raise InputError(f"{name!r} is not a part of a run. Give any of: {', '.join(CODE)}.")
    codes: Codes = {}
    given = with_names(code.parts, codes)
    stored = Stored.in_run(path, allow_import, code.allow_changes)
    classes = () if stored.settings.get("has_links") else CLASSES  # a link's answers stand for it
    recalled, settings = stored.recall(given, codes, {*classes, *code.needs}), stored.settings
    for name, value in given.items():  # one of our own parts by name, or a partial's keywords
        wanted = settings.get(name, {}) | value if name.endswith("_args") else value
        if not names_in_setting(given, name) and wanted != settings.get(name):
            raise stored.other_parts(name)
    with using_code(recalled):
        yield settings


def _missing(name: str, error: InputError) -> Code:
    def refuse(*inputs: Any, **arguments: Any) -> NoReturn:
        raise error

    refuse.__name__ = name
    return Code(refuse, {})


def recorded_parts(settings: Settings, folder: RunFolder, finished: int) -> list[Values]:
    """The `parts` of config.json, after so many `finished` generations. Refuses any that is unusable."""
    values, parts, records = flatten(settings), Parts(settings), []
    before = (
        folder.read_json("config.json").get("parts", []) if settings.run.resume and folder.holds_run else []
    )
    earlier = {record["reference"]: record for record in before}
    for setting in CODE:
        bound = parts.by_setting.get(setting)
        for place, name in enumerate(names_in_setting(values, setting)):
            code = find_code(name, noun_for(setting))
            arguments = _bound_arguments(setting, code.call)
            arguments |= bound[place].arguments if bound else values[f"{setting}_args"]
            record = {"setting": setting, "reference": name, "arguments": arguments, **code.description}
            if name in earlier:
                record["earlier"] = earlier_versions(earlier[name], record, generations=finished)
            records.append(record)
    return records


def earlier_versions(before: Values, now: Description, **facts: Any) -> list[Values]:
    """The versions of a part that were replaced, with any that `now` replaces and the `facts` of that."""
    replaced = {key: before[key] for key in ("source", "helpers", "values")} | facts
    return before.get("earlier", []) + [replaced] * bool(changes(before, now))


def _bound_arguments(setting: str, call: Callable[..., Any]) -> Values:
    """The numbers that a function has as defaults, and the keywords that a partial has kept."""
    parameters = parameters_of(setting, call).values() if setting in FUNCTIONS else ()
    found: Values = {each.name: each.default for each in parameters if isinstance(each.default, int | float)}
    for key, value in call.keywords.items() if isinstance(call, partial) else ():
        is_plain = value is None or isinstance(value, int | float | str | tuple | list)
        found[key] = (
            json.loads(json.dumps(value, default=name_of, skipkeys=True))
            if is_plain
            else f"<{name_of(value)}>"
        )
    return found
