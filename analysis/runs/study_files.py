"""Read the files of a study folder, and check them against their format."""

import re
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Any

from pydantic import Field

from analysis.core import checksums, limits
from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES
from analysis.runs import agent_files
from analysis.runs.run_files import (
    Code,
    Count,
    Stored,
    Summary,
    is_plain_name,
    read_document,
    unchecked_config,
)
from analysis.runs.verdicts import Claim


class Condition(Stored):
    name: str = Field(min_length=1)
    folder: str
    settings: dict[str, Any]


class StudyConfig(Stored):
    name: str
    command: str
    seeds: list[Count] = Field(min_length=1)
    conditions: list[Condition] = Field(min_length=1)
    claims: list[Claim] = Field([], max_length=limits.CLAIMS)
    pipeline: str = LINEAGES
    code: dict[str, Code] = Field({})  # the user's, by its name in the settings
    measures: list[str] = Field([])  # the names of the user's
    definitions: dict[str, str] = Field({})  # of the settings that the conditions give, from their help


class Failure(Stored):
    condition: str
    seed: int
    error: str


class StudySummary(Stored):
    status: str
    failures: list[Failure]


@dataclass(frozen=True)
class Cell:
    """The state of one condition with one seed. Only a finished cell has a `summary`."""

    status: str
    error: str | None = None
    summary: Summary | agent_files.Summary | None = None

    @property
    def stages(self) -> list[Any]:
        """The records of the cell's generations or rounds."""
        if self.summary is None:
            return []
        return self.summary.generations if isinstance(self.summary, Summary) else self.summary.rounds


def is_study(folder: Path) -> bool:
    return unchecked_config(folder).get("module") == "experiment.study"


def read_config(path: Path) -> StudyConfig:
    config = read_document(path, StudyConfig)
    if len(config.seeds) > limits.SEEDS or len(config.seeds) * len(config.conditions) > limits.CELLS:
        raise InputError(
            f"{path} lists more than {limits.SEEDS:,} seeds or {limits.CELLS:,} cells. Split the study."
        )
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
    for side in {side for claim in config.claims for side in claim.weights} - set(names):
        raise InputError(f"{path} has a claim about the unknown condition {side!r}. Restore it from a copy.")
    for name in filterfalse(is_plain_name, config.measures):
        raise InputError(
            f"{path} has a measure {name!r}, which is no function's name. Restore it from a copy."
        )
    return config


def read_cell(folder: Path, error: str | None, pipeline: str) -> Cell:
    """The state of the cell in this `folder`. `error` is what the study recorded, if the cell failed."""
    path = folder / "summary.json"
    try:
        if fault := checksums.find_corrupt_file(folder):
            return Cell("damaged", fault)
        try:
            path.stat()  # from Python 3.14, `exists` hides why it cannot look
        except (FileNotFoundError, NotADirectoryError):
            return Cell("failed" if error else "unfinished" if folder.exists() else "not started", error)
        summary: Any = read_document(path, Summary if pipeline == LINEAGES else agent_files.Summary)
    except OSError as refusal:
        return Cell(
            "damaged", f"{path} cannot be opened: {refusal.strerror}. Check its name and permissions."
        )
    except InputError as damage:
        return Cell("damaged", str(damage))
    if summary.status != "finished":
        return Cell("failed" if error or summary.status == "failed" else "unfinished", error)
    if not (cell := Cell("finished", error, summary)).stages:
        return Cell("damaged", f"{path} is finished but has no results. Restore it from a copy.")
    return cell
