"""From what a user gave to complete settings, in three layers: the parts' defaults, recipes, the user."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic

from analysis.core import checksums
from analysis.core.errors import InputError
from experiment.core.migration import completed_run, without_feedback
from experiment.core.recipes import Recipes, as_recipe, merged, read_recipes
from experiment.core.run_folder import RunFolder
from experiment.core.settings import (
    Groups,
    MachineSettings,
    RunSettings,
    Values,
    WandbSettings,
    build,
    check_names,
    check_unchanged,
    flag,
    flatten,
    names_in,
    read_toml,
    settings_in,
    unmet_needs,
)
from experiment.core.terminal import tell
from experiment.core.wandb_run import from_environment
from learners.core.settings import Needs

# A study adds this key to its cells' flags, with its version of the `defaults` and whether it is `resumed`.
# A cell may be given a shareable setting that does nothing in it, since the study has checked those.
IN_STUDY = "in_study"

_FREE_ON_RESUME = names_in(RunSettings, MachineSettings, WandbSettings) - {"seed", "preset"}
_FREE_ON_RESUME |= {"evaluation_episodes"}  # each score says how many it had


@dataclass(frozen=True)
class Resolved(Generic[Groups]):
    """A run's complete settings, and how they came about."""

    settings: Groups
    recipes: Mapping[str, Values] = field(default_factory=dict)  # the settings of each that applied
    idle: Mapping[str, Needs] = field(default_factory=dict)  # settings without effect, and what each lacks
    left_to_game: Values = field(default_factory=dict)  # what a user's game chose for settings that are None

    def ignored(self, given: Collection[str]) -> dict[str, Needs]:
        """The `given` settings that have no effect, but for any that only repeats a default or a recipe."""
        values, defaults = flatten(self.settings), flatten(type(self.settings)())
        anyway = defaults | merged(self.recipes)
        return {
            name: needs
            for name, needs in self.idle.items()
            if name in given and values[name] not in (defaults[name], anyway[name])
        }


class IdleSettingError(InputError):
    """A refusal of a `setting` that would have no effect."""

    setting: str


def refuse_idle(ignored: Mapping[str, Needs]) -> None:
    """A setting that would be ignored is more likely a slip than a wish."""
    for name, needs in ignored.items():
        error = IdleSettingError(f"{flag(name)} has no effect here, so leave it out. It needs {needs.what}.")
        error.setting = name
        raise error


def idle_unless(is_met: object, names: Collection[str], what: str) -> dict[str, Needs]:
    """For a part that makes other parts' settings idle, as a Q-learner does PPO's: they need `what`."""
    return {} if is_met else dict.fromkeys(sorted(names), Needs(what, lambda run: False))


