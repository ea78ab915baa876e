"""A file's rows of cells, in any format, and the search for the header among them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high
from typing import Any, NamedTuple

from analysis.core import limits
from analysis.core.errors import InputError

TOP_ROWS = 50  # among which the header is sought


class Row(NamedTuple):
    place: str  # for errors, such as "Line 3"
    cells: list[Any]  # text, except that a message from JSON may be a tuple of symbols, or None
    text: str  # the line as it was typed

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def names(self) -> list[str]:
        return [column_name(cell) for cell in self.cells]

    @property
    def may_be_pandas_header(self) -> bool:
        """Whether the row is 0,1,2 and so on, which pandas writes above columns that have no names."""
        return " " not in self.text and self.filled == [str(n) for n in range(max(2, len(self.filled)))]


class Sheet(NamedTuple):
    rows: list[Row]  # with any titles, header and empty rows
    names: Sequence[str] = ()  # of the columns, where JSON objects give them and no row is a header
    is_json: bool = False  # whether each row is a JSON array


def column_name(cell: str) -> str:
    """A header cell in the form in which columns are looked up."""
    return " ".join(cell.split()).casefold()


def find_header(rows: Sequence[Row], key: str | None = None) -> int | None:
    """The index of the first row that has the column `key` and another, or without a key that is no title."""
    top = rows[:TOP_ROWS]
    if key:
        return next((at for at, row in enumerate(top) if key in row.names and len(row.filled) > 1), None)
    usual = median_high([len(row.filled) for row in top if row.filled] or [1])
    for at, (row, below) in enumerate(pairwise([*top, Row("", [], "")])):
        heads_row_numbers = row.filled and row.cells[0] == "" and "".join(below.cells[:1]).isdigit()
        # A title fills one cell, or is narrower than the table and set apart from it.
        if len(row.filled) >= usual or (len(row.filled) > 1 and below.filled) or heads_row_numbers:
            return at
    return None


def check_names(names: Sequence[str], place: str, fix: str = "Rename or remove one of them.") -> None:
    if len(names) > limits.COLUMNS:
        raise InputError(
            f"{place} takes the table past the limit of {limits.COLUMNS} columns. Remove some, or save "
            "feature vectors with numpy.save."
        )
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place} names the column {name!r} twice. {fix}")


def check_length(count: int, noun: str) -> None:
    if count > limits.TABLE_LINES:
        raise InputError(f"The file has more than {limits.TABLE_LINES:,} {noun}. Keep a sample of them.")
