"""The labels of a folder's images: from its table, or from its subfolders."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from analysis.core.errors import InputError
from analysis.tables.doubts import Columns
from analysis.tables.table import as_table
from analysis.tables.table_files import read_sheet
from experiment.files.referent_tables import attribute_columns

LABELS = "attributes.csv"


def image_title(path: str) -> str:
    """One spelling of a relative path, whichever system wrote it."""
    text = os.fsencode(path).decode(errors="backslashreplace") if not path.isprintable() else path
    return PurePosixPath(unicodedata.normalize("NFC", text).replace("\\", "/")).as_posix()


def listed_labels(path: Path, titles: list[str], notes: list[str], attributes: Sequence[str]) -> Columns:
    """The attributes that a table gives the images, in the order of their `titles`."""
    table, known = as_table(read_sheet(path)), set(titles)
    if "file" not in table.columns:
        raise InputError(
            "There is no 'file' column. Name one in a header, for each image's path in the folder."
        )
    rows: dict[str, int] = {}
    for row, title in enumerate(map(image_title, table.columns.pop("file"))):
        if title not in known:
            raise InputError(
                f"{table.places[row]} names {title!r}, which is not among the images. "
                f"Remove the row, or give a path within the folder, such as {titles[0]!r}."
            )
        if rows.setdefault(title, row) != row:
            raise InputError(f"{table.places[row]} names {title!r} again. Keep one row for each image.")
    if missing := sorted(known - rows.keys()):
        raise InputError(f"There is no row for {missing[0]!r}. Add one for each image, or remove the image.")
    return attribute_columns(
        table.select([rows[title] for title in titles]), attributes, notes, are_labels=True
    )


def folder_labels(titles: list[str], notes: list[str]) -> Columns:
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
