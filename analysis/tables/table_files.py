"""The one reader of tables: delimited text, JSON and workbooks all become a sheet of rows."""

import csv
import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.text_files import read_text
from analysis.tables.json_rows import is_json, read_json
from analysis.tables.sheets import TOP_ROWS, Row, Sheet, check_length, find_header
from analysis.tables.workbooks import read_workbook

COMMENT = re.compile(r"\s*(#+|//)(\s|$)")  # but not a colour such as #ff0000
_CODE_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)
_DELIMITERS = "\t;,|"  # A tie goes to the first, so that a decimal comma does not split 1,5;red.
_ZIP, _GZIP, _OLD_TORCH_FILE = b"PK\x03\x04", b"\x1f\x8b", b"\x80\x02\x8a\n"  # how such files start


def read_sheet(path: Path, key: str | None = None, sheet: str | None = None) -> Sheet:
    """Read the rows of a file.

    Args:
        key: The column of messages, if there is one. It marks the header, and JSON may give it as a list.
        sheet: Which sheet of a workbook to read. By default, the only one that holds a table.
    """
    kind = file_format(path)
    if kind == "workbook":
        return Sheet(read_workbook(path, key, sheet))
    if kind not in ("text", "gzip"):
        raise InputError("It is an archive that is no .xlsx workbook, or was cut short. Save it as CSV.")
    # An accented letter can be saved as one character or two; either way it is one symbol.
    text = unicodedata.normalize(
        "NFC", io.StringIO(_unpacked(path) if kind == "gzip" else read_text(path), newline=None).read()
    )
    text = _CODE_FENCE.sub("", text)  # blanked rather than dropped, so that line numbers stay true
    return read_json(text, key) if is_json(text, key) else Sheet(_delimited_rows(text, key))


def file_format(path: Path) -> Literal["text", "gzip", "workbook", "dump", "archive"]:
    """Told from the content, since names are often wrong and EGG's dumps have no ending."""
    if not path.is_file():
        return "text"
    with path.open("rb") as file:
        start = file.read(len(_ZIP))
    if start.startswith(_GZIP):
        return "gzip"
    if start != _ZIP:
        return "dump" if start == _OLD_TORCH_FILE else "text"
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return "archive"
    if any(name.endswith("/data.pkl") for name in names):
        return "dump"
    return "workbook" if "xl/workbook.xml" in names else "archive"


@contextmanager
def naming_file(path: Path, opening: str) -> Iterator[None]:
    """Put the `opening` sentence before any refusal that does not already start with the file's name."""
    try:
        yield
    except InputError as error:
        if str(error).startswith((f"{path} ", f"Cannot read {path}")):
            raise
        raise InputError(f"{opening} {error}") from None


def _unpacked(path: Path) -> str:
    """The text of a gzip file."""
    try:
        with gzip.open(path) as file:
            content = file.read(limits.TABLE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("It is a gzip file that is damaged or was cut short. Copy it again.") from None
    with TemporaryDirectory() as folder:
        (plain := Path(folder, "unpacked")).write_bytes(content)
        try:
            return read_text(plain)
        except InputError as error:
            raise InputError(str(error).replace(str(plain), str(path))) from None


def _delimited_rows(text: str, key: str | None) -> list[Row]:
    lines = list(islice(io.StringIO(text), limits.TABLE_LINES + 1))
    check_length(len(lines), "lines")
    for number, line in enumerate(lines, start=1):
        if len(line.removesuffix("\n")) > limits.TABLE_LINE_CHARACTERS:
            raise InputError(
                f"Line {number} has more than {limits.TABLE_LINE_CHARACTERS:,} characters. "
                "Put each row on a line of its own, and shorten its cells."
            )
    if not key:  # A message may start with #, so a language's comments are told apart later, by their width.
        lines = ["\n" if COMMENT.match(line) else line for line in lines]
    # The top lines are split one by one, so that a stray quote in a title cannot swallow the header.
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    top = range(first, min(first + TOP_ROWS, len(lines)))
    tops = {each: [next(_split(lines, range(at, at + 1), each)) for at in top] for each in _DELIMITERS}

    def fit(delimiter: str) -> tuple[bool, int, bool]:
        has_key = bool(key) and find_header(tops[delimiter], key) is not None
        heads_a_lone_column = any(key in row.names for row in tops[delimiter])
        return has_key, sum(len(row.filled) > 1 for row in tops[delimiter]), heads_a_lone_column

    delimiter = max(_DELIMITERS, key=fit)
    titles = tops[delimiter][: find_header(tops[delimiter], key) or 0]
    return [*titles, *_split(lines, range(first + len(titles), len(lines)), delimiter)]


def _split(lines: list[str], span: range, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines[span.start : span.stop], delimiter=delimiter, skipinitialspace=True)
    at = span.start
    try:
        for cells in reader:
            # A quoted cell may span lines, but one that takes in further cells has lost its closing quote.
            if any(delimiter in cell.partition("\n")[2] for cell in cells):
                raise csv.Error("a quoted cell runs on into the next row")
            end = span.start + reader.line_num
            yield Row(f"Line {at + 1}", [cell.strip() for cell in cells], "".join(lines[at:end]).strip())
            at = end
    except csv.Error as error:
        raise InputError(
            f"Line {at + 1} cannot be read: {error}. Close its quote, and keep the row on one line."
        ) from error
