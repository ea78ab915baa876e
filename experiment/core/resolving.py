"""From what a user gave to complete settings: defaults, then the preset, the file and the flags."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from analysis.core import checksums
from analysis.core.errors import InputError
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
)
from experiment.core.terminal import tell
from experiment.core.wandb_run import from_environment

# The names of some settings, whether they apply, and what they need.
Rule = tuple[Collection[str], object, str]

_FREE_ON_RESUME = names_in(RunSettings, MachineSettings, WandbSettings) - {"seed", "preset"}
_FREE_ON_RESUME |= {"evaluation_episodes"}  # each score says how many it had


@dataclass(frozen=True)
class Resolver(Generic[Groups]):
    """One command's way from flags to settings."""

    module: str
    kind: type[Groups]
    presets: Mapping[str, Values]
    fresh: Callable[[Values, Values], Groups]  # a new run's settings, from those given and the preset's
    free: Collection[str]  # what else a resumed run may change
    code: Collection[str]  # settings that name Python code if they hold a colon
    runs: Collection[str]  # settings that name another run or a file, stored as a full path
    # From a run's settings to those that it lacks, where they were not today's defaults.
    before_stored: Callable[[Values], Values] = lambda stored: {}
    # From what is given with --resume to how a run would hold it.
    as_stored: Callable[[Values], Values] = lambda given: given

    def __call__(self, flags: Mapping[str, Any]) -> Groups:
        check_names(self.kind, flags)
        from_file = self._in_file(flags)
        self.check_imports(from_file, flags, str(flags.get("config")))
        given = {**from_file, **flags}
        checked = flatten(build(self.kind, given))
        given |= {name: Path(checked[name]).resolve() for name in self.runs if checked[name]}
        if checked["resume"]:
            if checked["out"] is None:
                raise InputError("--resume needs --out, the folder of the run to continue.")
            folder = RunFolder(checked["out"])
            if folder.holds_run or checksums.read_list(folder.path):
                return self._resumed(folder, given, flags)
            # With settings, this is a first command run again after an early kill. Without, it is a slip.
            if given.keys() <= {"resume", "out", "allow_import"}:
                raise InputError(
                    f"{folder.path} holds no run to resume. Check the path, or leave out --resume."
                )
            tell(f"{folder.path} holds no run to resume, so a new one starts there.")
        if checked["preset"] is not None and checked["preset"] not in self.presets:
            raise InputError(
                f"There is no preset {checked['preset']!r}. Choose from: {', '.join(self.presets)}."
            )
        outside = from_environment() if checked["wandb"] != "disabled" else {}
        settings = self.fresh(outside | given, self.presets.get(checked["preset"], {}))
        self._check_optimiser(given, flatten(settings))
        _warn_of_logging(self.kind, given, flatten(settings))
        return settings

    @contextmanager
    def naming_file(self, flags: Mapping[str, Any]) -> Iterator[None]:
        """A refusal that speaks of a setting from the --config file, or of its value, names that file."""
        from_file = {name: value for name, value in self._in_file(flags).items() if name not in flags}
        try:
            yield
        except InputError as error:
            message, file = str(error), flags.get("config")
            named = [name for name, value in from_file.items() if _mentions(message, name, value)]
            if not named or str(file) in message:
                raise
            raise InputError(f"{message} {file} sets {', '.join(named)}.") from error

    def _in_file(self, flags: Mapping[str, Any]) -> Values:
        file = flags.get("config")
        return settings_in(self.kind, read_toml(Path(file)), str(file)) if file else {}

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
        return {
            **self.before_stored(stored),
            **stored,
            "allow_import": False,
            "resume": False,
            "config": None,
        }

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

    def _check_optimiser(self, given: Values, chosen: Values) -> None:
        if chosen["final_rate"] > chosen["learning_rate"]:
            raise InputError("--final-rate is above --learning-rate. Lower it.")
        decays = chosen["rate_schedule"] != "constant"
        check_effect(
            self.kind,
            given,
            ({"final_rate", "decay_share"}, decays, "--rate-schedule linear or cosine"),
            ({"rmsprop_alpha"}, chosen["optimiser"] == "rmsprop", "--optimiser rmsprop"),
            ({"adam_betas"}, chosen["optimiser"] == "adam", "--optimiser adam"),
        )
        steps = chosen["epochs"] * chosen["minibatches"]
        warn_of_effect(
            self.kind, given, ({"clip", "clip_value"}, steps > 1, "more --epochs or --minibatches")
        )

    def _resumed(self, folder: RunFolder, given: Values, flags: Mapping[str, Any]) -> Groups:
        if fault := checksums.find_corrupt_file(folder.path):
            raise InputError(fault)
        stored = self.stored(folder, flags)
        if (stored | given).get("wandb", "disabled") != stored.get("wandb", "disabled") == "disabled":
            given = from_environment() | given  # a run that logs already stays where it is
        settings = build(self.kind, stored | self.as_stored(given))
        _warn_of_logging(self.kind, given, flatten(settings))
        check_unchanged(flatten(build(self.kind, stored)), flatten(settings), {*_FREE_ON_RESUME, *self.free})
        return settings


def task_defaults(by_pattern: Mapping[str, Values], env: str) -> Values:
    """Every pattern that is found in the id counts, and later ones win."""
    fitting = (values for pattern, values in by_pattern.items() if re.search(pattern, env))
    return {name: value for values in fitting for name, value in values.items()}


class IdleSetting(UserWarning):
    """A setting that does nothing, and that an earlier release accepted."""

    def __init__(self, name: str, need: str) -> None:
        super().__init__(f"{flag(name)} has no effect here. It needs {need}.")
        self.name = name


def check_effect(kind: Any, given: Values, *rules: Rule) -> None:
    """A setting that would be ignored is more likely a slip than a wish."""
    for name, need in _idle(kind, given, rules):
        raise InputError(f"{flag(name)} has no effect here, so leave it out. It needs {need}.")


def warn_of_effect(kind: Any, given: Values, *rules: Rule) -> None:
    """For settings that were released without a check, and so must keep working."""
    for name, need in _idle(kind, given, rules):
        warnings.warn(IdleSetting(name, need), stacklevel=1)


def _idle(kind: Any, given: Values, rules: Collection[Rule]) -> Iterator[tuple[str, str]]:
    defaults = flatten(kind())
    for names, applies, need in rules:
        for name in sorted(given.keys() & names):
            if not applies and given[name] != defaults[name]:
                yield name, need


def _warn_of_logging(kind: Any, given: Values, chosen: Values) -> None:
    names = names_in(WandbSettings) - {"wandb"}
    warn_of_effect(kind, given, (names, chosen["wandb"] != "disabled", "--wandb online or offline"))


def _mentions(message: str, name: str, value: Any) -> bool:
    values = [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each
    ]
    return any(
        re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", message) for word in (flag(name), name, *values)
    )
