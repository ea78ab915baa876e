"""Referents from text: a table of attributes, or lines of numbers as EGG's basic games read them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.tables.columns import plain_value
from analysis.tables.language_table import (
    MISSING_MARKS,
    check_for_spreadsheet_leftovers,
    possible_slips,
)
from analysis.tables.table_records import Record, plain_lines, plain_records
from experiment.iterated.signalling.referent_rows import (
    NUMBER,
    Columns,
    from_attributes,
    from_objects,
    line_up_note,
)
from scenarios.signalling.referents import Referents

_MISSING = {*MISSING_MARKS, "", "na", "<na>", "-inf", "?"}
_FULL_STOP = re.compile(r"\.(?!\d)")
_OTHER_SEPARATOR = re.compile(r"\d[\s;|]+-?\d")  # beside which a comma is a decimal mark
_AS_VECTORS = "If the rows are feature vectors, save them with numpy.save and give the .npy file."


def read_table(text: str, notes: list[str]) -> tuple[Referents, int | None]:
    """The referents, and the size of the file's line-ups if it has any."""
    lines = plain_lines(text)
    filled = {number: line for number, line in enumerate(lines, start=1) if line.strip(",;| \t\n")}
    if not filled:
        raise InputError("It is empty. Give it a header such as colour,shape and a row for each referent.")
    first = next(iter(filled.values()))
    # pandas heads an array with ",0,1,2".
    if first[0] not in ",;" and all(NUMBER.fullmatch(cell) for part in _parts(first) for cell in part):
        return _read_numbers(filled, notes)
    records = read_rows(lines)
    columns = attribute_columns(records, notes)
    _check_header(records, columns)
    return from_attributes(without_identifiers(columns, notes), notes), None


def read_rows(lines: list[str]) -> list[Record]:
    records = []
    names: set[str] = set()
    for record in plain_records(lines):
        records.append(record)
        names.update(record.attributes)
        _check_width(len(names), int(record.line))
    if not names:
        raise InputError("There are no rows under the header. Add a row for each referent.")
    check_for_spreadsheet_leftovers(records)
    return records


def attribute_columns(records: list[Record], notes: list[str]) -> Columns:
    """In the file's order, without a column of row numbers."""
    places, columns = [f"Line {record.line}" for record in records], {}
    for name in dict.fromkeys(name for record in records for name in record.attributes):
        cells = [record.attributes.get(name, "") for record in records]
        if not (unnamed := re.fullmatch(r"unnamed(:?) (\d+)", name)):
            columns[name] = attribute_values(name, cells, places, notes)
        elif (unnamed[1] or unnamed[2] == "1") and all(map(str.isdigit, cells)):
            notes.append("An unnamed column holds row numbers, and was left out.")
        else:
            column = int(unnamed[2]) + bool(unnamed[1])  # pandas writes "Unnamed: 0" for the first
            raise InputError(f"Column {column} has values but no name. Name it in the header, or remove it.")
    return columns


def attribute_values(name: str, cells: Sequence[str], places: Sequence[str], notes: list[str]) -> list[str]:
    """One spelling for each value. `places` says where each cell is."""
    values = {cell: plain_value(cell) for cell in dict.fromkeys(cells)}
    spellings: dict[str, str] = {}
    merged = ""
    for cell, value in values.items():
        if value in _MISSING:
            raise InputError(
                f"{places[cells.index(cell)]} has {repr(cell) if value else 'no value'} for {name!r}. "
                "Fill in the missing value, or remove the row."
            )
        if NUMBER.fullmatch(value) and not _number(value).is_integer():
            raise InputError(
                f"{places[cells.index(cell)]} has the fraction {cell} for {name!r}, but an attribute's "
                f"values are categories. Use words or whole numbers. {_AS_VECTORS}"
            )
        if NUMBER.fullmatch(value) and "e+" in value:  # as numpy.savetxt writes whole numbers
            value = values[cell] = str(int(_number(value)))
        if spellings.setdefault(value, cell) != cell:
            merged = f"{spellings[value]!r} and {cell!r}"
    if merged:
        notes.append(f"In {name!r}, spellings such as {merged} were taken as one value.")
    column = [values[cell] for cell in cells]
    notes.extend(possible_slips(name, Counter(column)))
    return column


