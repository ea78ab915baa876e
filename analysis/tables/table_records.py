"""Split the text of a CSV, TSV, JSON or JSON Lines table into records. Every cell stays text."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise, zip_longest
from statistics import median_high
from typing import Any, NamedTuple

from analysis.core import limits
from analysis.core.errors import InputError

MESSAGE = "message"
NO_MESSAGE = "\0"  # of a JSON row that has none, which --where may yet leave out
_NO_COLUMN = "\0\0"
WHOLE_FLOAT = re.compile(r"^(-?[0-9]+)\.0+$")
DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
CODE_FENCE = re.compile(r"```\w*\s*")
JSON_ARRAY = re.compile(r"\s*(```\w*\s*)?\[\s*[{\[\]]")
REMARK = re.compile(r"\s*(#+|//)(\s|$)")  # but not a colour such as #ff0000


class NoMessageColumn(InputError):
    pass


class Record(NamedTuple):
    """One row. Column names are in lower case; a message given as a JSON list is a tuple of symbols."""

    line: int | str  # or a longer place, which reads well after "Line"
    message: str | tuple[str, ...]
    attributes: dict[str, str]


def read_records(text: str, message: str = MESSAGE) -> list[Record]:
    """The rows of a table, whose format is told from the text because file names are often wrong."""
    records, names, message = [], {MESSAGE}, column_name(message)
    for record in _any_records(text, message):
        records.append(record)
        names.update(record.attributes)
        if len(names) > limits.COLUMNS:
            raise InputError(
                f"Line {record.line} takes the table past the limit of {limits.COLUMNS} columns. "
                "Keep one for each attribute, and one for the message."
            )
    if not records:
        raise InputError("There are no rows under the header. Add a row for each meaning and its message.")
    if all(record.message == _NO_COLUMN for record in records):
        raise _no_message_column(f'No row has "{message}".', sorted(names - {MESSAGE}))
    return [each._replace(message=NO_MESSAGE) if each.message == _NO_COLUMN else each for each in records]


def _any_records(text: str, message: str) -> Iterator[Record]:
    if JSON_ARRAY.match(text):
        return _array_records(text, message)
    lines = _lines(text)
    if not any(map(str.strip, lines)):
        raise InputError("The file is empty. It needs a header such as colour,size,message and some rows.")
    if _is_json(lines):
        return _json_records(lines, message)
    return _delimited_records(lines, *_find_header(lines, message), message)


def plain_lines(text: str) -> list[str]:
    """The lines of a table that needs no message, with its comments blanked."""
    return ["\n" if REMARK.match(line) else line for line in _lines(text)]


def plain_records(lines: list[str]) -> Iterator[Record]:
    """The rows of a table in which every column is an attribute. Their messages are empty."""
    if _is_json(lines):
        return _json_records(lines, None)
    return _delimited_records(lines, *_find_plain_header(lines), None)


def column_name(cell: str) -> str:
    """A header cell in the form in which columns are looked up."""
    return " ".join(cell.split()).casefold()


def _lines(text: str) -> list[str]:
    lines = list(islice(io.StringIO(text, newline=None), limits.TABLE_LINES + 1))
    if len(lines) > limits.TABLE_LINES:
        raise InputError(f"The file has more than {limits.TABLE_LINES:,} lines. Score a sample of its rows.")
    for number, line in enumerate(lines, start=1):
        if len(line.removesuffix("\n")) > limits.TABLE_LINE_CHARACTERS:
            raise InputError(
                f"Line {number} has more than {limits.TABLE_LINE_CHARACTERS:,} characters. "
                "Put each row on a line of its own, and shorten its cells."
            )
    # A pasted code fence is blanked rather than dropped, so that line numbers stay true.
    return ["\n" if CODE_FENCE.fullmatch(line) else _composed(line) for line in lines]


def _composed(text: str) -> str:
    """An accented letter can be saved as one character or two; either way it is one symbol."""
    return unicodedata.normalize("NFC", text)


def _check_names(names: list[str], line: int | str) -> None:
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise InputError(f"Line {line} names the column {repeated!r} twice. Rename or remove one of them.")


def _is_blank_or_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(("#", "//"))


def _is_json(lines: list[str]) -> bool:
    first_line = next((line.strip() for line in lines if not _is_blank_or_comment(line)), "")
    return first_line.startswith(("{", "[{")) or first_line == "["


def _json_records(lines: list[str], message: str | None) -> Iterator[Record]:
    example = '{"colour": "red", "message": "01"}' if message else '{"colour": "red", "shape": "star"}'
    is_alone = bool(message) and sum(not _is_blank_or_comment(text) for text in lines) == 1
    for line, text in enumerate(lines, start=1):
        if not _is_blank_or_comment(text):
            cells = _parse_json(text, line, f"Put one whole object on each line, such as {example}.")
            yield _json_record(cells, line, message, is_alone)


def _array_records(text: str, message: str) -> Iterator[Record]:
    unfenced = re.sub(r"(?m)^\s*?```\w*[ \t\r]*$", lambda fence: "\n" * fence[0].count("\n"), text)
    rows = _parse_json(unfenced, None, "Give one array, with an object for each row.")
    if len(rows) > limits.TABLE_LINES:
        raise InputError(f"The file has more than {limits.TABLE_LINES:,} rows. Score a sample of them.")
    return (_json_record(cells, f"{number} of the array", message) for number, cells in enumerate(rows, 1))


def _parse_json(text: str, line: int | None, fix: str) -> Any:
    """`text` is that `line`, or else a whole file."""
    try:
        # Numbers are kept as they were typed, so that they read exactly as they would in a CSV file.
        return json.loads(
            text,
            parse_int=str,
            parse_float=str,
            parse_constant=lambda _: None,
            object_pairs_hook=partial(_json_cells, line or "1, or a later one,"),
        )
    except json.JSONDecodeError as error:
        place = f"Line {line or error.lineno}"
        raise InputError(f"{place} is not valid JSON ({error.msg}, column {error.colno}). {fix}") from error
    except RecursionError:
        raise InputError(f"Line {line or 1} nests JSON too deeply. Flatten it.") from None


def _json_record(cells: Any, line: int | str, message: str | None, is_alone: bool = False) -> Record:
    if not isinstance(cells, dict):
        raise InputError(f"Line {line} is not a JSON object. Give each row as one, with its columns' names.")
    if message and message not in cells:
        return Record(line, _NO_COLUMN, {name: _json_text(value) for name, value in cells.items()})
    said = cells.pop(message) if message else ""
    lengths = {len(each) if isinstance(each, list) else -1 for each in (said, *cells.values())}
    if isinstance(said, dict) or (is_alone and cells and len(lengths) == 1 and min(lengths) > 3):
        raise InputError(
            f'Line {line} holds whole columns. Save an object for each row, as with orient="records".'
        )
    if isinstance(said, list):
        if None in said:
            raise InputError(
                f"Line {line} has null or NaN among its symbols. Leave it out, or write a symbol."
            )
        said = [WHOLE_FLOAT.sub(r"\1", each) if isinstance(each, str) else each for each in said]
    elif not isinstance(said, str):
        said = NO_MESSAGE
    return Record(
        line,
        tuple(map(_json_text, said)) if isinstance(said, list) else _json_text(said),
        {name: _json_text(value) for name, value in cells.items()},
    )


def _no_message_column(finding: str, names: list[str]) -> NoMessageColumn:
    listed = ", ".join(name[:40] for name in names[:30])
    return NoMessageColumn(
        f"{finding} The columns seem to be: {listed!r}. Name the messages' with --message COLUMN."
    )


def _json_cells(line: int | str, fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left to itself, the json module keeps the last of two fields with one name."""
    names = [column_name(_composed(name)) for name, _ in fields]
    _check_names(names, line)
    return {name: value for name, (_, value) in zip(names, fields, strict=True)}


