"""How far apart two messages are, and two meanings."""

import reprlib
from collections.abc import Callable, Hashable, Iterable, Sequence, Sized
from itertools import permutations
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
from rapidfuzz.distance import Hamming, Levenshtein
from rapidfuzz.process import cdist

from analysis.core.errors import InputError, check_choice
from analysis.metrics.corpus import is_whole
from analysis.metrics.shapes import ShapeDistance, shape_distances

MessageDistance = Literal["edit", "edit-longer", "edit-raw", "hamming"]
VectorDistance = Literal["euclidean", "cosine"]
# A name; a function of two meanings; or for each attribute "category", "quantity" or an angle's period.
MeaningDistance = str | Callable[[Any, Any], float] | Sequence[str | float]
MEANING_DISTANCES = ("hamming", *get_args(VectorDistance), *get_args(ShapeDistance))
Correlation = Literal["spearman", "pearson"]
_ROUNDING = 1e-5  # of the largest distance: how far single precision may part a pair's two distances


def check_message_distance(kind: MessageDistance) -> None:
    """Only the named distances are taken, and each of them is symmetric."""
    check_choice("message distance", kind, get_args(MessageDistance))


def check_lengths(kind: MessageDistance, messages: Iterable[Sized]) -> None:
    if kind == "hamming" and len(set(map(len, messages))) > 1:
        raise InputError("Hamming distance needs messages of one length. Pad them, or use edit distance.")


def message_distances(
    messages: Sequence[Sequence[Hashable]], others: Sequence[Sequence[Hashable]], kind: MessageDistance
) -> np.ndarray:
    """[messages, others]."""
    check_message_distance(kind)
    check_lengths(kind, [*messages, *others])
    lengths = [np.array([len(each) for each in side], np.int32) for side in (messages, others)]
    scorer = Hamming.distance if kind == "hamming" else Levenshtein.distance
    edits = cdist(messages, others, scorer=scorer, dtype=np.int32)
    if kind == "edit":
        return 2 * edits / np.add.outer(*lengths).clip(1)
    return edits / np.maximum.outer(*lengths).clip(1) if kind == "edit-longer" else edits


def meaning_distances(meanings: Sequence[tuple[Any, ...]], kind: MeaningDistance) -> np.ndarray:
    """[meanings, meanings], rounded so that equal distances tie."""
    if callable(kind):
        found = _of_function([each[0].content if is_whole(each) else each for each in meanings], kind)
    elif isinstance(kind, str) and kind in get_args(ShapeDistance):
        found = shape_distances([whole for (whole,) in meanings], kind)
    elif isinstance(kind, str) and kind != "hamming":
        check_choice("meaning distance", kind, MEANING_DISTANCES)
        found = _of_vectors(_numbers(meanings), kind)
    else:
        columns = list(zip(*meanings, strict=True))
        kinds = ["category"] * len(columns) if isinstance(kind, str) else list(kind)
        if len(kinds) != len(columns):
            raise InputError(f"Got {len(kinds)} distances for {len(columns)} attributes. Give one for each.")
        found = sum(map(_of_attribute, columns, kinds), np.zeros((len(meanings), len(meanings))))
    if not np.isfinite(found).all():
        raise InputError(
            "A distance between meanings is not finite. With cosine, leave out vectors of zeros."
        )
    largest = np.abs(found).max(initial=0) or 1
    return (found / largest).round(12) * largest


def _of_function(meanings: Sequence[tuple[Any, ...]], distance: Callable[[Any, Any], float]) -> np.ndarray:
    """A pair has no order, so a function that depends on the order would give an arbitrary score."""
    found = np.zeros((len(meanings), len(meanings)))
    for one, other in permutations(range(len(meanings)), 2):
        found[one, other] = distance(meanings[one], meanings[other])
    if not np.isfinite(found).all():
        raise InputError("The meaning distance gives NaN or infinity. Return a finite number for every pair.")
    gaps = np.abs(found - found.T)
    if gaps.max(initial=0) > _ROUNDING * np.abs(found).max(initial=0):
        one, other = divmod(int(gaps.argmax()), len(meanings))
        raise InputError(
            f"The meaning distance is not symmetric: it is {found[one, other]:g} from "
            f"{reprlib.repr(meanings[one])} to {reprlib.repr(meanings[other])}, and {found[other, one]:g} "
            "back. Return the same for both orders, such as their mean."
        )
    return (found + found.T) / 2


def _of_vectors(vectors: np.ndarray, kind: Any) -> np.ndarray:
    from scipy.spatial.distance import pdist, squareform  # slow to import, and seldom needed

    return squareform(pdist(vectors, kind))


def _of_attribute(values: tuple[Any, ...], kind: str | float) -> np.ndarray:
    """From 0 to 1, so that attributes weigh alike."""
    if kind == "category":
        numbers = {value: number for number, value in enumerate(values)}
        codes = [numbers[value] for value in values]
        return np.not_equal.outer(codes, codes)
    if kind != "quantity" and not (isinstance(kind, Real) and 0 < kind < np.inf):
        raise InputError(
            f'{kind!r} is no kind of attribute. Use "category", "quantity", or a period above 0.'
        )
    gaps = np.abs(np.subtract.outer(_numbers(values), _numbers(values)))
    if isinstance(kind, str):
        return gaps / (gaps.max() or 1)
    return np.minimum(gaps % kind, -gaps % kind) / (kind / 2)


def _numbers(values: Sequence[Any]) -> np.ndarray:
    try:
        return np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Quantities, angles and vectors must be numbers ({error}).") from None
