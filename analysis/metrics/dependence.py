"""Which of several varied settings a result depends on."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import fdtrc

_FALSE_ALARMS = 0.05


def depends_on(results: ArrayLike, settings: pd.DataFrame) -> list[str]:
    """The columns of `settings` that explain the `results` of its rows, strongest first.

    This is forward selection in an additive model. The next setting is the one with the best F test beside
    those found so far, while that passes at 5%, divided by the number of settings.
    """
    values = np.asarray(results, dtype=float).round(12)
    if len(values) < 3 or not values.std():
        return []
    values = (values - values.mean()) / values.std()
    indicators = {str(name): pd.get_dummies(settings[name]).to_numpy(dtype=float) for name in settings}

    def fit(names: list[str]) -> tuple[float, int]:
        """The sum of squares that these settings leave, and its degrees of freedom."""
        model = np.hstack([np.ones((len(values), 1)), *(indicators[name] for name in names)])
        weights, _, rank, _ = np.linalg.lstsq(model, values, rcond=1e-9)
        return round(float(((values - model @ weights) ** 2).sum()), 12), len(values) - int(rank)

    def p_value(name: str) -> float:
        (before, free_before), (after, free) = fit(found), fit([*found, name])
        if free in (0, free_before) or after >= before:
            return 1.0
        ratio = (before - after) / (free_before - free) / max(after / free, 1e-12)
        return float(fdtrc(free_before - free, free, ratio))

    found: list[str] = []
    while others := {name: p_value(name) for name in indicators if name not in found}:
        if others[best := min(others, key=others.__getitem__)] >= _FALSE_ALARMS / len(indicators):
            break
        found.append(best)
    return found
