"""What a study's claims say, which conditions each compares, and their verdicts from a table of results."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from analysis.metrics.claims import Judgement, judge
from analysis.runs.run_files import Stored

# The keys that a stored claim of each kind has, beside its measure.
_FORMS = (("higher", "lower"), ("rises_with", "series"), ("falls_with", "series"), ("same", "margin"))


class Claim(Stored):
    measure: str
    higher: str | None = None
    lower: str | None = None
    rises_with: str | None = None
    falls_with: str | None = None
    # Of a trend: lists of conditions that differ only in its setting, from the least value to the greatest.
    series: list[Annotated[list[str], Field(min_length=2)]] | None = Field(default=None, min_length=1)
    same: list[str] | None = Field(default=None, min_length=2, max_length=2)
    margin: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if tuple(self.model_dump(exclude_none=True))[1:] not in _FORMS:
            raise ValueError("a claim needs higher and lower, rises_with, falls_with, or same and margin")
        return self

    @property
    def weights(self) -> dict[str, float]:
        """The conditions that the claim is about, each with its weight in a seed's difference.

        A trend's difference is the rise or fall, from end to end, of a line fitted to the conditions' ranks.
        """
        if self.series:
            weights: dict[str, float] = {}
            share = (1 if self.rises_with else -1) / len(self.series)
            for names in self.series:
                places = np.linspace(-0.5, 0.5, len(names))
                weights |= dict(zip(names, (share * places / (places @ places)).tolist(), strict=True))
            return weights
        first, second = self.same or (self.higher, self.lower)
        return {str(first): 1.0, str(second): -1.0}

    def statement(self, measure: str | None = None) -> str:
        """The claim in words, perhaps with another name for its `measure`."""
        measure = measure or self.measure
        if self.same:
            return f"{measure} is the same in {self.same[0]} as in {self.same[1]}, within {self.margin:g}"
        if self.higher:
            return f"{measure} is higher in {self.higher} than in {self.lower}"
        return (
            f"{measure} {'rises' if self.rises_with else 'falls'} with {self.rises_with or self.falls_with}"
        )


def judge_claims(claims: Sequence[Claim], final: pd.DataFrame, seeds: Sequence[int]) -> pd.DataFrame:
    """A row per claim: its keys, its `statement` and its `Judgement`, corrected for the number of `claims`.

    `final` has a row per condition and seed. A `difference` above 0 is on the claim's side, for a fall too.
    `Study.claims` also checks that there was a language to judge.
    """
    rows = []
    for claim in claims:
        weights = claim.weights
        scores = paired_scores(final, claim.measure, list(weights), seeds)
        judgement = judge(scores, list(weights.values()), claim.measure, len(claims), claim.margin)
        rows.append((*claim.model_dump().values(), claim.statement(), *judgement))
    return pd.DataFrame(rows, columns=[*Claim.model_fields, "statement", *Judgement._fields])


def paired_scores(
    final: pd.DataFrame, measure: str, conditions: Sequence[str], seeds: Sequence[int]
) -> pd.DataFrame:
    """A `measure` by seed (rows) and condition, with NaN where a cell lacks it."""
    table = final.pivot(index="seed", columns="condition", values=measure)
    return table.reindex(index=seeds, columns=conditions).astype(float)
