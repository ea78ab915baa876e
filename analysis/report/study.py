"""Gather what the report of a study shows."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis import figures
from analysis.report.contrasts import contrast_settings
from analysis.report.embedding import figure_address
from analysis.report.gaps import Gaps
from analysis.report.grammar_part import run_grammar
from analysis.report.robustness import robustness_section
from analysis.report.study_findings import (
    cell_noun,
    claim_method,
    claim_sentences,
    differing_settings,
    interval_name,
    measure_heading,
    study_findings,
)
from analysis.runs.agent_files import SCORES
from analysis.runs.run import Run
from analysis.runs.study import (
    HEADLINES,
    Study,
    final_values,
    first_finished,
    headlines,
    mean_baselines,
    measure_columns,
    of_lineages,
    unit,
    x_axis,
)

_PER_FIGURE = 6  # More conditions than this hide each other's intervals.
_ALL_PAIRS = 4  # With more conditions than this, only the first is compared with the others.
_OTHER_TESTS = 6  # test sets of a single agent that the page shows
# These keep the page under 5 MB.
_FIGURES_PER_MEASURE, _SEED_POINTS, _ERROR_LENGTH = 4, 120_000, 400


def study_page(study: Study) -> dict[str, Any]:
    gaps, measures, groups = Gaps(), _measures(study), _groups(study)[:_FIGURES_PER_MEASURE]
    drawn = [name for group in groups for name in group]
    seed_lines = study.results["condition"].isin(drawn).sum() * len(measures) <= _SEED_POINTS
    headings = {measure: measure_heading(measure) for measure in measures}
    given, common = contrast_settings(study.settings, absent="(default)")
    used = differing_settings(study)
    # A condition that has no finished cell is known only by what the file gave it.
    differing = used.combine_first(given).reindex(columns=study.conditions).fillna("(default)")
    return {
        "title": study.name,
        "study": study,
        "unit": unit(study),
        "cell": cell_noun(study),
        "claims": claim_sentences(study),
        "claim_method": claim_method(study),
        "findings": study_findings(study, measures, gaps),
        "robustness": robustness_section(study, gaps),
        "gaps": gaps.messages,
        "figures": [
            (heading, figure_address(figures.conditions(study, measure, group, seed_lines)))
            for group in groups
            for measure, heading in headings.items()
        ],
        "undrawn": study.final["condition"].nunique() - len(drawn),
        "seed_lines": seed_lines,
        "summaries": {heading: _summary(study, measure) for measure, heading in headings.items()},
        "differences": {heading: _differences(study, measure) for measure, heading in headings.items()},
        "seeds": _every_seed(study, measures),
        "grammars": _grammars(study, drawn, gaps),
        "counts": study.counts.set_axis(["Finished", "Not finished", "At chance"], axis=1).astype(str),
        "failures": _failures(study),
        "differing": differing,
        "settings": common,
    }


def study_figures(study: Study, measures: list[str] | None = None) -> Iterator[tuple[str, Figure]]:
    """The figures to export, each with its file's stem."""
    for measure in measures or _measures(study):
        for number, group in enumerate(_groups(study), 1):
            stem = measure.strip("<>")  # of a lambda
            yield stem if number == 1 else f"{stem}-{number}", figures.conditions(study, measure, group)


def _measures(study: Study) -> list[str]:
    if not of_lineages(study):
        returns = [name for name in measure_columns(study) if name.endswith("_return") and name not in SCORES]
        tests = [
            _defined(study, [name.removesuffix("return") + "success", name])[:1]
            for name in returns[:_OTHER_TESTS]
        ]
        tests = [name for found in tests for name in found]
        return _defined(study, [*study.claims["measure"], *headlines(study.pipeline), *tests])
    wanted = [*study.claims["measure"], *HEADLINES, *study.measures, "seen_decoded", "never_seen_decoded"]
    wanted += ["topsim_hamming", "posdis", "bosdis", "synchrony", "pair_success"]
    wanted += ["seen_return"] if final_values(study, "seen_success")["seen_success"].isna().any() else []
    return _defined(study, wanted)


