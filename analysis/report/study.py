"""Gather what the report of a study shows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis.report.contrasts import contrast_settings
from analysis.report.gaps import Gaps
from analysis.report.grammar_part import run_grammar
from analysis.report.manipulations import alters_messages, channel_sentences, manipulation_sentences
from analysis.report.robustness import robustness_section
from analysis.report.study_figures import exported_figures, page_figures
from analysis.report.study_findings import (
    cell_noun,
    claim_method,
    claim_sentences,
    differing_settings,
    interval_name,
    measure_heading,
    measure_name,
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
    main_measure,
    mean_baselines,
    measure_columns,
    of_lineages,
    reference_levels,
    unit,
    unread_files,
    x_axis,
)

_ALL_PAIRS = 4  # With more conditions than this, only the first is compared with the others.
_OTHER_TESTS = 6  # test sets of a single agent that the page shows
_OPENING_MEASURES, _OPENING_CONDITIONS, _DEFINED = 4, 12, 4  # the last are settings that vary
_GRAMMARS, _ERROR_LENGTH, _UNREAD = 24, 400, 20  # These keep the page under 5 MB.
_REFERENCES = {
    "untrained": "untrained networks' {}",
    "baseline": "the baseline of {}",
    "random policy": "a random policy's {}",
}


def study_page(study: Study) -> dict[str, Any]:
    gaps, measures = Gaps(), _measures(study)
    opening = _opening_measures(study, measures)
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
        "robustness": robustness_section(study, gaps),
        "findings": study_findings(study, opening, gaps),
        "overview": _overview(study, opening),
        "references": _references(study, opening),
        "manipulated": manipulation_sentences(study, _DEFINED),
        "scoring": scoring if alters_messages(scoring := channel_sentences(study)) else [],
        **page_figures(study, measures),
        "summaries": {heading: _summary(study, measure) for measure, heading in headings.items()},
        "differences": {heading: _differences(study, measure) for measure, heading in headings.items()},
        "seeds": _every_seed(study, measures),
        "grammars": _grammars(study, gaps),
        "counts": study.counts.set_axis(["Finished", "Not finished", "At chance"], axis=1).astype(str),
        "failures": _failures(study),
        "differing": differing,
        "settings": common,
        "gaps": list(dict.fromkeys([*gaps.messages, *unread_files(study)[:_UNREAD]])),
    }


def study_figures(study: Study) -> Iterator[tuple[str, Figure]]:
    """The figures of the report, to export, each with its file's stem."""
    return exported_figures(study, _measures(study))


def _opening_measures(study: Study, measures: list[str]) -> list[str]:
    """The main one of the `measures`, those of the claims, and a few of the rest."""
    claimed = [name for name in measures if name in set(study.claims["measure"])]
    usual = [
        "topsim",
        "seen_success",
        *study.measures,
        "never_seen_success",
        "held_out_success",
        "seen_return",
    ]
    rest = [name for name in usual if name in measures] if of_lineages(study) else measures
    named = list(dict.fromkeys([main_measure(study), *claimed, *rest])) if measures else []
    return named[: max(_OPENING_MEASURES, len(claimed))]


def _overview(study: Study, measures: list[str]) -> pd.DataFrame:
    """Each condition's means with their intervals, and how many of its cells finished."""
    columns = {}
    for measure in measures:
        rows = _estimates(study.summary([measure]).set_index("condition"), "seeds", sign="")
        columns[measure_heading(measure)] = [
            mean if pd.isna(ends) else f"{mean} ({ends})" for mean, ends in rows.iloc[:, :2].to_numpy()
        ]
    columns["Finished"] = [f"{count} of {len(study.seeds)}" for count in study.counts["finished"]]
    return pd.DataFrame(columns, study.conditions).head(_OPENING_CONDITIONS)


def _references(study: Study, measures: list[str]) -> list[str]:
    """What each of the `measures` is to be read against, such as "topsim of untrained networks, 0.33"."""
    phrases = []
    for measure in measures:
        reference, levels = reference_levels(study, measure)
        if not levels.empty:
            ends = " to ".join(dict.fromkeys(f"{end:z.2f}" for end in (levels.min(), levels.max())))
            phrases.append(f"{_REFERENCES[reference].format(measure_name(measure))} is {ends}")
    return phrases


def _measures(study: Study) -> list[str]:
    if not of_lineages(study):
        returns = [name for name in measure_columns(study) if name.endswith("_return") and name not in SCORES]
        pairs = ([name.removesuffix("return") + "success", name] for name in returns[:_OTHER_TESTS])
        tests = [name for pair in pairs for name in _defined(study, pair)[:1]]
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


def _grammars(study: Study, gaps: Gaps) -> dict[str, Any]:
    """The grammar of each condition's first finished seed."""
    return {
        f"{cell.condition}, seed {cell.seed}": rule
        for cell in first_finished(study).head(_GRAMMARS).itertuples()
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
