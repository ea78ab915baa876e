"""What a study's report and its terminal say of the set-ups that --robustness drew."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis.figures.robustness import specification_curve
from analysis.report.contrasts import BOOKKEEPING
from analysis.report.embedding import figure_address
from analysis.report.gaps import Gaps
from analysis.report.study_findings import measure_name
from analysis.report.tables import counted, listed
from analysis.runs.robustness import JUDGED, Robustness, robustness_of
from analysis.runs.study import Study, resolved_settings

_LISTED = 10  # passed-over combinations, and failures, that the page shows


def robustness_sentences(robustness: Robustness) -> list[str]:
    """For each claim, how far it held."""
    sentences, verdicts = [], robustness.verdicts
    for claim, row in zip(robustness.study.stated_claims, robustness.claims.itertuples(), strict=True):
        said, judged = claim.statement(measure_name(claim.measure)), row.held + row.unclear + row.reversed
        parts = [f"Judged in no set-up: the claim that {said}."]
        if judged:
            parts = [f"Held in {row.held} of {counted(judged, 'set-up')}: the claim that {said}."]
        if others := [f"{name} in {count}" for name in JUDGED[1:] if (count := getattr(row, name))]:
            parts.append(f"It was {' and '.join(others)}.")
        own = verdicts[(verdicts["claim"] == row.Index) & (verdicts["outcome"] == "unclear")]
        if lacking := own["low"].isna().sum():
            parts.append(
                f"In {lacking} of those, too few seeds gave a difference for it to have an interval."
            )
        if not math.isnan(row.median_difference):
            parts.append(f"The median difference is {row.median_difference:+z.3f}.")
        if row.depends_on:
            parts.append(f"The difference depends on {' and '.join(row.depends_on)}.")
        if row.nothing_learnt:
            parts.append(
                f"Counted apart: {counted(row.nothing_learnt, 'set-up')} in which nothing was learnt."
            )
        if row.not_judged:
            parts.append(f"Not finished, and so not judged: {counted(row.not_judged, 'set-up')}.")
        sentences.append(" ".join(parts))
    return sentences


def robustness_methods(study: Study) -> list[str]:
    """A paper's paragraph on the set-ups, if the `study` has any."""
    if not (robustness := robustness_of(study)):
        return []
    record = robustness.record
    varied = [f"{name} ({', '.join(values)})" for name, values in record.vary.items()]
    drawn = (
        f"We judged the claims again in {counted(len(record.set_ups), 'set-up')} of "
        f"{counted(record.seeds, 'seed')} each, drawn evenly from these settings: {listed(varied)}."
    )
    return [" ".join([drawn, *robustness_sentences(robustness)])]


def robustness_section(study: Study, gaps: Gaps) -> dict[str, Any] | None:
    """What robustness.html.jinja shows, if the `study` has set-ups."""
    if not (robustness := gaps.attempt(robustness_of, study)):
        return None
    record = robustness.record
    claims = [
        {
            "sentence": sentence,
            "curve": figure_address(specification_curve(robustness, number)),
            "by_value": _by_value(robustness, number),
        }
        for number, sentence in enumerate(robustness_sentences(robustness), 1)
    ]
    gaps.messages += robustness.faults
    failures = [
        f"Set-up {number}, {cell.condition}, seed {cell.seed}: {cell.status}. {str(cell.error)[:400]}"
        for number, set_up in robustness.studies.items()
        for cell in set_up.cells.dropna(subset="error").itertuples()
    ]
    return {
        "claims": claims,
        "count": len(record.set_ups),
        "seeds": record.seeds,
        "groups": {
            f"{name} {label}": ", ".join(f"{setting}={text}" for setting, text in settings.items())
            for name, values in record.vary.items()
            for label, settings in values.items()
            if settings.keys() != {name}
        },
        "kept_by": record.kept_by,
        "followed": _followed(robustness),
        "passed_over": record.passed_over,
        "failures": failures,
        "listed": _LISTED,
    }


def robustness_figures(study: Study) -> Iterator[tuple[str, Figure]]:
    """The figures to export, each with its file's stem."""
    if robustness := Gaps().attempt(robustness_of, study):
        for number in robustness.claims.index:
            yield f"robustness-claim-{number}", specification_curve(robustness, number)


def _by_value(robustness: Robustness, claim: int) -> pd.DataFrame:
    rows = robustness.by_value[robustness.by_value["claim"] == claim]
    rows = rows.set_axis(rows["setting"] + " " + rows["value"])
    table = {
        "Held": rows["held"].astype(str) + " of " + rows[list(JUDGED)].sum(axis=1).astype(str),
        "Median difference": rows["median_difference"].map("{:+z.3f}".format, na_action="ignore"),
    }
    if rows["nothing_learnt"].any():
        table["Nothing learnt"] = rows["nothing_learnt"]
    return pd.DataFrame(table)


def _followed(robustness: Robustness) -> list[str]:
    """The settings that were not drawn, but whose defaults differ between set-ups of one condition."""
    record = robustness.record
    drawn = {name.partition(".")[0] for each in record.vary.values() for own in each.values() for name in own}
    drawn |= {"speaker", "listener"} if "learner" in drawn else set()
    first: dict[tuple[str, str], Any] = {}
    differing = {
        name
        for set_up in robustness.studies.values()
        for condition, settings in resolved_settings(set_up).items()
        for name, value in settings.items()
        if first.setdefault((condition, name), value) != value
    }
    return sorted(differing.difference(drawn, BOOKKEEPING))