def _defined(study: Study, wanted: list[str]) -> list[str]:
    return [
        measure
        for measure in dict.fromkeys(wanted)
        if measure in study.final and study.final[measure].notna().any()
    ]


def _groups(study: Study) -> list[list[str]]:
    """The conditions that have results, in groups of about equal size."""
    names = study.final["condition"].unique().tolist()
    if not names:
        return []
    size = math.ceil(len(names) / math.ceil(len(names) / _PER_FIGURE))
    return [names[start : start + size] for start in range(0, len(names), size)]


def _summary(study: Study, measure: str) -> pd.DataFrame:
    rows = study.summary([measure]).set_index("condition")
    table = _estimates(rows, "seeds", sign="")
    if not (baselines := mean_baselines(study, measure)).empty:
        table.insert(3, "Baseline", baselines)
    return table


def _differences(study: Study, measure: str) -> pd.DataFrame:
    names = study.conditions
    firsts = names if len(names) <= _ALL_PAIRS else names[:1]
    rows = pd.concat(study.differences([measure], first).iloc[place:] for place, first in enumerate(firsts))
    rows.index = [f"{row.condition} \N{MINUS SIGN} {row.other}" for row in rows.itertuples()]
    return (
        _estimates(rows, "pairs", sign="+")
        .drop(columns="Median")
        .rename(columns={"95% interval": interval_name(study)})
    )


def _estimates(rows: pd.DataFrame, counted: str, sign: str) -> pd.DataFrame:
    text = rows[["mean", "low", "high", "median"]].map(lambda x: f"{x:{sign}z.2f}", na_action="ignore")
    intervals = [None if pd.isna(row.low) else f"{row.low} to {row.high}" for row in text.itertuples()]
    columns = {
        "Mean": text["mean"],
        "95% interval": intervals,
        "Median": text["median"],
        counted.capitalize(): rows[counted],
    }
    if rows["undefined"].any():
        columns["Undefined"] = rows["undefined"]
    return pd.DataFrame(columns)


def _every_seed(study: Study, measures: list[str]) -> dict[str, pd.DataFrame]:
    if not measures:
        return {}
    final, length = study.final.set_index(["condition", "seed"]), x_axis(study)
    table = final[list(dict.fromkeys([*measures, length])) if final[length].nunique() > 1 else measures]
    table = table.rename(columns={"seen_return": "return", "topsim_hamming": "hamming"})
    table = table.rename(columns=lambda name: name.removesuffix("_success").replace("_", " ").capitalize())
    return {name: rows.droplevel("condition") for name, rows in table.groupby("condition", sort=False)}


def _grammars(study: Study, conditions: list[str], gaps: Gaps) -> dict[str, Any]:
    """The grammar of each condition's first finished seed."""
    firsts = first_finished(study)
    return {
        f"{cell.condition}, seed {cell.seed}": rule
        for cell in firsts[firsts["condition"].isin(conditions)].itertuples()
        if of_lineages(study)
        and (run := gaps.attempt(Run, cell.path))
        and not run.kinds.empty
        and (rule := gaps.attempt(run_grammar, run))
    }


def _failures(study: Study) -> list[dict[str, Any]]:
    """Seeds of one condition that went wrong in the same way share an entry."""
    cells = study.cells
    problems = cells["status"].mask(~cells["beat_chance"].fillna(True), "finished at chance")
    cells = cells.assign(problem=problems, error=cells["error"].fillna("").astype(str).str[:_ERROR_LENGTH])
    troubled = cells[(cells["problem"] != "finished") | (cells["error"] != "")]
    alike = troubled.groupby(["condition", "problem", "error"], sort=False)
    return [
        {"condition": condition, "problem": problem, "error": error, "seeds": rows["seed"].tolist()}
        for (condition, problem, error), rows in alike
    ]
