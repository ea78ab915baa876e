"""From what a user gave to complete settings: defaults, then the preset, the file and the flags."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from experiment.errors import UserError
from experiment.lineage.presets import PRESETS, defaults_for
from experiment.lineage.scenario import BUILT_IN, Scenario
from experiment.lineage.settings import GameSettings, Settings
from experiment.run_folder import RunFolder
from experiment.settings import (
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
from learners.recurrent.settings import RecurrentSettings
from learners.referential.settings import PointingSettings

POINTING_LEARNERS = ("additive", "mlp")

_FREE_ON_RESUME = (names_in(RunSettings, MachineSettings, WandbSettings) - {"seed", "preset"}) | {
    "generations",
    "vector",
}


def resolve(flags: Mapping[str, Any]) -> Settings:
    check_names(Settings, flags)
    file = flags.get("config")
    from_file = settings_in(Settings, read_toml(Path(file)), str(file)) if file else {}
    check_imports(from_file, flags, str(file))
    given = {**from_file, **flags}
    first_look = build(Settings, given)
    if first_look.lineage.warm_start:
        given["warm_start"] = first_look.lineage.warm_start.resolve()
    if first_look.run.resume:
        if first_look.run.out is None:
            raise UserError("--resume needs --out, the folder of the run to continue.")
        folder = RunFolder(first_look.run.out)
        if folder.holds_run:
            return _resumed(folder, given, flags)
        # With settings, this is a first command run again after an early kill. Without, it is a slip.
        if given.keys() <= {"resume", "out", "allow_import"}:
            raise UserError(f"{folder.path} holds no run to resume. Check the path, or leave out --resume.")
        print(f"{folder.path} holds no run to resume, so a new one starts there.", file=sys.stderr)
    return _fresh(given, first_look.run.preset)


def stored_settings(folder: RunFolder, flags: Mapping[str, Any]) -> Values:
    """A run's settings. Those that name code are refused unless `flags` allow or repeat them."""
    if folder.read_json("config.json").get("module") == "experiment.study":
        raise UserError(f"{folder.path} is a study, not a run. Name one of the folders in its cells/ folder.")
    stored = folder.read_json("config.json", "settings")["settings"]
    check_imports(stored, flags, str(folder.path / "config.json"))
    return {**stored, "allow_import": False, "resume": False, "config": None}


def _resumed(folder: RunFolder, given: Values, flags: Mapping[str, Any]) -> Settings:
    stored = stored_settings(folder, flags)
    settings = build(Settings, stored | given)
    check_unchanged(flatten(build(Settings, stored)), flatten(settings), _FREE_ON_RESUME)
    return settings


def _fresh(given: Values, preset_name: str | None) -> Settings:
    if preset_name is not None and preset_name not in PRESETS:
        raise UserError(f"There is no preset {preset_name!r}. Choose from: {', '.join(PRESETS)}.")
    preset = PRESETS.get(preset_name or "", {})
    built_in = given.get("scenario", "iterated") in BUILT_IN
    if not built_in:
        preset = {name: value for name, value in preset.items() if name not in names_in(GameSettings)}
    chosen = preset | given
    scenario = Scenario(build(Settings, chosen))
    game = scenario.game
    learner = chosen.get("learner", "additive" if game else "recurrent")
    # Stored in full, so that a run keeps its rules if a game's defaults change.
    rules = {name: getattr(game, name) for name in names_in(GameSettings)} if built_in else {}
    settings = build(Settings, {"learner": learner, **defaults_for(scenario, learner), **chosen, **rules})
    _check_effect(given, settings, is_game=game is not None)
    return settings


def _check_effect(given: Values, settings: Settings, is_game: bool) -> None:
    """A setting that would be ignored is more likely a slip than a wish."""
    learner, defaults = settings.network.learner, flatten(Settings())
    for names, applies, need in (
        (names_in(PointingSettings), learner in POINTING_LEARNERS, "--learner additive or mlp"),
        (names_in(RecurrentSettings), learner == "recurrent", "--learner recurrent"),
        ({"width"}, ":" not in learner, "a built-in learner"),
        ({"warm_start_generation"}, settings.lineage.warm_start, "--warm-start"),
        ({"max_steps"}, not is_game, "a scenario that is not a referential game; use --steps"),
        ({"train_kinds", "never_seen", "ease_of_teaching"}, is_game, "a referential game, which has kinds"),
    ):
        for name in sorted(names & given.keys()):
            if not applies and given[name] != defaults[name]:
                raise UserError(f"{flag(name)} has no effect here, so leave it out. It needs {need}.")


def check_imports(from_file: Values, flags: Mapping[str, Any], source: str) -> None:
    for name in ("scenario", "learner"):
        if ":" in str(from_file.get(name)) and name not in flags and not flags.get("allow_import"):
            raise UserError(
                f"{source} names the {name} {from_file[name]!r}, which is Python code. "
                "If you trust it, add --allow-import."
            )
