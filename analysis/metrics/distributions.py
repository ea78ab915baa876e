"""Check tables of probabilities, and measure the information in them. Information is in bits."""

from typing import Any

import numpy as np

from analysis.core.errors import InputError

_ROUNDING = 1e-3  # by which a row's sum may miss 1, as in half precision


def finite_array(values: Any, name: str, axes: tuple[str, ...]) -> np.ndarray:
    """A list, array, tensor or data frame as floats with these `axes`. Errors call it by its `name`."""
    shape = f"[{', '.join(axes)}]"
    try:
        array = np.array(values.tolist() if hasattr(values, "detach") else values, float)
    except (TypeError, ValueError):
        raise InputError(f"The {name} must be numbers of the shape {shape}, with no gaps.") from None
    if array.ndim != len(axes) or not array.size:
        raise InputError(f"The {name} must have the shape {shape}, and not {list(array.shape)}.")
    for place in np.argwhere(~np.isfinite(array))[:1].tolist():
        raise InputError(f"There is {array[*place]} at {place} of the {name}. Give a finite number.")
    return array


def probability_rows(table: Any, name: str, outcomes: str) -> np.ndarray:
    """A `table` [meanings, outcomes] whose rows are distributions, with any rounding error removed."""
    rows = finite_array(table, name, ("meanings", outcomes))
    for row, column in np.argwhere(rows < 0)[:1].tolist():
        raise InputError(
            f"Row {row} of the {name} holds {rows[row, column]:g}, and a probability cannot be negative. "
            "If these are logits, take their softmax."
        )
    sums = rows.sum(1)
    for row in np.flatnonzero(abs(sums - 1) > _ROUNDING)[:1]:
        raise InputError(
            f"Row {row} of the {name} sums to {sums[row]:g}, and not to 1. Give a row for each meaning, "
            f"with the probabilities of the {outcomes}: divide counts by their row's sum."
        )
    return rows / sums[:, None]


def need_distribution(need: Any, meanings: int) -> np.ndarray:
    """Weights [meanings] scaled to sum to 1. None gives every meaning the same."""
    weights = np.ones(meanings) if need is None else finite_array(need, "need", ("meanings",))
    if len(weights) != meanings:
        raise InputError(
            f"The need has {len(weights)} weights, but there are {meanings} meanings. Give one for each."
        )
    for meaning in np.flatnonzero(weights < 0)[:1]:
        raise InputError(
            f"The need is negative ({weights[meaning]:g}) at index {meaning}. Give weights of 0 or more."
        )
    if not weights.any():
        raise InputError("The need is 0 for every meaning. Give some a weight above 0.")
    return weights / weights.sum()


def joint_information(joint: np.ndarray) -> float:
    """The mutual information between the row and the column of a joint distribution."""
    bits = entropies(joint.sum(0)) + entropies(joint.sum(1)) - entropies(joint.ravel())
    return max(0.0, round(float(bits), 12))


def entropies(distributions: np.ndarray) -> np.ndarray:
    """The entropy of each distribution along the last axis."""
    return -(distributions * np.log2(np.where(distributions > 0, distributions, 1))).sum(-1)
