"""How well a language trades complexity for accuracy, by the information bottleneck (Zaslavsky et al., 2018).

A `naming` [meanings, words] has the probability of each word for each meaning. `beliefs` [meanings, states]
has the distribution over states of the world that each meaning stands for. A `need` [meanings] has a weight
for how often each meaning must be conveyed, and is uniform if it is left out. Information is in bits.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.metrics.bottleneck import BETAS, Bound, complexity_and_accuracy
from analysis.metrics.distributions import (
    entropies,
    finite_array,
    joint_information,
    need_distribution,
    probability_rows,
)
from analysis.metrics.stored_bounds import stored_bound

_CAPACITY_TOLERANCE, _CAPACITY_STEPS = 1e-4, 10_000  # in bits below the capacity


@dataclass(frozen=True, eq=False)
class Efficiency:
    """A language's place in the plane of complexity and accuracy, and its distance from the bound.

    The bound is computed, or read from the cache, only once a member that needs it is read.
    """

    complexity: float  # I(meaning; word)
    accuracy: float  # I(word; state)
    naming: np.ndarray = field(repr=False)  # [meanings, words]
    beliefs: np.ndarray = field(repr=False)  # [meanings, states]
    need: np.ndarray = field(repr=False)  # [meanings], summing to 1

    @cached_property
    def bound(self) -> Bound:
        """The optimal languages, with arrays of their `complexity` and `accuracy` to plot."""
        return stored_bound(self.beliefs, self.need)

    @property
    def beta(self) -> float:
        """The weight of accuracy against complexity at which the language is nearest to optimal."""
        return float(BETAS[self._excess.argmin()])

    @property
    def inefficiency(self) -> float:
        """The bits of accuracy by which the language falls short of the bound, at its fitted `beta`."""
        # A language that beats the numerical bound, by its small error, is itself the best that is known.
        return max(0.0, float(self._excess.min()) / self.beta)

    @property
    def optimum(self) -> np.ndarray:
        """The optimal naming at the fitted `beta`: [meanings, words]."""
        naming = self.bound.namings[self.bound.objectives()[self._excess.argmin()].argmin()].astype(float)
        return naming / naming.sum(1, keepdims=True)

    @property
    def gnid(self) -> float:
        """The gNID between the language and its `optimum`."""
        return gnid(self.naming, self.optimum, self.need)

    @cached_property
    def _excess(self) -> np.ndarray:
        """How far the language's objective is above the least: [betas]."""
        return self.complexity - BETAS * self.accuracy - self.bound.objectives().min(1)


def efficiency(naming: Any, beliefs: Any, need: Any = None) -> Efficiency:
    """The complexity, accuracy and inefficiency of a language, in bits.

    Args:
        naming: [meanings, words]: the probability of each word. Rows sum to 1.
        beliefs: [meanings, states]: what each meaning says of the world, as from `blur`. Rows sum to 1.
        need: [meanings]: a weight for each meaning. By default all are equal.
    """
    naming = probability_rows(naming, "naming", "words")
    beliefs = probability_rows(beliefs, "beliefs", "states")
    _check_same_meanings({"the naming": naming, "the beliefs": beliefs})
    need = need_distribution(need, len(naming))
    return Efficiency(*complexity_and_accuracy(naming, beliefs, need), naming, beliefs, need)


def gnid(first: Any, second: Any, need: Any = None) -> float:
    """The generalised normalised information distance between two namings, each [meanings, its own words].

    It is 0 for languages that differ only in their words' names, and 1 for independent ones. It is NaN if
    neither says anything of the meanings. `need` [meanings] is uniform by default.
    """
    first = probability_rows(first, "first naming", "words")
    second = probability_rows(second, "second naming", "words")
    _check_same_meanings({"the first naming": first, "the second": second})
    need = need_distribution(need, len(first))
    between, *within = (
        joint_information((one.T * need) @ other)
        for one, other in ((first, second), (first, first), (second, second))
    )
    return 1 - between / max(within) if max(within) else math.nan


def blur(points: Any, width: float) -> np.ndarray:
    """Beliefs [meanings, meanings] for meanings that are `points` [meanings, dimensions], seen with noise.

    A row is proportional to exp(-distance² / (2 width²)), so `width` is the noise's standard deviation.
    """
    points = finite_array(points, "points", ("meanings", "dimensions"))
    if not 0 < width < math.inf:
        raise InputError(f"The blur's width is {width}. Give a number above 0, in the units of the points.")
    weights = np.exp([-((points - point) ** 2).sum(1) / (2 * width**2) for point in points])
    return weights / weights.sum(1, keepdims=True)


def capacity_need(namings: Iterable[Any] | Mapping[Any, Any]) -> np.ndarray:
    """The need [meanings] that languages imply: the mean of those under which each carries the most bits.

    `namings` is a list or a dict of them, each [meanings, its own words].
    """
    named = namings.items() if isinstance(namings, Mapping) else enumerate(namings)
    labelled = {f"naming {name!r}": naming for name, naming in named}
    checked = {label: probability_rows(naming, label, "words") for label, naming in labelled.items()}
    if not checked:
        raise InputError("There are no namings to take a need from. Give at least one.")
    _check_same_meanings(checked)
    return np.mean([_blahut_arimoto(naming) for naming in checked.values()], axis=0)


def _blahut_arimoto(naming: np.ndarray) -> np.ndarray:
    """The need [meanings] that maximises I(meaning; word)."""
    naming = naming[:, naming.any(0)]
    need, noise = np.full(len(naming), 1 / len(naming)), entropies(naming)
    for _ in range(_CAPACITY_STEPS):
        divergences = -noise - naming @ np.log2(need @ naming)  # of each meaning's words from all words
        if divergences.max() - need @ divergences < _CAPACITY_TOLERANCE:
            break
        need = np.maximum(need * 2**divergences, 1e-100)  # Far smaller floats are slow.
        need /= need.sum()
    return need


def _check_same_meanings(tables: dict[str, np.ndarray]) -> None:
    (first, rows), *others = ((name, len(table)) for name, table in tables.items())
    for name, own in others:
        if own != rows:
            raise InputError(
                f"There are {rows} rows in {first}, but {own} in {name}. Give each a row for every meaning."
            )
