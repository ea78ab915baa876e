"""A game's meanings, each with its number, its attribute values and its name."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from scenarios.core.value_names import default_names, numbered_names

MAX_KINDS = 4096


class Kinds:
    """Every meaning: a value of each attribute. They are numbered with the last attribute changing fastest.

    `names` has the names of each attribute's values. Only `values`, `features` and `meanings` list the kinds.
    """

    def __init__(self, names: Mapping[str, Sequence[str]]) -> None:
        self.names = {attribute: list(values) for attribute, values in names.items()}
        self.attributes = tuple(map(len, names.values()))

    def __len__(self) -> int:
        return math.prod(self.attributes)

    @cached_property
    def values(self) -> np.ndarray:
        """[kinds, attributes]"""
        return np.stack(np.unravel_index(np.arange(len(self)), self.attributes), -1)

    @cached_property
    def features(self) -> np.ndarray:
        """[kinds, features]"""
        return self.one_hot(self.values)

    @cached_property
    def meanings(self) -> list[tuple[int, ...]]:
        return list(map(tuple, self.values.tolist()))

    @cached_property
    def numbered(self) -> "Kinds | None":
        """The same kinds under names such as "a1-0 a2-3", if these have the default names."""
        return (
            Kinds(numbered_names(self.attributes)) if self.names == default_names(self.attributes) else None
        )

    def values_of(self, kinds: Any) -> np.ndarray:
        """[...] -> [..., attributes]"""
        if len(self) <= MAX_KINDS:  # looking them up is quicker
            return self.values.take(np.asarray(kinds, int), 0)
        return np.stack(np.unravel_index(np.asarray(kinds, int), self.attributes), -1)

    def features_of(self, kinds: Any) -> np.ndarray:
        """[...] -> [..., features]"""
        if len(self) <= MAX_KINDS:
            return self.features.take(np.asarray(kinds, int), 0)
        return self.one_hot(self.values_of(kinds))

    def one_hot(self, values: np.ndarray) -> np.ndarray:
        """[..., attributes] -> [..., features], in which no colour lies between two others."""
        features = np.zeros((*values.shape[:-1], sum(self.attributes)), np.float32)
        np.put_along_axis(features, values + np.cumsum([0, *self.attributes[:-1]]), 1, -1)
        return features

    def meaning(self, kind: int) -> tuple[int, ...]:
        return tuple(self.values_of(kind % len(self)).tolist())

    def number(self, meaning: Any) -> int | None:
        """None if `meaning` is none of these."""
        kind = 0
        try:
            for value, count in zip(np.array(meaning, ndmin=1).tolist(), self.attributes, strict=True):
                kind = kind * count + range(count).index(value)
        except (TypeError, ValueError):
            return None
        return kind

    def find(self, values: Sequence[Any]) -> int | None:
        """The kind that a person means by `values`: each a name or a number, or one name for them all."""
        if (
            all(isinstance(value, str) for value in values)
            and (kind := self.named(" ".join(values))) is not None
        ):
            return kind
        if len(values) != len(self.attributes):
            return None
        return self.number([self._place(attribute, value) for attribute, value in enumerate(values)])

    def as_written(self, kinds: Sequence[int]) -> list[tuple[Any, ...]]:
        """Meanings that `find` reads as these `kinds`."""
        return list(map(tuple, self.values_of(kinds).tolist()))

    def _place(self, attribute: int, value: Any) -> Any:
        names = self.names[self.attribute_name(attribute)]
        if value in names or not isinstance(value, str):
            return names.index(value) if value in names else value
        return self.numbered._place(attribute, value) if self.numbered else None

    def differences(self, kinds: np.ndarray) -> np.ndarray:
        """In how many attributes each of `kinds` [n] differs from every kind: [n, kinds]."""
        return (self.values[kinds, None] != self.values).sum(-1)

    def attribute_name(self, attribute: int) -> str:
        return list(self.names)[attribute]

    def value_name(self, attribute: int, value: int) -> str:
        return self.names[self.attribute_name(attribute)][value]

    @property
    def all_values(self) -> list[str]:
        """The names of the values of all attributes in turn."""
        return [value for values in self.names.values() for value in values]

    def name(self, kind: int) -> str:
        return " ".join(self.value_name(i, value) for i, value in enumerate(self.values_of(kind)))

    def named(self, name: str) -> int | None:
        """The inverse of `name`."""
        # The values read so far, and the rest of the name. A value's own name may hold spaces.
        starts: list[tuple[tuple[int, ...], str]] = [((), f"{name} ")]
        for names in self.names.values():
            starts = [
                ((*values, value), rest.removeprefix(f"{own} "))
                for values, rest in starts
                for value, own in enumerate(names)
                if rest.startswith(f"{own} ")
            ]
        kind = next((self.number(values) for values, rest in starts if not rest), None)
        return self.numbered.named(name) if kind is None and self.numbered else kind
