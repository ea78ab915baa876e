"""Things to talk about that a user brings: rows of attributes, or feature vectors with or without labels."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from scenarios.kinds import Kinds

_WHOLE = re.compile(r"-?\d+")
_DISTANCES_AT_ONCE = 10**7
_OUTLIER = 6.0  # deviations, at which a feature is cut
_SQUARED_LENGTH = 4.0  # of a standardised vector: that of a few one-hot attributes


class Referents(Kinds):
    """Each referent is a kind, numbered by its row.

    Args:
        names: The names of each attribute's values. Empty for vectors without labels.
        values: [referents, attributes], counting from 0. Without `vectors`, no two rows are equal.
        vectors: [referents, size]: what the agents see, in place of the attributes. Finite, at any scale.
        titles: A name for each vector, such as its image's file. By default its row's number.
        pictures: [referents, height, width, 3], uint8: thumbnails for people to see.
        has_pixels: Whether agents see the `pictures` too. The `vectors` are then coarse copies of those.
        need: [referents]: how often each is the target, as shares of 1. None for equally often.
        axes: The name of each column of the `vectors`, if they are a table's numbers.
        origins: [rows]: the referent that each row of its file became, once repeats were merged.
    """

    def __init__(
        self,
        names: Mapping[str, Sequence[str]],
        values: np.ndarray,
        vectors: np.ndarray | None = None,
        titles: Sequence[str] | None = None,
        pictures: np.ndarray | None = None,
        has_pixels: bool = False,
        need: np.ndarray | None = None,
        axes: Sequence[str] = (),
        origins: np.ndarray | None = None,
    ) -> None:
        super().__init__(names)
        self.has_pixels, self.need, self.axes = has_pixels, need, list(axes)
        self.namings: list[np.ndarray] = []  # people's languages to compare with, each [referents, words]
        self.origins = np.arange(len(values)) if origins is None else origins
        self.values, self.vectors, self.titles, self.pictures = values, vectors, titles, pictures
        self._neighbourhoods: dict[tuple[bytes, int], np.ndarray] = {}
        if vectors is None:
            self.features = self.one_hot(values)
        else:
            self.standardise()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The `values`, and the `vectors`, `pictures` and `need` where there are any."""
        arrays = {name: getattr(self, name) for name in ("values", "vectors", "pictures", "need")}
        return {name: array for name, array in arrays.items() if array is not None}

    def standardise(self, without: Sequence[int] = ()) -> None:
        """Give the features one scale and no offset, as measured `without` some referents."""
        if self.vectors is None:
            return
        self._scale = _Scale(self.vectors, without)
        scores = self._scale(self.vectors)
        # With the squared length as one more feature, a product with a query can measure a distance.
        # Without it, a vector that lies between others could never be picked.
        lengths = np.square(scores).sum(1, keepdims=True)
        self._length_scale = _Scale(lengths, without)
        varying = np.delete(np.c_[scores, self._length_scale(lengths)], list(without), axis=0).any(0).sum()
        self._gain = np.sqrt(_SQUARED_LENGTH / max(1, varying))
        self.features = self.features_of_vectors(self.vectors)
        self._neighbourhoods.clear()

    def features_of_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """[any, size] -> [any, features]: what agents see of `vectors`, which need not be referents."""
        scores = self._scale(vectors)
        lengths = self._length_scale(np.square(scores).sum(1, keepdims=True))
        return (np.c_[scores, lengths] * self._gain).astype(np.float32)

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The Euclidean distances between the vectors of two arrays of referents, in their own units."""
        assert self.vectors is not None
        return np.linalg.norm(self.vectors[first].astype(float) - self.vectors[second], axis=-1)

    @property
    def are_points(self) -> bool:
        """Whether a referent's meaning is its vector: one from a table of numbers, or one without labels."""
        return self.vectors is not None and self.pictures is None and bool(self.axes or not self.attributes)

    @property
    def mean_square_distance(self) -> float:
        """The mean squared distance between the vectors of two random referents."""
        assert self.vectors is not None
        return float(2 * self.vectors.var(0, dtype=float).sum())

    def neighbourhoods(self, kinds: np.ndarray, size: int) -> np.ndarray:
        """[kinds, size]: each of the vectors `kinds`, with its nearest neighbours among them."""
        if (key := (kinds.tobytes(), size)) not in self._neighbourhoods:
            features, rows = self.features[kinds, :-1], []  # without the added squared length
            lengths = np.square(features).sum(1)
            for centres in np.array_split(np.arange(len(kinds)), 1 + len(kinds) ** 2 // _DISTANCES_AT_ONCE):
                distances = lengths - 2 * features[centres] @ features.T
                distances[np.arange(len(centres)), centres] = -np.inf
                rows.append(np.sort(distances.argpartition(size - 1, axis=1)[:, :size], axis=1))
            recent = list(self._neighbourhoods.items())[-2:]  # each generation has new kinds
            self._neighbourhoods = dict(recent) | {key: kinds[np.concatenate(rows)]}
        return self._neighbourhoods[key]

    @cached_property
    def labels(self) -> np.ndarray:
        """[referents]: for each, the first referent with the same attribute values."""
        if not self.attributes:
            return np.arange(len(self))
        _, firsts, places = np.unique(self.values, axis=0, return_index=True, return_inverse=True)
        return firsts[places]

    def values_of(self, kinds: Any) -> np.ndarray:
        return self.values[kinds]

    def features_of(self, kinds: Any) -> np.ndarray:
        return self.features[kinds]

    @cached_property
    def meanings(self) -> list[tuple[int, ...]]:
        return list(map(self.meaning, range(len(self))))

    def meaning(self, kind: int) -> tuple[int, ...]:
        """Labels do not tell vectors apart, so a vector goes by its row's number."""
        return super().meaning(kind) if self.vectors is None else (kind % len(self),)

    def number(self, meaning: Any) -> int | None:
        try:
            return self._numbers.get(tuple(np.atleast_1d(meaning).tolist()))
        except (TypeError, ValueError):
            return None

    def name(self, kind: int) -> str:
        if self.vectors is None:
            return super().name(kind)
        return f"row {kind}" if self.titles is None else self.titles[kind]

    def named(self, name: str) -> int | None:
        return self._by_name.get(name)

    def find(self, values: Sequence[Any]) -> int | None:
        if self.vectors is None:
            return super().find(values)
        if all(isinstance(value, str) for value in values):
            return self.named(" ".join(values))
        # Once duplicates are merged, a vector's place is no longer its row in the file.
        return self.named(f"row {values[0]}") if self._rows and len(values) == 1 else self.number(values)

    def as_written(self, kinds: Sequence[int]) -> list[tuple[Any, ...]]:
        if self.vectors is not None:
            return [(self._rows[kind] if self._rows else kind,) for kind in kinds]
        spellings = [
            own or range(count) for own, count in zip(self._own_numbers, self.attributes, strict=True)
        ]
        rows = self.values[list(kinds)].tolist()
        return [tuple(own[place] for own, place in zip(spellings, row, strict=True)) for row in rows]

    def _place(self, attribute: int, value: Any) -> Any:
        name, numbers = self.attribute_name(attribute), self._own_numbers[attribute]
        if numbers and value in numbers:
            return numbers.index(value)
        if isinstance(value, str | bool):  # as the table has it, or as a dictionary shows it
            written = str(value).strip().lower()
            spellings = (each for each in (value, written, f"{name}-{written}") if each in self.names[name])
            return next(map(self.names[name].index, spellings), None)
        return None if numbers else value

    @cached_property
    def _own_numbers(self) -> list[list[int | str] | None]:
        """For each attribute that has numbers among its values, those values as the table gave them."""
        columns = [[each.removeprefix(f"{name}-") for each in values] for name, values in self.names.items()]
        parsed = [[int(each) if _WHOLE.fullmatch(each) else each for each in column] for column in columns]
        # Where 1 and 01 are two values, only their names tell them apart.
        return [
            None if own == column else own if len(set(own)) == len(own) else list(column)
            for own, column in zip(parsed, columns, strict=True)
        ]

    @cached_property
    def _rows(self) -> list[int]:
        """Each vector's row in its file. Empty for images."""
        names = [] if self.pictures is not None else map(self.name, range(len(self)))
        return [int(row) for name in names if (row := name.removeprefix("row ")).isdecimal()]

    @cached_property
    def _numbers(self) -> dict[tuple[int, ...], int]:
        return {meaning: kind for kind, meaning in enumerate(self.meanings)}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {self.name(kind): kind for kind in range(len(self))}


class _Scale:
    """Gives standard scores, by the means and deviations of some `columns` `without` some of their rows.

    It works in double precision, since a large offset can leave single precision no digits for differences.
    """

    def __init__(self, columns: np.ndarray, without: Sequence[int]) -> None:
        # Dividing by the largest first keeps any square from overflowing.
        self._largest = np.abs(columns.astype(float)).max(0).clip(np.finfo(float).tiny)
        known = np.delete(columns, list(without), axis=0) / self._largest
        self._mean, self._deviation = known.mean(0), np.where(np.ptp(known, axis=0) > 0, known.std(0), np.inf)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        return ((columns / self._largest - self._mean) / self._deviation).clip(-_OUTLIER, _OUTLIER)
