"""The user's code in a study: found once, checked against the study that is resumed, and sent to its cells.

What is pickled here passes only between the study's own processes. It is never stored.
"""

import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

import cloudpickle

from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES
from experiment.core.importing import Code, find_code, is_imported_as, using_code
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, flag
from experiment.core.sources import Description, changes
from experiment.iterated.own_code import ALLOW_CHANGES, Codes, Stored, earlier_versions, with_names
from experiment.iterated.parts import CODE, names_in_setting
from experiment.study.design import Design
from experiment.study.options import Options
from experiment.study.pipelines import resolver
from scenarios.core.errors import is_users_file


def with_code(design: Design, before: Values, folder: RunFolder, options: Options) -> tuple[Design, Codes]:
    """The `design` with names in place of objects, and the code of each name.

    `before` is the config.json of the study that is resumed, or empty. Its conditions keep their names.
    """
    if isinstance(design.path, Path):  # a dict comes from the user's own program
        for each in design.conditions:
            with design.naming(each):
                flags = {"allow_import": options.allow_import}
                resolver(design.pipeline).check_imports(each.settings, flags, "The file")
    if design.pipeline != LINEAGES:
        return design, {}
    begun = {each["name"]: each["settings"] for each in before.get("conditions", ())}
    codes: Codes = {}
    named = {}
    for each in sorted(design.conditions, key=lambda each: each.name not in begun):
        with design.naming(each):
            if each.name in begun:
                recorded = before.get("code", {})
                stored = Stored(folder.path, begun[each.name], recorded, False, options.allow_changed_code)
                named[each.name] = _as_stored(each.settings, stored, codes)
            else:
                named[each.name] = with_names(each.settings, codes)
            for setting, name in _names(named[each.name]):
                codes[name] = codes.get(name) or find_code(name, setting)
    conditions = [replace(each, settings=named[each.name]) for each in design.conditions]
    return replace(design, conditions=conditions), codes


def measures_of(settings: Values, codes: Codes) -> list[str]:
    """The columns that a condition's own measures add to the results."""
    return [codes[name].description["name"] for name in names_in_setting(settings, "measures")]


def recorded_code(design: Design, codes: Codes, before: Values) -> Values:
    """The study's config.json holds this of the user's code."""
    described = {name: code.description for name, code in codes.items()}
    for name in described.keys() & before.get("code", {}).keys():
        described[name] = described[name] | {
            "earlier": earlier_versions(before["code"][name], described[name])
        }
    measures = [name for each in design.conditions for name in measures_of(each.settings, codes)]
    return {"code": described, "measures": list(dict.fromkeys(measures))}


@dataclass(frozen=True)
class Parcel:
    """A condition's code, on its way to a process that may be on another machine."""

    descriptions: dict[str, Description]  # by name
    objects: bytes  # a pickled dict of those that cannot be imported by name
    modules: dict[str, bytes]  # the user's own source files, by path
    allow_changes: bool

    @classmethod
    def of_each(cls, design: Design, codes: Codes, allow_changes: bool) -> dict[str, "Parcel"]:
        """By condition, for those that have code. Refuses what could not be sent."""
        modules, parcels = _own_modules(codes) if codes else {}, {}
        for each in design.conditions:
            own = {name: codes[name] for _, name in _names(each.settings) if name in codes}
            by_value = {
                name: code.call
                for name, code in own.items()
                if name.startswith("__main__:") or not is_imported_as(name, code.call)
            }
            try:
                objects = cloudpickle.dumps(by_value)
            except Exception as error:  # pickling runs the code of any object that it meets
                raise InputError(
                    f"The code of the condition {each.name!r} cannot be sent to the study's processes: "
                    f"{error}. Make that object inside the function, or define the function in a module."
                ) from error
            if own:
                descriptions = {name: code.description for name, code in own.items()}
                parcels[each.name] = cls(descriptions, objects, modules, allow_changes)
        return parcels

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Within, the names stand for their code. A module that this process lacks is found among ours."""
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in self.modules.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(content)
            sys.path.append(scratch)
            invalidate_caches()
            try:
                objects = cloudpickle.loads(self.objects)
                with using_code({name: self._arrived(name, objects) for name in self.descriptions}):
                    yield
            finally:
                sys.path.remove(scratch)

    def _arrived(self, name: str, objects: Values) -> Code:
        """This process imports modules anew, so they may differ from those that the study described."""
        sent, here = (
            self.descriptions[name],
            Code.of(objects[name]) if name in objects else find_code(name, "part"),
        )
        if name in objects:  # its source stayed behind in the notebook or the script
            values = {
                key: here.description["values"].get(key, value) for key, value in sent["values"].items()
            }
            here = Code(here.call, sent | {"values": values})
        if (changed := changes(sent, here.description)) and not self.allow_changes:
            raise InputError(
                f"In this cell's process, {sent['name']} differs from what the study was given, in "
                f"{', '.join(changed[:5])}. Its module was edited, or changed after it was imported, or is "
                f"another version on this machine. Make them agree, or add {flag(ALLOW_CHANGES)}."
            )
        return here


def _as_stored(given: Values, stored: Stored, codes: Codes) -> Values:
    """A condition's `given` settings, with the `stored` names of its code, which joins the `codes`."""
    offered: Codes = {}
    settings = with_names(given, offered)
    for name, code in stored.recall(dict.fromkeys(CODE) | settings, offered).items():
        if changes(codes.setdefault(name, code).description, code.description):
            raise InputError(
                f"It shared {code.description['name']} with another condition. Give both the same."
            )
    return settings | stored.names


def _names(settings: Values) -> list[tuple[str, str]]:
    return [(setting, name) for setting in CODE for name in names_in_setting(settings, setting)]


def _own_modules(codes: Codes) -> dict[str, bytes]:
    """The user's modules that are imported by now, or that their code imports when it is called."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())
    }
    for code in codes.values():
        for source in code.description["source"] or "", *code.description["helpers"].values():
            for name in re.findall(r"^\s*(?:from|import) (\w+)", source, re.MULTILINE):
                with suppress(ImportError, ValueError, AttributeError):
                    files.setdefault(name, find_spec(name).origin)  # type: ignore[union-attr]
    modules = {}
    for name, file in files.items():
        if (
            isinstance(file, str)
            and file.endswith(".py")
            and is_users_file(file)
            and not name.endswith("main__")
        ):
            with suppress(OSError):
                ending = "/__init__.py" if Path(file).stem == "__init__" else ".py"
                modules[name.replace(".", "/") + ending] = Path(file).read_bytes()
    return modules
