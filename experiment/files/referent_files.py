"""Read the referents that a user brings. Arrays are read here, and tables and images elsewhere."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from analysis.core.errors import InputError
from analysis.tables.doubts import Columns
from analysis.tables.table import Table
from analysis.tables.table_files import file_format, naming_file
from experiment.files import referent_rows as rows
from experiment.files.image_labels import LABELS
from experiment.files.images import SUFFIXES, read_images
from experiment.files.needs import need_in_file, with_need
from experiment.files.referent_rows import Reading
from experiment.files.referent_tables import ATTRIBUTES, COLUMNS, NUMBERS, attribute_columns, read_table
from scenarios.batched.referents import Referents

_NPY, _PICKLE = b"\x93NUMPY", b"\x80"  # how such files start
_FEATURES_AND_LABELS = (("features", "labels"), ("X", "y"), ("x", "y"), ("arr_0", "arr_1"))
_EGG_PARTS = ("train", "valid", "test")
_SAVE = "Save the vectors with numpy.savez(path, features=vectors, labels=labels); labels are optional."
_UNPICKLING = "needs unpickling, which can run code and is never done."

Maker = Callable[[Reading, list[str]], Referents]


@dataclass(frozen=True)
class Brought:
    referents: Referents
    candidates: int | None = None  # the size of the file's line-ups, if it has any
    notes: tuple[str, ...] = ()  # choices made in reading, one sentence each


def read_referents(path: Path, how: Reading, ours: Maker | None = None) -> Brought:
    """Read a file of referents, whose format is told from its content, or a folder of images.

    `ours` makes referents of our own in place of reading the `path`, which then only names them.
    """
    notes, candidates = list[str](), None
    try:
        with naming_file(path, f"Cannot use {path} as referents."):
            if ours or path.is_dir():
                _check_unused(COLUMNS, how.columns)
                _check_unused(NUMBERS, how.numbers)
                if not ours and not any(file.name.lower() == LABELS for file in path.iterdir()):
                    _check_unused(ATTRIBUTES, how.attributes)
                referents = ours(how, notes) if ours else read_images(path, how, notes)
            else:
                referents, candidates = _read_file(path, how, notes)
        if how.need and referents.need is None:
            referents = with_need(referents, need_in_file(how.need, referents))
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror}. Give a readable file or folder."
        ) from None
    return Brought(referents, candidates, tuple(notes))


def _check_unused(flag: str, given: Sequence[str]) -> None:
    if given:
        need = (
            "a table" if flag != ATTRIBUTES else f"a table, an .npz with labels, or images with an {LABELS}"
        )
        raise InputError(f"{flag} has no effect here, so leave it out. It needs {need}.")


def _read_file(path: Path, how: Reading, notes: list[str]) -> tuple[Referents, int | None]:
    if path.exists() and not path.is_file():
        raise InputError("It is a pipe or a device, which can be read only once. Save it as a file.")
    with path.open("rb") as file:
        start = file.read(len(_NPY))
    if path.suffix.lower() in SUFFIXES:
        raise InputError("It is one image. Give the folder that holds the images.")
    if start.startswith(_PICKLE):
        raise InputError(f"It {_UNPICKLING} {_SAVE}")
    if start != _NPY and file_format(path) in ("text", "workbook"):
        return read_table(path, how, notes)
    _check_unused(COLUMNS, how.columns)
    _check_unused(NUMBERS, how.numbers)
    if start == _NPY:
        _check_unused(ATTRIBUTES, how.attributes)
        rows.check_bytes(path.stat().st_size)
        with _unpacking("The array"):
            array = np.load(path, allow_pickle=False)
        return rows.from_vectors(_vectors(array, "The array"), {}, notes), None
    with path.open("rb") as file:
        with _unpacking("The archive"):
            archive = np.load(file, allow_pickle=False)
        return _read_archive(archive, how.attributes, notes)


def _read_archive(
    archive: NpzFile, attributes: Sequence[str], notes: list[str]
) -> tuple[Referents, int | None]:
    members = archive.zip.infolist() if archive.zip else []
    if not all(member.filename.endswith(".npy") for member in members):
        raise InputError(
            "It is not an archive of NumPy arrays. Save a table as CSV or .xlsx, save tensors with "
            "numpy.save, or unzip images into a folder."
        )
    rows.check_bytes(sum(member.file_size for member in members))
    if "train" in archive and ("n_distractors" in archive or "train_labels" in archive):
        _check_unused(ATTRIBUTES, attributes)
        return _read_line_ups(archive, notes)
    pairs = [pair for pair in _FEATURES_AND_LABELS if pair[0] in archive]
    if not pairs and len(archive) != 1:
        raise InputError(f"None of its arrays ({', '.join(archive)}) is named 'features'. {_SAVE}")
    features, labels = pairs[0] if pairs else (archive.files[0], "")
    vectors = _vectors(_array(archive, features), repr(features))
    used = {features, labels, "attributes"} if labels in archive else {features}
    if unused := sorted(set(archive) - used):
        notes.append(f"These arrays were not used: {', '.join(unused)}.")
    if labels not in archive:
        _check_unused(ATTRIBUTES, attributes)
    columns = _labels(archive, labels, len(vectors), attributes, notes) if labels in archive else {}
    return rows.from_vectors(vectors, columns, notes), None


def _read_line_ups(archive: NpzFile, notes: list[str]) -> tuple[Referents, int]:
    """The parts of EGG's objects game, each [line-ups, candidates, features]."""
    parts = {name: _array(archive, name) for name in _EGG_PARTS if name in archive}
    shape, found = parts["train"].shape[1:], []
    for name, part in parts.items():
        if name != "train" and not part.size:
            continue
        if part.ndim != 3 or part.shape[1:] != shape or shape[0] < 2:
            raise InputError(
                f"{name!r} has shape {part.shape}. Make each part [line-ups, candidates, features], with the "
                "same two or more candidates and the same features, or name plain vectors 'features'."
            )
        found.append(_vectors(part, repr(name)).reshape(-1, shape[1]))
    if "n_distractors" in archive and _array(archive, "n_distractors").ravel().tolist() != [shape[0] - 1]:
        raise InputError(f"'n_distractors' does not fit line-ups of {shape[0]}. Set it to {shape[0] - 1}.")
    objects = np.unique(np.concatenate(found), axis=0)
    notes.append(rows.line_up_note(shape[0]))
    if (objects == objects.round()).all():
        return rows.from_attributes(rows.object_columns(objects), notes), shape[0]
    return rows.from_vectors(objects, {}, notes), shape[0]


