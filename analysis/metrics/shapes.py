"""Meanings that are no row of attributes: sets, sequences and trees, and a distance for each."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from typing import Any, Literal

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from analysis.core.errors import InputError
from analysis.metrics.tree_edits import tree_edit_distances

ShapeDistance = Literal["jaccard", "edit", "tree-edit"]  # for sets, sequences and trees
_NEEDS_NO_QUOTES = re.compile(r"[\w.+-]+( [\w.+-]+)*")


class Whole(str):
    """A set, sequence or tree as one value, so that it can stand where an attribute's value does.

    Its text is the same for equal meanings, and `content` is a frozenset or a tuple, perhaps nested.
    """

    content: Any

    @classmethod
    def of(cls, items: Any, distance: object = None) -> "Whole":
        """Under the `distance` "jaccard", a list of `items` is a set too."""
        content = items.content if isinstance(items, Whole) else _frozen(items)
        if distance == "jaccard" and isinstance(content, tuple):
            for item, count in Counter(content).items():
                if count > 1:
                    raise InputError(
                        f"The meaning {_text(content)[:60]} has {item!r} {count} times, so it is no set. "
                        "List each member once. In place of a row of 0s and 1s, list the places of its 1s."
                    )
            content = frozenset(content)
        if distance in ("edit", "tree-edit") and isinstance(content, frozenset):
            raise InputError(f"A set has no order for the distance {distance} to compare. Use jaccard.")
        whole = cls(_text(content))
        whole.content = content
        return whole

    def leaves(self) -> list[Hashable]:
        """The distinct plain values in it, at any depth."""
        return sorted(set(_leaves(self.content)), key=repr)


def shape_distances(meanings: Sequence[Whole], kind: str) -> np.ndarray:
    """[meanings, meanings], by a `ShapeDistance`."""
    if kind == "tree-edit":
        return tree_edit_distances([each.content for each in meanings])
    numbers: dict[Hashable, int] = {}
    rows = [[numbers.setdefault(item, len(numbers)) for item in each.content] for each in meanings]
    sizes = np.add.outer(*[list(map(len, rows))] * 2)
    if kind == "edit":
        return 2 * cdist(rows, rows, scorer=Levenshtein.distance, dtype=np.int32) / sizes.clip(1)
    members = np.zeros((len(rows), len(numbers)), np.float32)
    for at, row in enumerate(rows):
        members[at, row] = 1
    shared = (members @ members.T).astype(int)
    return (sizes - 2 * shared) / (sizes - shared).clip(1)


def is_missing(value: Hashable) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value  # pandas's NA, and NaN


def _frozen(item: Any) -> Any:
    item = item.tolist() if hasattr(item, "tolist") else item
    if isinstance(item, Set | list | tuple):
        return (frozenset if isinstance(item, Set) else tuple)(map(_frozen, item))
    if isinstance(item, Mapping):
        return tuple(map(_frozen, sorted(item.items(), key=repr)))
    if is_missing(item):
        raise InputError(f"A meaning holds {item}. Fill in the gap, or leave it out.")
    return int(item) if isinstance(item, float) and item.is_integer() else item


def _text(item: Any) -> str:
    if isinstance(item, frozenset):
        return f"{{{', '.join(sorted(map(_text, item)))}}}"
    if isinstance(item, tuple):
        return f"({', '.join(map(_text, item))})"
    return item if isinstance(item, str) and _NEEDS_NO_QUOTES.fullmatch(item) else repr(item)


def _leaves(item: Any) -> Iterator[Hashable]:
    if isinstance(item, frozenset | tuple):
        for part in item:
            yield from _leaves(part)
    else:
        yield item
