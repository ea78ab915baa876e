"""Gather what the comparison of several runs shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis import figures
from analysis.report.embedding import figure_address
from analysis.report.findings import findings
from analysis.report.gaps import Gaps
from analysis.report.tables import setting_text
from analysis.run import Run

_LINES = 12  # More runs than this cannot be told apart in a figure.
_CONDITIONS = ("seen", "held_out", "never_seen")
_BOOKKEEPING = ("out", "resume")  # settings that say nothing about the experiment


def comparison_page(runs: Sequence[Run]) -> dict[str, Any]:
    gaps, named = Gaps(), dict(zip(_labels(runs), runs, strict=True))
    scored = {label: run for label, run in named.items() if gaps.attempt(_has_scores, run)}
    drawn = dict(list(scored.items())[:_LINES])
    results = pd.DataFrame({label: _last_results(run) for label, run in scored.items()}, dtype=object)
    results = results.dropna(how="all").T
    settings = _settings(named)
    differs = settings.nunique(axis=1) > 1
    return {
        "title": f"{len(runs)} runs compared",
        "findings": _differences(settings.index[differs].tolist()) + _ranges(results),
        "runs": {label: findings(run, gaps) for label, run in named.items()},
        "gaps": gaps.messages,
        "results": results,
        "figures": {
            what.replace("_", " "): figure_address(figures.compare(drawn, what))
            for what in (*_CONDITIONS, "topsim")
            if any(_is_measured(run, what) for run in drawn.values())
        },
        "drawn": len(drawn),
        "differing": settings[differs],
        "settings": settings[~differs].iloc[:, 0].to_dict(),
    }


def _labels(runs: Sequence[Run]) -> list[str]:
    """The shortest ends of the runs' paths that tell them all apart."""
    paths = [run.path.resolve().parts for run in runs]
    for length in range(1, max(map(len, paths)) + 1):
        labels = [Path(*parts[-length:]).as_posix() for parts in paths]
        if len(set(labels)) == len(labels):
            break
    return labels


def _has_scores(run: Run) -> bool:
    return not run.generations.empty


def _is_measured(run: Run, what: str) -> bool:
    if what in _CONDITIONS:
        return bool((run.scores["condition"] == what).any())
    return bool(run.generations[what].notna().any())


def _last_results(run: Run) -> dict[str, Any]:
    last = len(run.generations)
    scores = run.scores[run.scores["generation"] == last].set_index("condition")
    return {
        **{
            condition.replace("_", " ").capitalize(): scores["success"].get(condition)
            for condition in (*_CONDITIONS, "scrambled")
        },
        "Chance": run.chance,
        "Return": scores.loc["seen", "return"],
        **{name.capitalize(): run.generations.loc[last, name] for name in ("topsim", "posdis", "bosdis")},
        "Generation": str(last),
    }


def _settings(runs: Mapping[str, Run]) -> pd.DataFrame:
    columns = {
        label: {name: setting_text(value) for name, value in run.settings.items() if name not in _BOOKKEEPING}
        for label, run in runs.items()
    }
    return pd.DataFrame(columns, dtype=object).fillna("(not set)").sort_index()


def _differences(names: list[str]) -> list[str]:
    if not names:
        return ["These runs have the same settings."]
    if len(names) > 6:
        return [f"These runs differ in {len(names)} settings, which are listed below."]
    return [f"These runs differ in: {', '.join(names)}."]


def _ranges(results: pd.DataFrame) -> list[str]:
    sentences = []
    for column, name in (
        ("Seen", "success on seen kinds") if "Seen" in results else ("Return", "return"),
        ("Held out", "success on held-out kinds"),
        ("Never seen", "success on never-seen kinds"),
        ("Topsim", "topsim"),
    ):
        values = results.reindex(columns=[column])[column].dropna().astype(float)
        if len(values) < 2:
            continue
        low, high = f"{values.min():z.2f}", f"{values.max():z.2f}"
        if low == high:
            sentences.append(f"Final {name} is {low} in each run that has it.")
        else:
            sentences.append(
                f"Final {name} ranges from {low} ({values.idxmin()}) to {high} ({values.idxmax()})."
            )
    return sentences
