"""The labels of a folder's images: from its table, or from its subfolders."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from analysis.core.errors import InputError
from analysis.core.text_files import read_text
from analysis.tables.table_records import plain_lines
from experiment.iterated.signalling import referent_rows as rows
from experiment.iterated.signalling import referent_tables as tables

LABELS = "attributes.csv"


def image_title(path: str) -> str:
    """One spelling of a relative path, whichever system wrote it."""
    text = os.fsencode(path).decode(errors="backslashreplace") if not path.isprintable() else path
    return PurePosixPath(unicodedata.normalize("NFC", text).replace("\\", "/")).as_posix()


def listed_labels(path: Path, titles: list[str], notes: list[str], attributes: Sequence[str]) -> rows.Columns:
    records, known = {}, set(titles)
    for record in tables.read_rows(plain_lines(read_text(path))):
        if "file" not in record.attributes:
            raise InputError("There is no 'file' column. Add one, with each image's path in the folder.")
        title = image_title(record.attributes.pop("file"))
        if title not in known:
            raise InputError(
                f"Line {record.line} names {title!r}, which is not among the images. "
                f"Remove the row, or give a path within the folder, such as {titles[0]!r}."
            )
        if title in records:
            raise InputError(f"Line {record.line} names {title!r} again. Keep one row for each image.")
        records[title] = record
    if missing := sorted(known - records.keys()):
        raise InputError(f"There is no row for {missing[0]!r}. Add one for each image, or remove the image.")
    columns = tables.attribute_columns([records[title] for title in titles], notes)
    return tables.without_identifiers(columns, notes, len(titles))


def folder_labels(titles: list[str], notes: list[str]) -> rows.Columns:
    """An attribute for each level of subfolders."""
    folders = [title.split("/")[:-1] for title in titles]
    depth = len(folders[0])
    for title, parts in zip(titles, folders, strict=True):
        if len(parts) != depth:
            raise InputError(
                f"Subfolders are labels, but {titles[0]} and {title} lie at different depths. "
                f"Move one, or label the images in {LABELS}."
            )
    if depth:
        notes.append("The names of the subfolders were taken as labels.")
    names = ["label"] if depth == 1 else [f"label{level + 1}" for level in range(depth)]
    return dict(zip(names, zip(*folders, strict=True), strict=True))
