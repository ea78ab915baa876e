"""`python -m analysis.score FILE...`: score anybody's language from a table."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from analysis.core.command import command_name, run_command
from analysis.tables.language_table import read_languages
from analysis.tables.options import TableOptions, gathered
from analysis.tables.score_table import groups_text, scores_text
from analysis.tables.scoring import check_limits, score_groups, score_table


@dataclass(frozen=True)
class Settings(TableOptions):
    """Score a language from a table with a column of messages and a column for each attribute."""

    file: tyro.conf.Positional[tuple[Path, ...]]
    """CSV, TSV, JSON, JSON Lines or .xlsx files, or EGG's interaction dumps. Several are one table."""
    json: bool = False
    """Print one JSON object instead of tables."""


def score_file(settings: Settings) -> dict[str, Any]:
    check_limits(settings)
    tables = read_languages(settings.file, settings)
    if tables[0].by:
        return {"groups": score_groups(tables, settings, states_all=settings.json)}
    return score_table(tables[0], settings)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    return run_command(lambda: _output(argv), "Lower --max-rows, or score fewer rows.")


def _output(argv: Sequence[str] | None) -> str:
    settings = tyro.cli(Settings, args=gathered(argv), prog=command_name("analysis.score"))
    scores = score_file(settings)
    if settings.json:
        return json.dumps(scores, indent=2, allow_nan=False)
    return groups_text(scores["groups"]) if "groups" in scores else scores_text(scores)


if __name__ == "__main__":
    sys.exit(main())
