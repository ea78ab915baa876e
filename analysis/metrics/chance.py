"""When a rate of success counts as better than that of a listener who is told nothing."""

import math

STANDARD_ERRORS = 3  # A smaller gap between two success rates is put down to luck.
_ON_SEEN_KINDS = ("seen", "with_teacher", "scrambled")


def clearly_above(success: float, other: float, episodes: int) -> bool:
    """Whether one rate of success exceeds the `other` by more than luck explains, in `episodes` of each."""
    # As Agresti and Caffo do, add a success and a failure: a rate of 0% or 100% shows no spread.
    first, second = ((rate * episodes + 1) / (episodes + 2) for rate in (success, other))
    error = math.sqrt((first * (1 - first) + second * (1 - second)) / (episodes + 2))
    return first - second > STANDARD_ERRORS * error


def chance_level(
    condition: str, baseline: float | None, chance: float | None, guess: float | None
) -> float | None:
    """The rate that a success must beat: its `baseline`, a blind `guess` and, on seen kinds, `chance`.

    Another episode's message can mislead, so a baseline may lie below the other two.
    """
    known = [guess or 0, (chance or 0) * (condition in _ON_SEEN_KINDS)]
    return None if baseline is None else max(baseline, *known)


def unrefuted(chance: float | None, baseline: float | None, episodes: int) -> float | None:
    """The `chance` that a game states, or None if a listener beat it without the right messages."""
    return None if chance and baseline and clearly_above(baseline, chance, episodes) else chance
