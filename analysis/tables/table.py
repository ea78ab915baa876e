"""From a sheet's rows to a table of named columns. A header that may be missing is never taken on trust."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Self

from analysis.core.errors import InputError
from analysis.tables.sheets import Row, Sheet, check_names, column_name, find_header
from analysis.tables.table_files import COMMENT
from analysis.tables.values import plain_value

UNNAMED = re.compile(r"unnamed(:?) (\d+)")  # ours count from 1, and pandas's "Unnamed: 0" from 0
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|UNCALCULATED)!)")
_TOTAL_LABELS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class Table:
    places: list[str]  # where each row is in its file, such as "Line 3"
    columns: dict[str, list[Any]]  # each column's cells, in the file's order
    optional: set[str] = field(default_factory=set)  # columns that are attributes only on request
    from_dump: bool = False  # whose attributes are known, and need no checking

    def select(self, rows: Sequence[int]) -> Self:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, places=[self.places[row] for row in rows], columns=columns)

    def look_up(self, name: str, flag: str) -> str:
        """The column that the user means by the `name` given to a `flag`."""
        for own in self.columns:
            if column_name(own) == column_name(name):
                return own
        raise InputError(f"There is no column {name!r} for {flag}. The columns are {list(self.columns)}.")

    def default_attributes(self, without: Iterable[str], fix: str, notes: list[str]) -> list[str]:
        """All columns but the optional ones and those `without`. `fix` says how to leave one out."""
        names = [name for name in self.columns if name not in {*without, *self.optional}]
        for unnamed in filter(None, map(UNNAMED.fullmatch, names)):
            number = int(unnamed[2]) + bool(unnamed[1])
            raise InputError(
                f"Column {number} has values but no name. Name it in the header, which is one row, or {fix}."
            )
        if any(map(UNNAMED.fullmatch, self.optional)):
            notes.append("An unnamed column holds row numbers, and was left out.")
        return names

    def check_for_spreadsheet_leftovers(self, names: Iterable[str], message: str | None = None) -> None:
        """Refuse an error such as #REF! in those columns, and a row of totals at their foot."""
        for name in names:
            *body, last = cells = self.columns[name]
            for cell in filter(_SPREADSHEET_ERROR.fullmatch, map(str, dict.fromkeys(cells))):
                place = self.places[cells.index(cell)]
                raise InputError(f"{place} holds the spreadsheet error {cell}. Correct or remove the row.")
            if name != message and last.casefold().strip(":") in _TOTAL_LABELS and last not in body:
                place = self.places[-1]
                raise InputError(f"{place} looks like a row of totals ({last!r}). Remove it, or move it up.")


def as_table(sheet: Sheet, key: str | None = None, names: Sequence[str] = (), flag: str = "") -> Table:
    """Name the sheet's columns.

    Args:
        key: The column of messages, if there is one. The header is the first row that has it.
        names: The user's names for the columns of a file that has no header.
        flag: The flag that gives those names, for errors. Without one, they advise adding a header.
    """
    fix = f"name the columns with {flag}" if flag else "add one"
    if sheet.names:
        if names:
            raise InputError(f"Its JSON objects name their own columns. Leave out {flag}.")
        return _table(sheet.rows, sheet.names)
    if not any(row.filled for row in sheet.rows):
        raise InputError("It is empty. Give it a header that names its columns, and some rows.")
    if names:
        return _named_by_user(sheet.rows, [column_name(name) for name in names], flag)
    start = find_header(sheet.rows, key)
    if start is None:
        found = ", ".join(cell[:40] for cell in sheet.rows[find_header(sheet.rows) or 0].filled[:30])
        raise InputError(
            f"Found no header with a {key!r} column and at least one other. The table starts with {found!r}. "
            f"Name the messages' with --message COLUMN, or if the header is missing, {fix}."
        )
    header, *below = sheet.rows[start:]
    rename = f"Rename one, or if the header is missing, {fix}."
    check_names([name for name in header.names if name], header.place, rename)
    table = _table(_body(below, header.names, header, key), header.names)
    # No row of values has the word "message" as its message, or leaves its row number out.
    if key != "message" and not table.optional and _names_are_values(table):
        or_else = f" If that line is the header, give {flag} those same names." * bool(flag)
        raise InputError(
            f"The header seems to be missing: {header.place.lower()} ({header.text[:60]!r}) looks like a row "
            f"of values. If it is one, {fix}.{or_else}"
        )
    return table