def _json_text(value: Any) -> str:
    if value is None:
        return ""
    # Escapes such as \u0308 were still ASCII when the line was composed.
    return _composed(value.strip()) if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _delimited_records(lines: list[str], start: int, delimiter: str, message: str | None) -> Iterator[Record]:
    rows = _rows(lines, start, delimiter)
    header_line, header = next(rows)
    names = [column_name(cell) for cell in header]
    _check_names([name for name in names if name], header_line)
    for line, cells in rows:
        as_names = [column_name(cell) for cell in cells]
        # Files joined end to end repeat their header.
        if not any(cells) or as_names == names:
            continue
        reordered = set(as_names) == set(names)
        if (message in as_names and (line == header_line + 1 or reordered)) if message else reordered:
            raise InputError(f"Lines {header_line} and {line} both look like the header. Keep only one.")
        if any(cells[len(names) :]):
            raise InputError(
                f"Line {line} has {len(cells)} cells but the header on line {header_line} has {len(names)}. "
                f"Put quotes round any cell that holds {delimiter!r}."
            )
        if any(names[len(cells) :]):
            raise InputError(
                f"Line {line} ({lines[line - 1].strip()[:60]!r}) has too few cells for the header on line "
                f"{header_line}. Complete it, with {delimiter!r} between cells, or remove it if it is a note."
            )
        attributes = {
            name or f"unnamed {number}": cell
            for number, (name, cell) in enumerate(zip_longest(names, cells, fillvalue=""), start=1)
            if name or cell
        }
        yield Record(line, attributes.pop(message) if message else "", attributes)


def _find_header(lines: list[str], message: str) -> tuple[int, str]:
    """The index of the first line with a message column and another, and the delimiter that shows it."""
    for index, text in enumerate(islice(lines, HEADER_SEARCH_LINES)):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            names = [column_name(cell) for cell in cells if cell.strip()]
            if message in names and len(names) > 1:
                return index, delimiter
    rows = (
        [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter), []) if cell.strip()]
        for text in lines[:HEADER_SEARCH_LINES]
        for delimiter in DELIMITERS
    )
    finding = f"Found no header with a {message!r} column and at least one attribute column."
    raise _no_message_column(finding, max(rows, key=len))


def _find_plain_header(lines: list[str]) -> tuple[int, str]:
    """The index of the first line that is no title, and the delimiter that splits the most lines."""
    top = lines[:HEADER_SEARCH_LINES]

    def widths(delimiter: str) -> list[int]:
        rows = (next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), []) for text in top)
        return [sum(bool(cell.strip()) for cell in cells) for cells in rows]

    delimiter = max(DELIMITERS, key=lambda each: sum(width > 1 for width in widths(each)))
    filled = widths(delimiter)
    usual = median_high([width for width in filled if width] or [1])
    for index, (width, below) in enumerate(pairwise([*filled, 0])):
        # A title fills one cell, or is narrower than the table and set apart from it.
        if width >= usual or (width > 1 and below):
            return index, delimiter
    raise InputError("Found no header. Start the table with a line such as colour,shape.")


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and trimmed cells."""
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            # A quoted cell may span lines, but one that takes in further cells has lost its closing quote.
            if any(delimiter in cell.partition("\n")[2] for cell in cells):
                raise csv.Error("a quoted cell runs on into the next row")
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} cannot be read: {error}. Close its quote, and keep the row on one line."
        ) from error
