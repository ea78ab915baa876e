"""A study's claims in the set-ups that --robustness drew, as tables. See docs/robustness.md."""

import math
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import Field, model_validator

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.stored import set_up_folder
from analysis.metrics.dependence import depends_on
from analysis.runs.run_files import Count, Stored, read_document
from analysis.runs.study import Study
from analysis.runs.verdicts import Claim

JUDGED = ("held", "unclear", "reversed")
OUTCOMES = (*JUDGED, "nothing_learnt", "not_judged")
_FIGURES = ("pairs", "difference", "low", "high")
_TALLY = ("held_share", "median_difference", *OUTCOMES)


class _SetUp(Stored):
    values: dict[str, str]
    seeds: list[Count]


class _PassedOver(Stored):
    values: dict[str, str]
    error: str


class _Record(Stored):
    vary: dict[str, dict[str, dict[str, str]]] = Field(min_length=1)  # entry, value, setting
    seeds: Count
    set_ups: list[_SetUp] = Field(min_length=1, max_length=limits.SET_UPS)
    passed_over: list[_PassedOver]
    kept_by: dict[str, list[str]]

    @model_validator(mode="after")
    def _has_known_values(self) -> Self:
        for values in [each.values for each in self.set_ups] + [each.values for each in self.passed_over]:
            if any(values.get(name) not in labels for name, labels in self.vary.items()):
                raise ValueError("a set-up needs one of the values of each entry of vary")
        return self


class _Config(Stored):
    robustness: _Record | None = None


def load_robustness(path: str | PathLike[str]) -> "Robustness":
    """Open the set-ups of a study that was run with --robustness. Nothing is changed or executed."""
    if robustness := robustness_of(Study(path)):
        return robustness
    raise InputError(
        f"{path} has no set-ups. Give its study a [vary] table, and resume it with --robustness."
    )


def robustness_of(study: Study) -> "Robustness | None":
    record = read_record(study.path)
    return Robustness(study, record) if record else None


def read_record(folder: Path) -> _Record | None:
    """What the config.json of the study in this `folder` holds of its set-ups, if it has any."""
    return read_document(folder / "config.json", _Config).robustness


class Robustness:
    """How far a study's claims hold. Claims and set-ups are numbered from 1."""

    def __init__(self, study: Study, record: _Record) -> None:
        self.study, self.record = study, record
        self.faults: list[str] = []  # why set-ups could not be read

    def __repr__(self) -> str:
        return f"Robustness({str(self.study.path)!r})"

    @cached_property
    def set_ups(self) -> pd.DataFrame:
        """A row per set-up, with its value of each entry of [vary], as text."""
        numbers = pd.RangeIndex(1, len(self.record.set_ups) + 1, name="set_up")
        return pd.DataFrame([each.values for each in self.record.set_ups], numbers, list(self.record.vary))

    @cached_property
    def studies(self) -> dict[int, Study]:
        """Each set-up as a study of its own, but for any that has not begun or is damaged."""
        found = {}
        for number in self.set_ups.index:
            if (folder := set_up_folder(self.study.path, number)).joinpath("config.json").exists():
                try:
                    found[number] = Study(folder)
                except InputError as error:
                    self.faults.append(str(error))
        return found

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row per claim and set-up: the difference, its interval, and the `outcome`."""
        rows = [
            {"claim": place, "set_up": number, **_judged(self.studies.get(number), claim)}
            for place, claim in enumerate(self.study.stated_claims, 1)
            for number in self.set_ups.index
        ]
        return pd.DataFrame(rows, columns=["claim", "set_up", *_FIGURES, "outcome"])

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A row per claim: its `held_share`, its set-ups by outcome, and what it `depends_on`."""
        rows = {}
        for claim, verdicts in self.verdicts.groupby("claim"):
            judged = verdicts[verdicts["outcome"].isin(JUDGED)].dropna(subset="difference")
            settings = depends_on(judged["difference"], self.set_ups.loc[judged["set_up"]])
            rows[claim] = (*_tally(verdicts), settings)
        table = pd.DataFrame(list(rows.values()), list(rows), [*_TALLY, "depends_on"])
        return table.rename_axis("claim")

    @cached_property
    def by_value(self) -> pd.DataFrame:
        """A row per claim and value of a setting: the figures of `claims`, in the set-ups that had it."""
        rows = [
            (claim, name, label, *_tally(verdicts[verdicts["set_up"].map(self.set_ups[name]) == label]))
            for claim, verdicts in self.verdicts.groupby("claim")
            for name, labels in self.record.vary.items()
            for label in labels
        ]
        return pd.DataFrame(rows, columns=["claim", "setting", "value", *_TALLY])


def _judged(set_up: Study | None, claim: Claim) -> dict[str, Any]:
    """A `claim`'s figures in one set-up. Its verdict is the outcome, unless the set-up is counted apart."""
    if set_up is None or claim not in set_up.stated_claims:
        return {"pairs": 0, "difference": math.nan, "outcome": "not_judged"}
    row = set_up.claims.iloc[set_up.stated_claims.index(claim)]
    sides = list(claim.weights)
    statuses = set(set_up.cells.loc[set_up.cells["condition"].isin(sides), "status"])
    counts = set_up.counts.loc[sides]
    # A cell that failed may fail again, so its set-up is judged on the others if they give an interval.
    if statuses - {"finished", "failed"} or ("failed" in statuses and math.isnan(row["low"])):
        outcome = "not_judged"
    elif row["verdict"] == "no_language" or (2 * counts["at_chance"] > counts["finished"]).all():
        outcome = "nothing_learnt"
    else:
        outcome = row["verdict"] if row["verdict"] in JUDGED else "not_judged"
    return {**row[list(_FIGURES)], "outcome": outcome}


def _tally(verdicts: pd.DataFrame) -> tuple[Any, ...]:
    """What _TALLY names. The share and the median are of the set-ups that were judged."""
    judged = verdicts[verdicts["outcome"].isin(JUDGED)]
    counts = [int((verdicts["outcome"] == outcome).sum()) for outcome in OUTCOMES]
    return (judged["outcome"] == "held").mean(), judged["difference"].dropna().median(), *counts