@dataclass(frozen=True)
class Resolver(Generic[Groups]):
    """One command's way from flags to settings."""

    module: str
    kind: type[Groups]
    # A new run's settings, from those that were given, the preset's, and a study's IN_STUDY or {}.
    fresh: Callable[[Values, Values, Values], Resolved[Groups]]
    idle: Callable[[Groups], Mapping[str, Needs]]  # for a stored run: its settings without effect
    free: Collection[str]  # what else a resumed run may change
    code: Collection[str]  # settings that name Python code if they hold a colon
    runs: Collection[str]  # settings that name another run or a file, stored as a full path
    fixed: Callable[[Values], Values] = dict  # a run's settings, without any arguments that may change
    built_in: Collection[str] = ()  # values of the `runs` that name something of ours, and no file

    @property
    def recipes_file(self) -> Path:
        return Path(__file__).parents[2].joinpath(*self.module.split("."), "recipes.toml")

    @property
    def recipes(self) -> Recipes:
        return read_recipes(self.recipes_file)

    @property
    def presets(self) -> list[str]:
        return [name for name, recipe in self.recipes.items() if recipe.when == {"preset": name}]

    def __call__(self, flags: Mapping[str, Any]) -> Groups:
        return self.explain(flags).settings

    def explain(self, flags: Mapping[str, Any]) -> Resolved[Groups]:
        """The settings that these `flags` give, with the recipes that applied. Nothing is written."""
        flags = dict(flags)
        study = flags.pop(IN_STUDY, {})
        if study.get("resumed") and "defaults" in flags:  # a stored study's file may still choose them
            study = study | {"defaults": flags.pop("defaults")}
        from_file = self.in_file(flags)
        check_names(self.kind, from_file | flags)
        checked = flatten(build(self.kind, from_file | flags))
        given = {name: checked[name] for name in from_file | flags}
        paths = {name: Path(checked[name]) for name in self.runs if checked[name]}
        given |= {name: path.resolve() for name, path in paths.items() if str(path) not in self.built_in}
        if checked["resume"] and (folder := _run_to_resume(given)):
            return self._resumed(folder, given, flags, study)
        if checked["preset"] not in (None, *self.presets):
            raise InputError(
                f"There is no preset {checked['preset']!r}. Choose from: {', '.join(self.presets)}."
            )
        preset = self.recipes[checked["preset"]].settings if checked["preset"] else {}
        outside = from_environment() if checked["wandb"] != "disabled" else {}
        resolved = self.fresh(outside | given, preset, study)
        chosen = flatten(resolved.settings)
        if chosen["final_rate"] > chosen["learning_rate"]:
            raise InputError("--final-rate is above --learning-rate. Lower it.")
        ignored = resolved.ignored(given)
        refuse_idle({name: needs for name, needs in ignored.items() if not (study and needs.shareable)})
        return resolved

    def to_show(self, flags: Mapping[str, Any]) -> Resolved[Groups]:
        """As `explain`, and with a resumed run's idle settings, which training has no need to find."""
        resolved = self.explain(flags)
        return replace(resolved, idle=self.idle(resolved.settings)) if flags.get("resume") else resolved

    @contextmanager
    def naming_file(self, flags: Mapping[str, Any]) -> Iterator[None]:
        """A refusal that speaks of a setting from the --config file, or of its value, names that file."""
        from_file = {name: value for name, value in self.in_file(flags).items() if name not in flags}
        try:
            yield
        except InputError as error:
            message, file = str(error), flags.get("config")
            named = [name for name, value in from_file.items() if _mentions(message, name, value)]
            if not named or str(file) in message:
                raise
            raise InputError(f"{message} {file} sets {', '.join(named)}.") from error

    def in_file(self, flags: Mapping[str, Any]) -> Values:
        """The settings in any --config file of the `flags`. Code in it must be allowed, or overridden."""
        if not (file := flags.get("config")):
            return {}
        table, of_recipes = read_toml(Path(file)), Values()
        for name in [name for name in table if name in self.recipes and isinstance(table[name], dict)]:
            copied = table.pop(name)  # a recipe that was copied whole, with its heading
            if copied.get("based_on", name) not in list(self.recipes):
                raise InputError(f"{file} bases [{name}] on no recipe of ours. Check its based_on.")
            recipe = as_recipe(name, copied, self.recipes)
            if recipe.scaled not in ({}, self.recipes[name].scaled):
                raise InputError(
                    f"{file} changes `scaled` in [{name}], which has no effect. Write a plain value."
                )
            of_recipes |= recipe.settings
        found = settings_in(self.kind, of_recipes, str(file)) | settings_in(self.kind, table, str(file))
        self.check_imports(found, flags, str(file))
        return found

    def stored(self, folder: RunFolder, flags: Mapping[str, Any]) -> Values:
        """A run's settings. Those that name code are refused unless `flags` allow or repeat them."""
        module = folder.read_json("config.json", "module")["module"]
        if module == "experiment.study":
            raise InputError(
                f"{folder.path} is a study, not a run. Name one of the folders in its cells/ folder."
            )
        if module != self.module:
            raise InputError(f"{folder.path} was made by {module}, not by {self.module}. Check the path.")
        stored = folder.read_json("config.json", "settings")["settings"]
        self.check_imports(stored, flags, str(folder.path / "config.json"))
        return completed_run(module, stored) | {"allow_import": False, "resume": False, "config": None}

    def inherited(self, run: Path | None, *names: str) -> Values:
        """The settings that a warm start takes from its `run`, if it has one. None of them names code."""
        stored = self.stored(RunFolder(run), {"allow_import": True}) if run else {}
        return {name: value for name, value in stored.items() if name in names}

    def check_imports(self, from_file: Values, flags: Mapping[str, Any], source: str) -> None:
        for name in self.code:
            if ":" in str(from_file.get(name)) and name not in flags and not flags.get("allow_import"):
                raise InputError(
                    f"{source} names the {name} {from_file[name]!r}, which is Python code. "
                    "If you trust it, add --allow-import."
                )

    def _resumed(
        self, folder: RunFolder, given: Values, flags: Mapping[str, Any], study: Values
    ) -> Resolved[Groups]:
        if fault := checksums.find_corrupt_file(folder.path):
            raise InputError(fault)
        stored = self.stored(folder, flags)
        if (stored | given).get("wandb", "disabled") != stored.get("wandb", "disabled") == "disabled":
            given = from_environment() | given  # a run that logs already stays where it is
        given = without_feedback(given) if study else given
        before, settings = flatten(build(self.kind, stored)), build(self.kind, stored | given)
        check_unchanged(self.fixed(before), self.fixed(flatten(settings)), {*_FREE_ON_RESUME, *self.free})
        changed = {name for name in given.keys() & names_in(WandbSettings) if given[name] != before[name]}
        refuse_idle({} if study else unmet_needs(settings, {}, changed))
        return Resolved(settings)


def _run_to_resume(given: Values) -> RunFolder | None:
    if given.get("out") is None:
        raise InputError("--resume needs --out, the folder of the run to continue.")
    folder = RunFolder(Path(given["out"]))
    if folder.holds_run or checksums.read_list(folder.path):
        return folder
    # With settings, this is a first command run again after an early kill. Without, it is a slip.
    if given.keys() <= {"resume", "out", "allow_import"}:
        raise InputError(f"{folder.path} holds no run to resume. Check the path, or leave out --resume.")
    tell(f"{folder.path} holds no run to resume, so a new one starts there.")
    return None


def _mentions(message: str, name: str, value: Any) -> bool:
    values = [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each
    ]
    return any(
        re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", message) for word in (flag(name), name, *values)
    )