def _named_by_user(rows: list[Row], names: list[str], flag: str) -> Table:
    """A row that has exactly those names is the header after all."""
    check_names(names, flag)
    start = find_header(rows) or 0
    header = rows[start]
    if [name for name in header.names if name] == names:
        return _table(_body(rows[start + 1 :], header.names, header), header.names)
    if any(cell == name for cell, name in zip(header.names, names, strict=False)):
        raise InputError(f"{header.place} ({header.text[:60]!r}) looks like a header. Leave out {flag}.")
    table = _table(_body(rows, names, Row(flag, [], "")), names)
    # Where every other value of a column recurs, a first one that never does is more likely its name.
    regular = [cells for cells in table.columns.values() if min(Counter(cells[1:]).values(), default=0) > 1]
    if len(regular) > 1 and not any(cells[0] in cells[1:] for cells in regular):
        raise InputError(
            f"{table.places[0]} looks like a header, since none of its values recurs. Leave out {flag} or, "
            "if it is a row of values, move it further down."
        )
    return table


def _body(rows: list[Row], names: list[str], header: Row, key: str | None = None) -> list[Row]:
    """The rows of values, each with a cell for every name."""
    body, is_worded = [], bool(header.cells) and not all(map(str.isdigit, header.filled))
    width = max(number for number, name in enumerate(names, start=1) if name)
    for row in rows:
        own = row.names if is_worded else []
        # Files joined end to end repeat their header.
        if not any(row.cells) or own == names or (len(row.cells) < width and COMMENT.match(row.text)):
            continue
        if set(own) == set(names) or (key in own and row is rows[0]):
            raise InputError(f"{header.place} and {row.place.lower()} both look like the header. Keep one.")
        if any(row.cells[len(names) :]):
            raise InputError(
                f"{row.place} has {len(row.cells)} cells but {header.place.lower()} names {len(names)} "
                "columns. Name them all, and put quotes round any cell that holds the separator."
            )
        if len(row.cells) < width:
            raise InputError(
                f"{row.place} ({row.text[:60]!r}) has too few cells for the {width} columns of "
                f"{header.place.lower()}. Complete it, with the same separator, or remove it if it is a note."
            )
        body.append(row)
    return body


def _table(rows: list[Row], names: Sequence[str]) -> Table:
    if not rows:
        raise InputError("There are no rows under the header. Add some.")
    by_column = zip(names, zip_longest(*(row.cells for row in rows), fillvalue=""), strict=False)
    columns = {
        name or f"unnamed {number}": list(cells)
        for number, (name, cells) in enumerate(by_column, start=1)
        if name or any(cells)
    }
    check_names(list(columns), rows[0].place)
    row_numbers = {
        name
        for name, cells in columns.items()
        if re.fullmatch(r"unnamed( 1|: \d+)", name)
        and all(str(cell).isdigit() for cell in cells)
        and len(set(cells)) == len({tuple(row.cells) for row in rows})
    }
    return Table([row.place for row in rows], columns, row_numbers)


def _names_are_values(table: Table) -> bool:
    """Whether a name is one of its column's values, or half of those that could show it are like them."""
    if any(plain_value(name) in map(plain_value, set(cells)) for name, cells in table.columns.items()):
        return True
    votes = []
    for name, cells in table.columns.items():
        # Without their digits, 7 is like 12, and item7 like item12.
        own, *values = (re.sub(r"-?\d+([.,]\d+)?", "0", plain_value(each)) for each in (name, *set(cells)))
        if own in values or len(values) < len(cells):
            votes.append(own in values)
    return 2 * sum(votes) >= len(votes) > 0
