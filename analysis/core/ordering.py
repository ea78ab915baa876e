"""The order in which people expect values that hold numbers."""

import re


def natural_order(value: object) -> tuple[list[str | float], str]:
    """A sort key that puts 2 before 10, gen2 before gen10, and -2 before -1.

    Referents are numbered in this order, so a change to it would stop stored runs from matching their files.
    """
    parts = re.split(r"(^-\d+|\d+)", str(value))
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], str(value)
