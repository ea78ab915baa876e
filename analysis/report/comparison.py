"""Gather what the comparison of several lineages shows."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from analysis import figures
from analysis.core.spacing import evenly_spaced
from analysis.metrics.baselines import STRUCTURE_SCORES
from analysis.report.contrasts import LINES, contrast_runs, differences, labels, ranges
from analysis.report.embedding import figure_address
from analysis.report.findings import cautions, findings
from analysis.report.gaps import Gaps
from analysis.report.grammar_part import Pieces, coloured_words, run_grammar
from analysis.runs.run import Run, chance_levels, compare_words, have_same_kinds, kind_names, own_measures

_CONDITIONS = ("seen", "held_out", "never_seen")
_KINDS = 100  # the most that the dictionaries show


def comparison_page(runs: Sequence[Run]) -> dict[str, Any]:
    gaps, named = Gaps(), dict(zip(labels(runs), runs, strict=True))
    scored = {label: run for label, run in named.items() if gaps.attempt(_has_scores, run)}
    drawn = dict(list(scored.items())[:LINES])
    results = pd.DataFrame({label: _last_results(run) for label, run in scored.items()}, dtype=object)
    results = results.dropna(how="all").T
    words = _words(drawn, gaps)
    differing, common = contrast_runs(named)
    return {
        "title": f"{len(runs)} runs compared",
        "findings": differences(differing.index.tolist()) + _ranges(results),
        "runs": {label: findings(run, gaps) + cautions(run) for label, run in named.items()},
        "gaps": gaps.messages,
        "results": results,
        "figures": {
            what.replace("_", " "): figure_address(figures.compare(drawn, what))
            for what in (
                *_CONDITIONS,
                "topsim",
                *(name for run in drawn.values() for name in own_measures(run)),
            )
            if any(_is_measured(run, what) for run in drawn.values())
        },
        "drawn": len(drawn),
        "words": words,
        "pieces": {}
        if words is None
        else {
            label: _pieces(run, kind_names(next(iter(drawn.values()))), words.index)
            for label, run in drawn.items()
        },
        "grammars": {
            label: rule
            for label, run in drawn.items()
            if not run.kinds.empty and (rule := gaps.attempt(run_grammar, run))
        },
        "differing": differing,
        "settings": common,
    }


def _words(runs: dict[str, Run], gaps: Gaps) -> pd.DataFrame | None:
    """The last dictionaries side by side, if the runs have the same kinds."""
    numbers = {tuple(run.kinds.index) for run in runs.values()}
    is_one_game = len(numbers) == 1 and all(numbers) and gaps.attempt(have_same_kinds, runs.values())
    words = gaps.attempt(compare_words, runs) if is_one_game else None
    return None if words is None else words.iloc[evenly_spaced(range(len(words)), _KINDS)]


def _pieces(run: Run, names: list[str], shown: pd.Index) -> dict[str, Pieces]:
    places = [place for place, name in enumerate(names) if name in shown]
    return {names[place]: pieces for place, pieces in coloured_words(run, None, places).items()}


def _has_scores(run: Run) -> bool:
    return not run.generations.empty


def _is_measured(run: Run, what: str) -> bool:
    if what in _CONDITIONS:
        return bool((run.scores["condition"] == what).any())
    return what in run.generations and bool(run.generations[what].notna().any())


def _last_results(run: Run) -> dict[str, Any]:
    last = len(run.generations)
    scores = run.scores[run.scores["generation"] == last].set_index("condition")
    levels = chance_levels(run).loc[last]
    return {
        **{
            heading: value
            for condition in _CONDITIONS
            for name in [condition.replace("_", " ").capitalize()]
            for heading, value in (
                (name, scores["success"].get(condition)),
                (f"{name}, baseline", levels.get(condition)),
            )
        },
        "Return": scores.loc["seen", "return"],
        **{name.capitalize(): run.generations.loc[last, name] for name in STRUCTURE_SCORES},
        **run.generations.loc[last, own_measures(run)].to_dict(),
        "Generation": str(last),
    }


def _ranges(results: pd.DataFrame) -> list[str]:
    names = {"Seen": "success on seen kinds"} if "Seen" in results else {"Return": "return"}
    names |= {
        "Held out": "success on held-out kinds",
        "Never seen": "success on never-seen kinds",
        "Topsim": "topsim",
    }
    return ranges(results, names)
