"""The tables of single agents' reports. Each is a data frame whose index holds the row headings."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.report.tables import number_text
from analysis.runs.agent_files import BASELINES, OWN_TEST
from analysis.runs.agent_intervals import interval
from analysis.runs.agent_run import AgentRun


def final_table(run: AgentRun) -> pd.DataFrame:
    """The agent and the baselines in the agent's own environment."""
    baselines = {BASELINES[name]: _cells(score) for name, score in run.baselines.iterrows()}
    return _table({"Agent": _cells(run.final.loc[OWN_TEST]), **baselines})


def tests_table(run: AgentRun) -> pd.DataFrame:
    return _table({test: _cells(score) for test, score in run.final.drop(OWN_TEST).iterrows()})


def rounds_table(run: AgentRun, numbers: list[int]) -> pd.DataFrame:
    scores = run.scores[run.scores["test"] == OWN_TEST].set_index("round")
    changes = run.rounds[["env", "phase"]].nunique() > 1
    return _table(
        {
            number: {
                "Environment": record["env"] if changes["env"] else None,
                "Phase": record["phase"] if changes["phase"] else None,
                "Frames": f"{record['step']:,}",
                "Seconds": number_text(record["seconds"], 1),
                **_cells(scores.loc[number]),
            }
            for number, record in run.rounds.loc[numbers].iterrows()
        }
    )


def results_table(runs: Mapping[str, AgentRun]) -> pd.DataFrame:
    """A row per run, for its last finished round."""
    return _table(
        {
            label: {
                "Frames": f"{run.rounds['step'].iloc[-1]:,}",
                **_cells(run.final.loc[OWN_TEST]),
                "Random success": run.random["success"],
                "Random return": run.random["return"],
            }
            for label, run in runs.items()
        }
    )


def compared_tests_table(runs: Mapping[str, AgentRun], measures: Mapping[str, str]) -> pd.DataFrame:
    """A row per test set and a column per run. `measures` maps test sets to the score to show."""
    finals = {label: run.final for label, run in runs.items()}
    return _table(
        {
            f"{test}, {measure}": {label: final[measure].get(test) for label, final in finals.items()}
            for test, measure in measures.items()
        }
    )


def _cells(score: pd.Series) -> dict[str, Any]:
    return {
        "Success": score["success"],
        "Success, 95%": _interval_text(score, "success"),
        "Return": score["return"],
        "Return, 95%": _interval_text(score, "return"),
        "Discounted": score["discounted_return"],
        "Length": number_text(score["length"], 1),
    }


def _interval_text(score: pd.Series, measure: str) -> str | None:
    low, high = interval(score, measure)
    return None if math.isnan(low) else f"{number_text(low)} to {number_text(high)}"


def _table(rows: Mapping[Any, dict[str, Any]]) -> pd.DataFrame:
    """Columns that are undefined in every row are left out."""
    return pd.DataFrame(list(rows.values()), list(rows), dtype=object).dropna(axis=1, how="all")
