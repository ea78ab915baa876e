"""Referents from a table of attributes or of numbers, or from lines as EGG's basic games read them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis.core.errors import InputError
from analysis.tables.doubts import Columns, doubts_about_referents, is_named_as_id, listed
from analysis.tables.sheets import Row, check_names, column_name
from analysis.tables.table import Table, as_table
from analysis.tables.table_files import read_sheet
from analysis.tables.values import NUMBER, categories, check_filled, is_fraction, numbers
from experiment.files.needs import take_need, with_need
from experiment.files.referent_rows import (
    Reading,
    from_attributes,
    from_vectors,
    line_up_note,
    object_columns,
)
from scenarios.batched.referents import Referents

COLUMNS, ATTRIBUTES, NUMBERS = "--referent-columns", "--referent-attributes", "--referent-numbers"
_CHOOSE = f"name the attributes with {ATTRIBUTES}"
_FULL_STOP = re.compile(r"\.(?!\d)")
_OTHER_SEPARATOR = re.compile(r"\d[\s;|]+-?\d")  # beside which a comma is a decimal mark
_AS_VECTORS = f"If the rows are vectors, name their columns with {NUMBERS}."


def read_table(path: Path, how: Reading, notes: list[str]) -> tuple[Referents, int | None]:
    """The referents, and the size of the file's line-ups if it has any."""
    sheet, names, attributes = read_sheet(path), [column_name(name) for name in how.columns], how.attributes
    rows = [row for row in sheet.rows if row.text.strip(",;| \t")]
    if rows and not sheet.names and _starts_with_numbers(rows) and rows[0].filled != names:
        if not (how.numbers or how.need in names or _are_vectors(rows, attributes)):
            return _read_numbers(rows, names, attributes, notes)
        table = _lines_as_table(rows, names)
    else:
        table = as_table(sheet, names=names, flag=COLUMNS)
    need = take_need(table, how.need)
    if not table.columns:
        raise InputError("It has no column but the need. Add the referents' attributes or numbers.")
    if axes := _axes(table, how):
        return with_need(_points(table, axes, attributes, notes), need), None
    (name, cells), *others = table.columns.items()
    if not (others or names or attributes):
        if 2 * sum(" " in cell for cell in cells) > len(cells):
            raise InputError(
                f"{table.places[0]} ({cells[0][:60]!r}) reads as one cell under the header {name[:60]!r}. "
                f"Put commas between columns, or remove all text above lines of numbers, or {_CHOOSE}."
            )
        notes.append(f"{name!r} was read as the header. If it is a referent, name the column with {COLUMNS}.")
    return with_need(from_attributes(attribute_columns(table, attributes, notes), notes), need), None


def _axes(table: Table, how: Reading) -> list[str]:
    """The columns that make a vector: those named, or those with fractions if all others name the rows."""
    if how.numbers:
        return list(dict.fromkeys(table.look_up(name, NUMBERS) for name in how.numbers))
    names = [name for name in table.columns if name not in table.optional]
    axes = [name for name in names if any(map(is_fraction, map(str, table.columns[name])))]
    are_clear = all(_names_rows(name, table.columns[name]) for name in names if name not in axes)
    return axes if are_clear and not how.attributes else []


def _names_rows(name: str, cells: list[str]) -> bool:
    """Whole numbers may be a measurement, unless the column's name says otherwise."""
    is_text = not any(NUMBER.fullmatch(str(cell)) for cell in cells)
    return len(set(cells)) == len(cells) and (is_text or is_named_as_id(name) or name == "chip")


def _points(table: Table, axes: list[str], attributes: Sequence[str], notes: list[str]) -> Referents:
    """Vectors of the columns `axes`, with any `attributes` as their labels."""
    table.check_for_spreadsheet_leftovers(table.columns)
    for name in axes:
        check_filled(name, table.columns[name], table.places, "", keep_na=False)
    vectors = np.array([numbers(name, table.columns[name], table.places) for name in axes]).T
    labels = attribute_columns(table, attributes, notes, are_labels=True) if attributes else {}
    others = (name for name in table.columns if name not in {*axes, *labels, *table.optional})
    titles = next(
        (_titles(name, table.columns[name]) for name in others if _names_rows(name, table.columns[name])),
        None,
    )
    referents = from_vectors(np.ascontiguousarray(vectors), labels, notes, titles)
    referents.axes = axes
    return referents


