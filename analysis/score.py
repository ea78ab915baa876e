"""`python -m analysis.score FILE`: score anybody's language from a table."""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import tyro

from analysis.core import limits
from analysis.core.command import run_command
from analysis.core.errors import InputError
from analysis.metrics.baselines import STRUCTURE_SCORES, Structure, structure
from analysis.metrics.concepts import context_independence
from analysis.metrics.information import ambiguity, attribute_information, entropy, message_entropy
from analysis.metrics.topography import MAX_ROWS, hamming_topsim
from analysis.metrics.words import message_length
from analysis.tables.language_table import LanguageTable, Symbols, read_language
from analysis.tables.score_table import scores_text


@dataclass(frozen=True)
class Settings:
    """Score a language from a table with a `message` column and a column for each attribute."""

    file: tyro.conf.Positional[Path]
    """A CSV, TSV or JSON Lines file."""
    json: bool = False
    """Print one JSON object instead of tables."""
    symbols: Symbols = "auto"
    """What a symbol is. `auto` takes tokens if messages have spaces, and characters if not."""
    silence: str | None = None
    """A symbol that bosdis, length and context independence leave out."""
    ignore: tuple[str, ...] = ()
    """Columns that are not attributes, such as an id."""
    match_case: bool = False
    """Keep attribute values apart that differ only as Red and red, or 1 and 1.0, do."""
    shuffles: int | None = None
    """Shuffles behind each baseline. By default 999, or 99 with more than 200 meanings."""
    max_rows: int = MAX_ROWS
    """With more distinct rows than this, topsim uses a sample of this size."""
    seed: int = 0
    """Picks the shuffles and the sample."""


def _check_limits(settings: Settings) -> None:
    for flag, value, most in (
        ("--shuffles", settings.shuffles or 0, limits.SHUFFLES),
        ("--max-rows", settings.max_rows, limits.SAMPLE_ROWS),
    ):
        if value > most:
            raise InputError(f"{flag} is {value:,}, above the limit. Use {most:,} or fewer.")


def score_file(settings: Settings) -> dict[str, Any]:
    """Every metric that a table allows, ready for JSON: what is undefined is None."""
    _check_limits(settings)
    table = read_language(settings.file, settings.symbols, settings.ignore, settings.match_case)
    meanings, messages, silence = table.meanings, table.messages, settings.silence
    found = structure(
        meanings,
        messages,
        silence,
        shuffles=settings.shuffles,
        max_rows=settings.max_rows,
        seed=settings.seed,
    )
    baselines = {name: asdict(getattr(found, name)) for name in STRUCTURE_SCORES}
    values = {name: baseline.pop("value") for name, baseline in baselines.items()}
    method = "sampled" if found.sampled_rows else "grouped" if found.distinct_rows < found.rows else "all"
    scores = {
        **values,
        "topsim_hamming": hamming_topsim(meanings, messages, settings.max_rows, settings.seed),
        "baselines": baselines,
        "message_entropy": message_entropy(messages),
        "attribute_information": dict(
            zip(table.attributes, attribute_information(meanings, messages), strict=True)
        ),
        "attribute_entropy": dict(
            zip(table.attributes, map(entropy, zip(*meanings, strict=True)), strict=True)
        ),
        "ambiguity": ambiguity(meanings, messages),
        "message_length": message_length(messages, silence),
        "context_independence": context_independence(meanings, messages, silence),
        "rows": {
            "read": found.rows,
            "distinct": found.distinct_rows,
            "meanings": found.meanings,
            "method": method,
            "sampled": found.sampled_rows,
        },
        "symbols": table.symbols,
        "silence": silence,
        "seed": settings.seed,
        "notes": table.notes + _method_notes(table, found, settings),
    }
    return _nan_to_none(scores)


def _method_notes(table: LanguageTable, found: Structure, settings: Settings) -> list[str]:
    notes = []
    if found.distinct_rows < found.rows:
        notes.append(
            f"The {found.rows:,} rows were grouped into {found.distinct_rows:,} distinct ones, "
            "each weighted by its count."
        )
    if found.meanings < found.rows:
        notes.append(
            "Meanings repeat. Topsim leaves out pairs of rows with the same meaning, which would inflate it, "
            "and a shuffle moves a meaning's rows together."
        )
    if found.sampled_rows:
        notes.append(
            f"Topsim and its baseline use {found.sampled_rows:,} rows sampled with seed {settings.seed}. "
            "The other scores use every row."
        )
    if len(set(map(len, table.messages))) > 1:
        notes.append(
            "Messages differ in length. Topsim divides edit distance by a pair's mean length, and posdis "
            "counts 'already ended' as a symbol."
        )
    if len(table.attributes) < 2:
        notes.append("Posdis and bosdis compare attributes, so they are undefined with only one.")
    if settings.silence is not None and not any(settings.silence in message for message in table.messages):
        notes.append(f"The silent symbol {settings.silence!r} occurs in no message.")
    return notes


def _nan_to_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _nan_to_none(item) for key, item in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    return run_command(lambda: _output(argv), "Lower --max-rows, or score fewer rows.")


def _output(argv: Sequence[str] | None) -> str:
    settings = tyro.cli(Settings, args=argv, prog="python -m analysis.score")
    scores = score_file(settings)
    return json.dumps(scores, indent=2, allow_nan=False) if settings.json else scores_text(scores)


if __name__ == "__main__":
    sys.exit(main())
