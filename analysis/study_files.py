"""Read the files of a study folder, and check them against format 1."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from analysis.errors import InputError
from analysis.run_files import Stored, Summary, read_document, read_summary


class Condition(Stored):
    name: str = Field(min_length=1)
    folder: str
    settings: dict[str, Any]


class StudyConfig(Stored):
    name: str
    command: str
    seeds: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(min_length=1)
    conditions: list[Condition] = Field(min_length=1)


class Failure(Stored):
    condition: str
    seed: int
    error: str


class StudySummary(Stored):
    status: str
    failures: list[Failure]


@dataclass(frozen=True)
class Cell:
    """Only a finished cell has a `summary`."""

    status: str
    error: str | None = None
    summary: Summary | None = None


def is_study(folder: Path) -> bool:
    try:
        return json.loads((folder / "config.json").read_bytes())["module"] == "experiment.study"
    except (OSError, ValueError, LookupError, TypeError):
        return False  # Whoever opens the folder will say what is wrong with it.


def read_config(path: Path) -> StudyConfig:
    config = read_document(path, StudyConfig)
    folders = [condition.folder for condition in config.conditions]
    for folder in folders:
        if not folder.strip(". ") or re.search(r"[/\\:\x00]", folder):
            raise InputError(
                f"{path} gives the folder {folder!r}, which is not a plain name inside cells/. Correct it."
            )
    names = [condition.name for condition in config.conditions]
    for noun, values in (("condition", names), ("folder", folders), ("seed", config.seeds)):
        if len(set(values)) < len(values):
            raise InputError(f"{path} lists a {noun} twice. Remove the repeat.")
    return config


def read_cell(folder: Path, error: str | None) -> Cell:
    """`error` is what the study recorded, if the cell failed."""
    path = folder / "summary.json"
    if not path.exists():
        return Cell("failed" if error else "unfinished" if folder.exists() else "not started", error)
    try:
        summary = read_summary(path)
    except InputError as damage:
        return Cell("damaged", str(damage))
    if summary.status != "finished":
        return Cell("failed" if error or summary.status == "failed" else "unfinished", error)
    if not summary.generations:
        return Cell("damaged", f"{path} is finished but has no generations. Restore it from a copy.")
    return Cell("finished", error, summary)
