"""Resetting an outside game, which may take only the seeds that fit a signed 32-bit integer."""

from collections.abc import Callable
from typing import Any, TypeVar

# Worlds are seeded in a row from a first seed, so the ranges leave room at their ends. Scoring keeps the
# seeds below them. All stay below 2**32, the most that NumPy's older generators accept.
TRAINING_SEEDS = range(2**24, 2**32 - 2**24)
_SMALL_TRAINING_SEEDS = range(TRAINING_SEEDS.start, 2**31 - 2**24)

Opening = TypeVar("Opening")


def seeded_reset(reset: Callable[..., Opening], seed: int | None, options: dict[str, Any] | None) -> Opening:
    """Call a game's `reset`. If the game takes no large seeds, a small training seed stands in for one.

    No game declares its limit, and each fails in its own way, so the limit is found by trying.
    """
    if seed is not None and seed >= _SMALL_TRAINING_SEEDS.stop:
        try:
            return reset(seed=seed, options=options)
        except Exception:
            if _takes_large_seeds(reset, options):
                raise  # The failure has another cause.
        seed = _SMALL_TRAINING_SEEDS[seed % len(_SMALL_TRAINING_SEEDS)]
    return reset(seed=seed, options=options)


def _takes_large_seeds(reset: Callable[..., Any], options: dict[str, Any] | None) -> bool:
    try:
        reset(seed=TRAINING_SEEDS[-1], options=options)
    except Exception:
        return False
    return True
