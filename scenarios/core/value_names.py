"""Readable names for the attributes and values of a game that gives only their counts."""

from collections.abc import Sequence
from string import ascii_uppercase

# In the order in which games of more attributes gain them.
_VALUES = {
    "colour": "red green blue yellow pink orange teal purple brown grey black white",
    "shape": "circle square triangle star heart ring cross moon arrow diamond spiral hexagon",
    "pattern": "plain striped dotted checked wavy spotted marbled speckled zigzag swirled banded netted",
    "material": "wooden glass paper stone metal clay woollen rubber wax leather silk cork",
    "place": "north south east west left right top bottom front back inner outer",
    "motion": "still rising falling spinning rolling sliding bouncing swaying flying hopping drifting diving",
}
_SPOKEN_ORDER = ("place", "motion", "colour", "pattern", "material", "shape")


def default_names(counts: Sequence[int]) -> dict[str, list[str]]:
    """Such as "red circle" and "blue striped star". The names mean nothing to the game or its agents.

    An attribute with too many values has colour-0 and so on. Too many attributes are letters, with A0 and B3.
    """
    if len(counts) > len(_VALUES):
        letters = [ascii_uppercase[place % 26] * (1 + place // 26) for place in range(len(counts))]
        return {
            name: [f"{name}{n}" for n in range(count)] for name, count in zip(letters, counts, strict=True)
        }
    names = {}
    for attribute, count in zip(
        sorted(list(_VALUES)[: len(counts)], key=_SPOKEN_ORDER.index), counts, strict=True
    ):
        known = _VALUES[attribute].split()
        names[attribute] = (
            known[:count] if count <= len(known) else [f"{attribute}-{n}" for n in range(count)]
        )
    return names


def numbered_names(counts: Sequence[int]) -> dict[str, list[str]]:
    """Such as "a1-0 a2-3", which older runs stored, and which still name the same meanings."""
    return {f"a{place}": [f"a{place}-{n}" for n in range(count)] for place, count in enumerate(counts, 1)}
