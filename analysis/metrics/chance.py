"""When a rate of success counts as better than guessing."""

import math

STANDARD_ERRORS = 3  # A smaller gap between two success rates is put down to luck.


def beats_chance(success: float, episodes: int, chance: float) -> bool:
    return success - chance > STANDARD_ERRORS * math.sqrt(chance * (1 - chance) / episodes)
