"""From a lineage's settings to the arguments of a signalling game, and back."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

from analysis.core.errors import InputError
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, names_in
from experiment.files.our_referents import colour_chips, generated_shapes
from experiment.files.referent_files import read_referents
from experiment.files.referent_rows import Reading
from experiment.files.stored_referents import REFERENTS_FILE, load_referents
from experiment.iterated.settings import CHIPS, SHAPES, DialogueSettings, Settings
from scenarios.batched import game as batched
from scenarios.dialogue import TaskAndTalk

BUILT_IN = {"signalling": "scenarios.signalling:parallel_env", "dialogue": "scenarios.dialogue:TaskAndTalk"}
RULES = set(batched.RULES) - {"referents"}


def rules_of(game: batched.BatchedGame) -> Values:
    """As settings hold them: attributes by their counts, whatever names the game gives them."""
    own = names_in(DialogueSettings) if isinstance(game, TaskAndTalk) else set()
    return {name: getattr(game, name) for name in RULES | own} | {
        "attributes": game.attributes and game.kinds.attributes
    }


def referent_arguments(settings: Settings) -> dict[str, Any]:
    """A run that has begun reads its own copy, so the user's file may move or change."""
    given, out, rules = settings.referent, settings.run.out, settings.signalling
    if given.referents is None:
        return {}
    if out and RunFolder(out).holds_run and (out / REFERENTS_FILE).exists():
        return {"referents": load_referents(out / REFERENTS_FILE)}
    reading = Reading(
        columns=given.referent_columns,
        attributes=given.referent_attributes,
        numbers=given.referent_numbers,
        need=given.need,
        namings=settings.efficiency.namings,
        namings_args=settings.efficiency.namings_args,
        image_model=given.image_model,
        image_size=settings.pixels.image_size if settings.encoder else None,
        device=settings.machine.device,
    )
    ours = {SHAPES: generated_shapes, CHIPS: colour_chips}.get(str(given.referents))
    if ours and given.referents.exists():
        raise InputError(
            f"{given.referents} names both referents of ours and something in this folder. For yours, give "
            f"{given.referents.resolve()}. For ours, rename yours."
        )
    brought = read_referents(given.referents, reading, ours)
    for note in brought.notes:
        _warn_once(given.referents, note)
    has_line_ups = brought.candidates and rules.candidates is None and rules.task != "reconstruct"
    return {"referents": brought.referents} | ({"candidates": brought.candidates} if has_line_ups else {})


@cache
def _warn_once(path: Path, note: str) -> None:
    """A file is read to check the settings, and again for each run that they start."""
    warnings.warn(note, stacklevel=1)