def _titles(name: str, cells: list[str]) -> list[str]:
    return [f"{name} {cell}" if NUMBER.fullmatch(cell) else cell for cell in map(str, cells)]


def _are_vectors(rows: list[Row], attributes: Sequence[str]) -> bool:
    """Whether lines of numbers are no line-ups, and have a fraction in every column."""
    lines = [_parts(row.text) for row in rows]
    columns = zip(*(parts[0] for parts in lines), strict=False)
    is_plain = not attributes and all(len(parts) == 1 for parts in lines)
    return is_plain and all(any(map(is_fraction, column)) for column in columns)


def _lines_as_table(rows: list[Row], names: Sequence[str]) -> Table:
    """Lines of numbers, in columns that by default are named x1, x2 and so on."""
    lines = [[cell for part in _parts(row.text) for cell in part] for row in rows]
    if rows[0].may_be_pandas_header and not names:
        raise InputError(_header_or_referent(rows[0]))
    names = names or [f"x{place + 1}" for place in range(len(lines[0]))]
    for row, cells in zip(rows, lines, strict=True):
        if len(cells) != len(names):
            raise InputError(
                f"{row.place} has {len(cells)} numbers, for {len(names)} columns. Give each one."
            )
    return Table(
        [row.place for row in rows], dict(zip(names, map(list, zip(*lines, strict=True)), strict=True))
    )


def attribute_columns(
    table: Table, attributes: Sequence[str], notes: list[str], are_labels: bool = False
) -> Columns:
    """The values of the named `attributes` in the file's order, or else of all columns but clear ids.

    Rows that `are_labels` belong to vectors, and so stay distinct referents even if they are equal.
    """
    names = _chosen(table, attributes) or table.default_attributes((), _CHOOSE, notes)
    if not names and not are_labels:
        raise InputError("It has no attribute. Add a named column for each.")
    table.check_for_spreadsheet_leftovers(names)
    columns = {name: _values(name, table.columns[name], table.places, notes) for name in names}
    if attributes:
        return columns
    rows = len(table.places) if are_labels else _distinct(columns)
    shared = {name: own for name, own in columns.items() if len(set(own)) < rows}
    ids = [name for name in columns if name not in shared]
    loses_nothing = are_labels or _distinct(shared) == rows or all(map(is_named_as_id, ids))
    if loses_nothing and len(_varying(shared)) > 1:
        notes += [f"{name!r} differs in every row, like an id, and was left out." for name in ids]
        columns = shared
    _check_for_doubts(columns, rows)
    return columns


def _chosen(table: Table, attributes: Sequence[str]) -> list[str]:
    named = {table.look_up(name, ATTRIBUTES) for name in attributes}
    return [name for name in table.columns if name in named]


def _values(name: str, cells: list[str], places: list[str], notes: list[str]) -> list[str]:
    check_filled(name, cells, places, f", or leave the column out of {ATTRIBUTES}", keep_na=False)
    values = categories(name, cells, places, notes)
    for value in filter(is_fraction, dict.fromkeys(values)):
        raise InputError(
            f"{places[values.index(value)]} has the fraction {value} for {name!r}, but an attribute's values "
            f"are categories. Use words or whole numbers, or leave the column out of {ATTRIBUTES}. "
            f"{_AS_VECTORS}"
        )
    return values


def _check_for_doubts(columns: Columns, rows: int) -> None:
    if doubts := doubts_about_referents(_varying(columns), rows):
        raise InputError(
            f"It is unclear which columns are attributes: {listed(doubts)}. Name them with {ATTRIBUTES}, "
            f"from {list(columns)[:30]}."
        )