def without_identifiers(columns: Columns, notes: list[str], rows: int | None = None) -> Columns:
    """Leave out what differs in all `rows`, by default the distinct ones, if two attributes remain."""
    rows = rows or len(set(zip(*columns.values(), strict=True)))
    counts = {name: len(set(column)) for name, column in columns.items()}
    if sum(1 < count < rows for count in counts.values()) < 2:
        return columns
    identifiers = [name for name, count in counts.items() if count == rows]
    notes.extend(f"{name!r} differs in every row, like an id, and was left out." for name in identifiers)
    return {name: column for name, column in columns.items() if name not in identifiers}


def _check_header(records: list[Record], columns: Columns) -> None:
    """With no column to look for, any line can pass for a header."""
    names, line = list(records[0].attributes), records[0].line
    if not columns:
        raise InputError("It has no attribute. Add a named column for each.")
    if len(names) == 1 and 2 * sum(" " in value for value in columns[names[0]]) > len(records):
        raise InputError(
            f"Line {line} ({records[0].attributes[names[0]][:60]!r}) reads as one cell under the header "
            f"{names[0][:60]!r}. Put commas between columns, or remove all text above lines of numbers."
        )
    recurring = sum(plain_value(name) in column for name, column in columns.items())
    from_pandas = len(names) > len(columns)  # whose columns may be named 0, 1 and 2
    if not from_pandas and (2 * recurring > len(names) or all(map(NUMBER.fullmatch, names))):
        raise InputError(
            f"The header above line {line} ({', '.join(names)[:60]}) looks like a row of values. "
            "Start the table with a line that names its columns."
        )


def _read_numbers(lines: dict[int, str], notes: list[str]) -> tuple[Referents, int | None]:
    """Each line is one object, or else candidates and the target's index, between full stops."""
    line_ups = {number: _line_up(number, line) for number, line in lines.items()}
    start, first = next(iter(line_ups.items()))
    _check_width(len(first[0]), start)
    for number, objects in line_ups.items():
        if len(objects) != len(first):
            raise InputError(
                f"Lines {start} and {number} have {len(first)} and {len(objects)} candidates. "
                "Give every line as many."
            )
        if wrong := {len(values) for values in objects} - {len(first[0])}:
            raise InputError(
                f"Line {number} has an object of {min(wrong)} values, but the first on line {start} has "
                f"{len(first[0])}. Give every object as many."
            )
    candidates = len(first) if len(first) > 1 else None
    no_header = f"Line {start} holds only numbers, so it was read as a referent and not as a header."
    notes.append(line_up_note(candidates) if candidates else no_header)
    return from_objects(np.concatenate(list(line_ups.values())), notes), candidates


def _line_up(number: int, line: str) -> list[list[float]]:
    parts = _parts(line)
    for cell in (cell for part in parts for cell in part):
        if not NUMBER.fullmatch(cell):
            raise InputError(
                f"Line {number} has {cell[:60]!r} among numbers. Correct it, or give the table a header."
            )
        if not _number(cell).is_integer():
            raise InputError(f"Line {number} has the fraction {cell}, which is no category. {_AS_VECTORS}")
    objects = [list(map(_number, part)) for part in parts]
    if len(objects) > 1:
        index = objects.pop()
        if len(objects) < 2 or not all(objects) or len(index) != 1 or not 0 <= index[0] < len(objects):
            raise InputError(
                f"Line {number} needs two or more candidates and then the target's index, counting from 0, "
                "as in '0 7 3 . 4 4 1 . 1'."
            )
    return objects


def _parts(line: str) -> list[list[str]]:
    """The cells between full stops."""
    separators = r'[;|"]' if _OTHER_SEPARATOR.search(line) else r'[;|",]'
    return [part.split() for part in _FULL_STOP.split(re.sub(separators, " ", line))]


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _check_width(columns: int, line: int) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"Line {line} passes the limit of {limits.COLUMNS} attributes. {_AS_VECTORS}")
