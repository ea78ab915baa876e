"""The names of the landmarks' attributes and their values."""

from collections.abc import Sequence

from scenarios.kinds import Kinds

_ATTRIBUTE_NAMES = ("colour", "size", "shape")
_COLOURS = ("red", "green", "blue", "yellow", "pink", "orange", "teal", "white")
_SHAPES = ("circle", "square", "triangle", "pentagon", "hexagon")
_SIZES = {
    2: ("small", "large"),
    3: ("small", "medium", "large"),
    4: ("tiny", "small", "large", "huge"),
    5: ("tiny", "small", "medium", "large", "huge"),
}


def landmark_kinds(attributes: Sequence[int]) -> Kinds:
    """In 3 x 2, kind = 2 x colour + size."""
    names = {}
    for index, count in enumerate(attributes):
        attribute = _ATTRIBUTE_NAMES[index] if index < 3 else f"attribute{index + 1}"
        known = {0: _COLOURS, 1: _SIZES.get(count, ()), 2: _SHAPES}.get(index, ())
        names[attribute] = [
            known[value] if value < len(known) else f"{attribute}-{value}" for value in range(count)
        ]
    return Kinds(names)
