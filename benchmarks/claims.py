"""`python -m benchmarks.claims`: how often verdicts and intervals are right, in simulated studies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import tyro
from numpy.random import Generator
from scipy.special import ndtr

from analysis.metrics.claims import judge, seeds_needed
from analysis.metrics.intervals import Floats, contrast, estimate
from analysis.runs.verdicts import Claim

MEASURE = "seen_success"
SEEDS = 5
MARGIN = 0.05
_SHARED = 0.3  # The correlation in luck between conditions with one seed.


def _at_ceiling(luck: Floats, failing: float = 0.2) -> Floats:
    """1.00, except in the `failing` share of seeds, which lose up to a half."""
    return 1 - 0.5 * np.maximum(0, 1 - ndtr(luck) / failing)


def _skewed(luck: Floats) -> Floats:
    """1 less an exponential loss, whose mean is 0.1."""
    return np.maximum(0, 1 + 0.1 * np.log(ndtr(luck)))


def _two_modes(luck: Floats, failing: float = 0.5) -> Floats:
    return np.where(ndtr(luck) < failing, 0.35, 0.85) + 0.03 * luck


# Each turns a seed's luck, which is standard normal, into its score.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "normal": lambda luck: 0.6 + 0.07 * luck,
    "skewed": _skewed,
    "bimodal": _two_modes,
    "ceiling": _at_ceiling,
    "unequal spreads": lambda luck: 0.6 + np.geomspace(0.1, 0.01, luck.shape[-1]) * luck,
    # No interval of five seeds that is of any use covers this mean: a third of studies see no collapse.
    "rare collapse": lambda luck: _two_modes(luck, failing=0.2),
    # Only the first condition is skewed, so that even a paired difference is.
    "skewed against steady": lambda luck: np.c_[_skewed(luck[:, :1]), 0.9 + 0.02 * luck[:, 1:]],
}
CLAIMS = {
    "difference": Claim(measure=MEASURE, higher="a", lower="b"),
    "trend": Claim(measure=MEASURE, rises_with="dose", series=[["a", "b", "c", "d"]]),
    "same": Claim(measure=MEASURE, same=["a", "b"], margin=MARGIN),
}


def simulate(rng: Generator, shape: str, seeds: int, conditions: int, gap: float = 0) -> Floats:
    """Scores [seeds, conditions], whose true means are equal but for the last, which is a `gap` lower."""
    shared, own = rng.normal(size=(seeds, 1)), rng.normal(size=(seeds, conditions))
    luck = _SHARED**0.5 * shared + (1 - _SHARED) ** 0.5 * own
    scores = SHAPES[shape](luck)
    if shape == "ceiling":  # A worse condition is at the ceiling too, and fails more often.
        scores[:, -1] = _at_ceiling(luck[:, -1], failing=0.2 + 4 * gap)
    else:
        scores[:, -1] -= gap
    return scores.clip(0, 1)


def falsely_held(rng: Generator, shape: str, kind: str, claims: int, studies: int) -> float:
    """The share of studies that hold any of their false `claims`, which are about independent scores."""
    margin, weights = CLAIMS[kind].margin, list(CLAIMS[kind].weights.values())

    def is_held() -> bool:
        scores = simulate(rng, shape, SEEDS, len(weights), gap=margin or 0)
        return judge(scores, weights, MEASURE, claims, margin).verdict == "held"

    return sum(any(is_held() for _ in range(claims)) for _ in range(studies)) / studies


def held_with_power(rng: Generator, shape: str, pilot: int, claims: int, studies: int) -> float:
    """The share of studies that hold a true claim, each with the seeds that a new `pilot` asked for."""
    gap = 0.15 if shape in ("bimodal", "rare collapse") else 0.06
    held: list[bool] = []
    while len(held) < studies:
        if np.ptp((scores := simulate(rng, shape, pilot, 2, gap)) @ [1, -1]):  # or power is refused
            seeds = seeds_needed(scores, [1, -1], gap, MEASURE, claims)
            held.append(
                judge(simulate(rng, shape, seeds, 2, gap), [1, -1], MEASURE, claims).verdict == "held"
            )
    return float(np.mean(held))


def mean_covered(rng: Generator, shape: str, studies: int) -> float:
    found = (estimate(simulate(rng, shape, SEEDS, 1), MEASURE) for _ in range(studies))
    return sum(each.low <= _true_mean(shape) <= each.high for each in found) / studies


def difference_covered(rng: Generator, shape: str, studies: int) -> float:
    found = (contrast(simulate(rng, shape, SEEDS, 2, 0.1), [1, -1], MEASURE) for _ in range(studies))
    return sum(each.low <= 0.1 <= each.high for each in found) / studies


@cache
def _true_mean(shape: str) -> float:
    return float(simulate(np.random.default_rng(0), shape, 10**6, 1).mean())


@dataclass(frozen=True)
class Settings:
    """Simulate studies of five seeds, and judge them as real ones are judged."""

    studies: int = 2000
    """Simulated studies for each figure."""
    seed: int = 0
    """The seed of the simulation."""


def main() -> None:
    settings = tyro.cli(Settings)
    rng, studies = np.random.default_rng(settings.seed), settings.studies

    def table(title: str, row: Callable[[str], dict[str, float]]) -> pd.DataFrame:
        shares = pd.DataFrame({shape: row(shape) for shape in SHAPES}).T
        print(f"\n{title}\n{shares.to_string(float_format='{:.1%}'.format)}", flush=True)
        return shares

    table(
        "The 95% interval holds the truth",
        lambda shape: {
            "mean": mean_covered(rng, shape, studies),
            "difference": difference_covered(rng, shape, studies),
        },
    )
    false = table(
        "Any false claim is held, of 1 or 10. The target is at most 5%",
        lambda shape: {
            f"{kind} {claims}": falsely_held(rng, shape, kind, claims, studies)
            for kind in CLAIMS
            for claims in (1, 10)
        },
    )
    rng = np.random.default_rng(settings.seed)  # so that this table can be repeated without the others
    true = table(
        "A true claim, of 1 or 10, is held with the seeds that a pilot asks for. The target is 75 to 90%",
        lambda shape: {
            f"pilot of {pilot}, {claims}": held_with_power(rng, shape, pilot, claims, studies)
            for pilot, claims in ((5, 1), (10, 1), (10, 10), (100, 10))
        },
    )
    misses = int((false > 0.05).sum().sum() + ((true < 0.75) | (true > 0.9)).sum().sum())
    print(f"\n{misses} of {false.size + true.size} figures miss their target.")


if __name__ == "__main__":
    main()
