"""A single agent's cell of a study, as rows of its results."""

import re
from typing import Any

import pandas as pd

from analysis.runs.agent_files import SCORES, Round, Summary
from analysis.runs.agent_intervals import clearly_differ

HEADLINES = ("success", "return")


def column(test: str, score: str) -> str:
    """The column of a score on another test set, such as minigrid_doorkey_6x6_v0_success."""
    return "_".join([*re.findall(r"[^\W_]+", test.lower()), score])


def is_column(name: str) -> bool:
    return name in SCORES or name.endswith(tuple(f"_{score}" for score in HEADLINES))


def flattened(record: Round) -> dict[str, Any]:
    tests = {name: score.model_dump(by_alias=True) for name, score in record.tests.items()}
    tests = {"test_set": record.test_set, **tests} if record.test_set else tests
    others = {column(name, score): found.get(score) for name, found in tests.items() for score in HEADLINES}
    own = record.eval.model_dump(by_alias=True, exclude={"episodes"})
    return others | own | record.model_dump(include={"round", "step", "episodes", "seconds"})


def against_random(summary: Summary) -> tuple[float | None, bool]:
    """A random policy's success, and whether the last round clearly beat that or its return."""
    last, random = (
        pd.Series(each.model_dump(by_alias=True), dtype=float)
        for each in (summary.rounds[-1].eval, summary.random)
    )
    is_ahead = (last[score] > random[score] and clearly_differ(last, random, score) for score in HEADLINES)
    return summary.random.success, any(is_ahead)
