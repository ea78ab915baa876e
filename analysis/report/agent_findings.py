"""The plain sentences that open the report of a single agent."""

import math
from collections.abc import Callable

import pandas as pd

from analysis.report.findings import STATUSES, percent
from analysis.report.gaps import Gaps
from analysis.report.tables import number_text
from analysis.runs.agent_files import OWN_TEST
from analysis.runs.agent_intervals import clearly_differ, interval
from analysis.runs.agent_run import AgentRun


def agent_findings(run: AgentRun, gaps: Gaps, with_figures: bool = True) -> list[str]:
    """What the last finished round achieved. Without figures, it is verdicts to stand above a table."""
    if gaps.attempt(lambda: run.status) is None:
        return ["The scores of this run cannot be read."]
    sentences = [STATUSES[run.status]] if run.status in STATUSES else []
    if run.rounds.empty:
        return [*sentences, "No round has finished."]
    score, env = run.final.loc[OWN_TEST], run.rounds["env"].iloc[-1]
    episodes = f"{score['episodes']:,.0f} episode{'s' * int(score['episodes'] > 1)}"
    sentences.append(f"After {score['step']:,.0f} frames, the agent was scored on {episodes} of {env}.")
    for measure, name, text in ("success", "success", percent), ("return", "mean return", _decimal):
        if with_figures and not math.isnan(score[measure]):
            sentences.append(f"Its {name} was {_against_random(score, run.random, measure, text)}.")
        elif not math.isnan(score[measure] + run.random[measure]):
            sentences.append(f"Its {name} was {_verdict(score, run.random, measure)} a random policy's.")
    if run.rounds["env"].nunique() > 1:
        sentences.append("Some earlier rounds were trained and scored in another environment.")
    return sentences + (_other_tests(run.final.drop(OWN_TEST)) if with_figures else [])


def _against_random(score: pd.Series, random: pd.Series, measure: str, text: Callable[[float], str]) -> str:
    low, high = interval(score, measure)
    phrase = text(score[measure])
    if not math.isnan(low):
        phrase += f" (95% interval {text(low)} to {text(high)})"
    if math.isnan(random[measure]):
        return phrase
    return f"{phrase}, {_verdict(score, random, measure)} a random policy's {text(random[measure])}"


def _verdict(score: pd.Series, random: pd.Series, measure: str) -> str:
    if not clearly_differ(score, random, measure):
        return "not clearly different from"
    return "above" if score[measure] > random[measure] else "below"


def _decimal(value: float) -> str:
    return number_text(value, 3)


def _other_tests(scores: pd.DataFrame) -> list[str]:
    if scores.empty:
        return []
    measure = "success" if scores["success"].notna().all() else "return"
    values = scores[measure]
    low, high = map(percent if measure == "success" else _decimal, (values.min(), values.max()))
    if len(values) == 1:
        return [f"On {values.index[0]} its {measure} was {low}."]
    opening = f"On {len(values)} other test sets its {measure}"
    if low == high:
        return [f"{opening} was {low} in each."]
    return [f"{opening} ranged from {low} ({values.idxmin()}) to {high} ({values.idxmax()})."]
