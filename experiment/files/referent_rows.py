"""Make referents of the rows that were read, whatever their format. Each choice made adds a note."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rich.filesize import decimal

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.ordering import natural_order
from analysis.tables.doubts import Columns
from analysis.tables.values import NUMBER
from experiment.core.machine import memory_limit
from scenarios.batched.referents import Referents

FEWEST = 4
_COARSE = 8, 8  # pixels
_COPIES = 4  # of the images that are in memory while a run stores its own
_ANSWERS = {"yes", "no", "true", "false"}


@dataclass(frozen=True)
class Reading:
    """How a user's referents are to be read."""

    columns: Sequence[str] = ()  # names for those of a table that has no header
    attributes: Sequence[str] = ()  # the columns of a table, or of labels, that are attributes
    numbers: Sequence[str] = ()  # the columns of a table that make a vector
    need: str | None = None  # a column of a table, or a file, with a weight for each row
    namings: Path | None = None  # a table of people's words for the colour chips
    namings_args: Mapping[str, Any] = field(default_factory=dict)  # how to read it
    image_model: str = ""  # the frozen model that encodes images, on the `device`
    image_size: int | None = None  # if agents see the pixels of images, the side of the square that they get
    device: str = "cpu"


def from_attributes(columns: Columns, notes: list[str]) -> Referents:
    """The distinct rows, sorted."""
    rows = len(next(iter(columns.values())))
    names, values = _numbered(columns, rows, notes)
    values, origins = np.unique(values, axis=0, return_inverse=True)
    _check_count(len(values))
    if len(values) < rows:
        notes.append(f"Repeats were merged, which left {len(values):,} referents of {rows:,}.")
    widest = max(names, key=lambda name: len(names[name]))
    if 4 * len(values) * sum(map(len, names.values())) > limits.RUN_FILE_BYTES:  # as one-hot features
        raise InputError(
            f"It has too many values: {widest!r} has {len(names[widest]):,}, in {len(values):,} referents. "
            "Remove that column, or keep a sample of the rows."
        )
    return Referents(names, values, origins=origins)


def object_columns(objects: np.ndarray, names: Sequence[str] = ()) -> dict[str, list[str]]:
    """Whole numbers [objects, attributes] as columns, by default named a1, a2 and so on."""
    names = names or [f"a{place + 1}" for place in range(objects.shape[1])]
    return {name: [str(int(n)) for n in own] for name, own in zip(names, objects.T.tolist(), strict=True)}


def from_vectors(
    vectors: np.ndarray,
    labels: Columns,
    notes: list[str],
    titles: Sequence[str] | None = None,
    pictures: np.ndarray | None = None,
    has_pixels: bool = False,
) -> Referents:
    """The first of each set of equal vectors, in order. A copy could be both trained on and held out."""
    check_bytes(vectors.nbytes + (0 if pictures is None else pictures.nbytes))
    firsts: dict[bytes, int] = {}
    # Adding 0 turns -0.0 into 0.0.
    seen = pictures if has_pixels and pictures is not None else vectors
    originals = [firsts.setdefault(sha256(row + 0).digest(), place) for place, row in enumerate(seen)]
    kept = list(firsts.values())
    if len(kept) == 1 < len(vectors):
        noun = "images" if has_pixels else "vectors"
        raise InputError(f"All {len(vectors):,} {noun} are equal. Check how they were made.")
    _check_count(len(kept))
    if copies := [place for place, original in enumerate(originals) if place != original]:
        titles = titles or [f"row {place}" for place in range(len(vectors))]
        notes.append(
            f"Exact duplicates ({len(copies):,}) were merged with their originals, "
            f"such as {titles[copies[0]]} with {titles[originals[copies[0]]]}."
        )
        if clashes := sum(any(each[i] != each[originals[i]] for each in labels.values()) for i in copies):
            notes.append(f"Duplicates with other labels than their originals ({clashes:,}) lost their own.")
        vectors, titles = vectors[kept], [titles[place] for place in kept]
        pictures = None if pictures is None else pictures[kept]
        labels = {name: [column[place] for place in kept] for name, column in labels.items()}
    names, values = _numbered(labels, len(kept), notes)
    origins = np.searchsorted(kept, originals)
    return Referents(names, values, vectors, titles, pictures, has_pixels, origins=origins)


def from_pixels(pixels: np.ndarray, labels: Columns, notes: list[str], titles: Sequence[str]) -> Referents:
    """From images [referents, side, side, 3]. Coarse copies of them tell which are alike."""
    coarse = np.array([Image.fromarray(each).resize(_COARSE, Image.Resampling.BOX) for each in pixels])
    return from_vectors(coarse.reshape(len(pixels), -1), labels, notes, titles, pixels, has_pixels=True)


def blank_images(count: int, side: int) -> np.ndarray:
    """Room for so many square images, unless they could not be held or stored."""
    if (size := count * side**2 * 3) > (limit := min(limits.RUN_FILE_BYTES, memory_limit() // _COPIES)):
        raise InputError(
            f"{count:,} images of {side} x {side} pixels take {decimal(size)}, and there is room for "
            f"{decimal(limit)}. Lower --image-size, or keep a sample of the images."
        )
    return np.empty((count, side, side, 3), np.uint8)


def check_bytes(size: int) -> None:
    if size > limits.RUN_FILE_BYTES:
        raise InputError(
            f"Its data take {decimal(size)}, and the limit is {decimal(limits.RUN_FILE_BYTES)}. "
            "Keep a sample of the referents."
        )


def line_up_note(candidates: int) -> str:
    return f"Only the objects of the file's line-ups of {candidates} are used: the game draws its own."


def _check_count(count: int) -> None:
    if count < FEWEST:
        raise InputError(f"A game needs at least {FEWEST} distinct referents, and it has {count}. Add more.")


def _numbered(columns: Columns, rows: int, notes: list[str]) -> tuple[dict[str, list[str]], np.ndarray]:
    """The names of each attribute's values, and every row's values as numbers."""
    found = {name: sorted(set(column), key=natural_order) for name, column in columns.items()}
    for name in [name for name, values in found.items() if len(values) == 1]:
        notes.append(f"{name!r} is the same for every referent, and was left out.")
        del found[name]
    uses = Counter(value for values in found.values() for value in values)
    names, numbered = {}, np.zeros((rows, len(found)), int)
    for place, (name, values) in enumerate(found.items()):
        numbers = {value: number for number, value in enumerate(values)}
        numbered[:, place] = [numbers[value] for value in columns[name]]
        # A value is shown without its column, so "4" or "yes" would say nothing.
        vague = any(NUMBER.fullmatch(value) or value in _ANSWERS or uses[value] > 1 for value in values)
        names[name] = [f"{name}-{value}" for value in values] if vague else values
    return names, numbered