def _varying(columns: Columns) -> Columns:
    return {name: values for name, values in columns.items() if len(set(values)) > 1}


def _distinct(columns: Columns) -> int:
    return len(set(zip(*columns.values(), strict=True)))


def _starts_with_numbers(rows: list[Row]) -> bool:
    if not rows[0].cells[0] and any(row.cells[0] for row in rows):  # ,0,1,2 heads pandas's row numbers
        return False
    return all(NUMBER.fullmatch(cell) for part in _parts(rows[0].text) for cell in part)


def _read_numbers(
    rows: list[Row], names: Sequence[str], attributes: Sequence[str], notes: list[str]
) -> tuple[Referents, int | None]:
    """Each line is one object, or else candidates and the target's index, between full stops."""
    line_ups, top = _line_ups(rows), rows[0]
    _, candidates, width = line_ups.shape
    if top.may_be_pandas_header and not names and not (line_ups[1:] == line_ups[0]).all((1, 2)).any():
        raise InputError(_header_or_referent(top))
    if names and len(names) != width:
        raise InputError(f"{COLUMNS} has {len(names)} names, but an object has {width} values. Name each.")
    check_names(names or [str(place) for place in range(width)], COLUMNS if names else top.place)
    columns = object_columns(line_ups.reshape(-1, width), names)
    if attributes:
        columns = {name: columns[name] for name in _chosen(Table([], columns), attributes)}
    elif len(top.filled) > 1 and candidates == 1:  # EGG's own files have spaces, and hold only attributes.
        _check_for_doubts(columns, _distinct(columns))
    if candidates > 1:
        notes.append(line_up_note(candidates))
    elif not names:
        notes.append(f"{top.place} holds only numbers, so it was read as a referent and not as a header.")
    return from_attributes(columns, notes), candidates if candidates > 1 else None


def _header_or_referent(top: Row) -> str:
    return (
        f"{top.place} ({top.text[:60]!r}) may be a referent, or the header that pandas gives an array. "
        f"If it is a referent, name the columns with {COLUMNS}. If not, give that flag those numbers."
    )


def _line_ups(rows: list[Row]) -> np.ndarray:
    """[lines, candidates, attributes]"""
    line_ups = [_line_up(row) for row in rows]
    start, first = rows[0].place.lower(), line_ups[0]
    for row, objects in zip(rows, line_ups, strict=True):
        if len(objects) != len(first):
            raise InputError(
                f"{row.place} has {len(objects)} candidates, but {start} has {len(first)}. "
                "Give every line as many."
            )
        if wrong := {len(values) for values in objects} - {len(first[0])}:
            raise InputError(
                f"{row.place} has an object of {min(wrong)} values, but the first on {start} has "
                f"{len(first[0])}. Give every object as many."
            )
    return np.array(line_ups)


def _line_up(row: Row) -> list[list[float]]:
    parts = _parts(row.text)
    for cell in (cell for part in parts for cell in part):
        if not NUMBER.fullmatch(cell):
            raise InputError(
                f"{row.place} has {cell[:60]!r} among numbers. Correct it, or give the table a header."
            )
        if is_fraction(cell):
            raise InputError(f"{row.place} has the fraction {cell}, which is no category. {_AS_VECTORS}")
    objects = [[float(cell.replace(",", ".")) for cell in part] for part in parts]
    if len(objects) > 1:
        index = objects.pop()
        if len(objects) < 2 or not all(objects) or len(index) != 1 or not 0 <= index[0] < len(objects):
            raise InputError(
                f"{row.place} needs two or more candidates and then the target's index, counting from 0, "
                "as in '0 7 3 . 4 4 1 . 1'."
            )
    return objects


def _parts(line: str) -> list[list[str]]:
    """The cells between full stops."""
    separators = r'[;|"]' if _OTHER_SEPARATOR.search(line) else r'[;|",]'
    return [part.split() for part in _FULL_STOP.split(re.sub(separators, " ", line))]
