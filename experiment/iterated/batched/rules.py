"""From a lineage's settings to the arguments of a signalling game, and back."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values
from experiment.files.referent_files import read_referents
from experiment.files.stored_referents import REFERENTS_FILE, load_referents
from experiment.iterated.settings import Settings
from scenarios.batched import game as batched

BUILT_IN = {"signalling": "scenarios.signalling:parallel_env"}
RULES = set(batched.RULES) - {"referents"}


def rules_of(game: batched.BatchedGame) -> Values:
    """As settings hold them: attributes by their counts, whatever names the game gives them."""
    return {name: getattr(game, name) for name in RULES} | {
        "attributes": game.attributes and game.kinds.attributes
    }


def referent_arguments(settings: Settings) -> dict[str, Any]:
    """A run that has begun reads its own copy, so the user's file may move or change."""
    given, out, rules = settings.referent, settings.run.out, settings.signalling
    if given.referents is None:
        return {}
    if out and RunFolder(out).holds_run and (out / REFERENTS_FILE).exists():
        return {"referents": load_referents(out / REFERENTS_FILE)}
    columns, attributes = given.referent_columns, given.referent_attributes
    brought = read_referents(given.referents, given.image_model, columns, attributes, settings.machine.device)
    for note in brought.notes:
        _warn_once(given.referents, note)
    has_line_ups = brought.candidates and rules.candidates is None and rules.task != "reconstruct"
    return {"referents": brought.referents} | ({"candidates": brought.candidates} if has_line_ups else {})


@cache
def _warn_once(path: Path, note: str) -> None:
    """A file is read to check the settings, and again for each run that they start."""
    warnings.warn(note, stacklevel=1)
