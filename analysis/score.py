"""`python -m analysis.score FILE...`: score anybody's language from a table."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import tyro

from analysis.core.command import command_name, run_command
from analysis.core.errors import InputError
from analysis.tables import score_table as texts
from analysis.tables.corpus_scores import score_corpora, score_corpus
from analysis.tables.language_table import read_languages
from analysis.tables.naming_scores import score_namings
from analysis.tables.options import ScoreOptions, flag_of, from_keywords, gathered
from analysis.tables.scoring import check_limits, score_groups, score_parts_of_words, score_table

# Options that only some kinds of table can use.
_OF_NAMINGS = ("chips", "count", "blur", "need", "write_need", "turn_hues")
_OF_MEANINGS = (
    "attributes",
    "quantities",
    "circular",
    "meaning_distance",
    "correlation",
    "shuffles",
    "max_rows",
)
_OF_SYMBOLS = ("symbols", "silence", "message_distance", "segment_threshold", "messages_only", "paired_by")


@dataclass(frozen=True)
class Settings(ScoreOptions):
    """Score a language from a table with a column of messages and a column for each attribute.

    Messages without meanings get the scores that need none. With --chip, a table of people's namings gets its
    complexity, accuracy and inefficiency.
    """

    file: tyro.conf.Positional[tuple[Path, ...]]
    """CSV, TSV, JSON, JSON Lines or .xlsx files, or EGG's interaction dumps. Several are one table."""
    json: bool = False
    """Print one JSON object instead of tables."""


def score(*files: str | PathLike[str], **options: Any) -> dict[str, Any]:
    """The scores of a table, as `glossogeny score --json` prints them. `options` are that command's flags."""
    return score_file(Settings(tuple(map(Path, files)), True, **vars(from_keywords(ScoreOptions, **options))))


def score_file(settings: Settings) -> dict[str, Any]:
    check_limits(settings)
    if settings.chip:
        _refuse(settings, (*_OF_MEANINGS, *_OF_SYMBOLS), "has no effect on namings of chips. Leave it out.")
        return score_namings(settings.file, settings)
    _refuse(settings, _OF_NAMINGS, "is for people's namings. Name the column of chips with --chip.")
    is_alone = settings.messages_only or settings.paired_by
    tables = read_languages(
        settings.file, settings, "unwanted" if is_alone else "optional", settings.paired_by
    )
    if not tables[0].has_meanings:
        _refuse(
            settings, _OF_MEANINGS, "needs meanings, and these messages are scored without. Leave it out."
        )
        if settings.paired_by and not tables[0].generation:
            raise InputError(
                "--paired-by pairs the rows of generations. Name their column with --generation."
            )
        return (
            {"groups": score_corpora(tables, settings)} if tables[0].by else score_corpus(tables[0], settings)
        )
    groups = (
        score_groups(tables, settings, settings.json) if tables[0].by else [score_table(tables[0], settings)]
    )
    for table, scores in zip(tables, groups, strict=True):
        if scores["grammar"]["text"]:  # which is left out where nobody will read it
            scores |= score_parts_of_words(table, settings.silence, settings.segment_threshold)
    return {"groups": groups} if tables[0].by else groups[0]


def _refuse(settings: Settings, names: Sequence[str], why: str) -> None:
    for name in names:
        if getattr(settings, name) != getattr(ScoreOptions, name):
            raise InputError(f"{flag_of(name)} {why}")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    return run_command(lambda: _output(argv), "Lower --max-rows, or score fewer rows.")


def _output(argv: Sequence[str] | None) -> str:
    settings = tyro.cli(Settings, args=gathered(argv, ScoreOptions), prog=command_name("analysis.score"))
    scores = score_file(settings)
    if settings.json:
        return json.dumps(scores, indent=2, allow_nan=False)
    if settings.chip:
        return texts.namings_text(scores)
    if groups := scores.get("groups"):
        return texts.groups_text(groups) if "topsim" in groups[0] else texts.corpora_text(groups)
    return texts.scores_text(scores) if "topsim" in scores else texts.corpus_text(scores)


if __name__ == "__main__":
    sys.exit(main())