def _vectors(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {array.dtype}, not real numbers. {_SAVE}")
    if array.ndim < 2 or not array.size:
        raise InputError(f"{name} has shape {array.shape}. Make it [referents, size], with a row for each.")
    vectors = np.ascontiguousarray(array.reshape(len(array), -1))
    if not (finite := np.isfinite(vectors)).all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        raise InputError(
            f"{name} has {vectors[row, column]} in row {row}, column {column}, counting from 0. "
            "Replace it, or remove the row."
        )
    return vectors


def _labels(archive: NpzFile, name: str, count: int, attributes: Sequence[str], notes: list[str]) -> Columns:
    labels = _array(archive, name)
    if labels.ndim not in (1, 2) or len(labels) != count or labels.dtype.kind not in "biufSU":
        raise InputError(
            f"{name!r} has shape {labels.shape} and holds {labels.dtype}, for {count} vectors. "
            f"Make it [{count}] or [{count}, attributes], of integers or strings."
        )
    labels = labels.reshape(count, -1)
    width = labels.shape[1]
    names = ["label"] if width == 1 else [f"label{place + 1}" for place in range(width)]
    if "attributes" in archive:
        names = _texts(_array(archive, "attributes").ravel())
        if not len(names) == len(set(names) - {""}) == width:
            raise InputError(f"'attributes' is {names[:9]}. Give {width} different names, one a column.")
    places = [f"Row {row} of {name!r}" for row in range(count)]
    table = Table(places, dict(zip(names, map(_texts, labels.T), strict=True)))
    return attribute_columns(table, attributes, notes, are_labels=True)


def _texts(array: np.ndarray) -> list[str]:
    return [
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in array.tolist()
    ]


def _array(archive: NpzFile, name: str) -> np.ndarray:
    with _unpacking(repr(name)):
        return np.asarray(archive[name])


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile, zlib and NumPy's parser each raise their own kinds
        if "allow_pickle" in str(error):
            raise InputError(
                f"{name} holds Python objects, so it {_UNPICKLING} "
                "Convert it with .astype(float) or .astype(str), and save it again."
            ) from None
        raise InputError(f"{name} is damaged or cut short. Save or copy the file again.") from error
