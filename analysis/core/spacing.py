"""Choose a few of many generations or kinds to show."""

from collections.abc import Iterable

import numpy as np


def evenly_spaced(numbers: Iterable[int], most: int) -> list[int]:
    """At most `most` of the numbers, the first and last among them."""
    every = list(numbers)
    places = np.linspace(0, len(every) - 1, min(most, len(every))).round().astype(int)
    return [every[place] for place in places]
