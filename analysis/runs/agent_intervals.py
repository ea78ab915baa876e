"""How far a single agent's score could differ on other episodes. A score is a row of `AgentRun.scores`."""

import math

import pandas as pd
from scipy.special import stdtrit

from analysis.metrics.chance import STANDARD_ERRORS
from analysis.metrics.intervals import wilson

_Z = 1.96  # standard errors either side, for 95%


def interval(score: pd.Series, measure: str) -> tuple[float, float]:
    """The 95% interval of success (Wilson's) or return (Student's). NaN where there is none."""
    mean, episodes = score[measure], score["episodes"]
    if measure == "success":
        return wilson(mean, _Z**2 / episodes)
    reach = stdtrit(episodes - 1, 0.975) * _return_error(score)
    return mean - reach, mean + reach


def clearly_differ(score: pd.Series, other: pd.Series, measure: str) -> bool:
    """Whether their success or return is further apart than luck explains."""
    if measure == "success":
        # Pooled, because a rate of 0% or 100% shows no spread of its own, however few the episodes.
        counts = score["episodes"], other["episodes"]
        rate = (score["success"] * counts[0] + other["success"] * counts[1]) / sum(counts)
        error = math.sqrt(rate * (1 - rate) * (1 / counts[0] + 1 / counts[1]))
    else:
        error = math.hypot(_return_error(score), _return_error(other))
    return bool(abs(score[measure] - other[measure]) > STANDARD_ERRORS * error)


def _return_error(score: pd.Series) -> float:
    # The stored deviation divides by the number of episodes, not by one fewer.
    return score["return_std"] / math.sqrt(score["episodes"] - 1) if score["episodes"] > 1 else math.nan
