"""The rows of an Excel workbook, with each cell as the text that it shows."""

import unicodedata
import warnings
import zipfile
from pathlib import Path
from typing import Any

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.tables.sheets import Row, column_name, find_header


def read_workbook(path: Path, key: str | None, wanted: str | None) -> list[Row]:
    """The `wanted` sheet, or else the one visible sheet that has the column `key` or looks like a table."""
    sheets = _visible_sheets(path)
    if wanted:
        for name, rows in sheets.items():
            if column_name(name) == column_name(wanted):
                return rows
        raise InputError(f"The sheets that have cells are {list(sheets)}. Choose one with --sheet.")
    tables = [name for name, rows in sheets.items() if key and find_header(rows, key) is not None]
    tables = tables or [name for name, rows in sheets.items() if sum(len(r.filled) > 1 for r in rows) > 1]
    if len(tables := tables or list(sheets)) > 1:
        fix = "Choose one with --sheet" if key else "Hide or remove all but one"
        raise InputError(f"Any of the sheets {tables} may hold the table. {fix}.")
    return sheets[tables[0]] if tables else []


def _visible_sheets(path: Path) -> dict[str, list[Row]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        limits.check_size(path, sum(each.file_size for each in archive.infolist()), 2 * limits.TABLE_BYTES)
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")  # about styles and drawings
            values, formulas = (openpyxl.load_workbook(file, data_only=each) for each in (True, False))
    except Exception as error:  # it raises whatever its parsers do
        raise InputError(f"The workbook is damaged ({error!r}). Save it again, or save it as CSV.") from None
    visible = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: rows for sheet in visible if (rows := _rows(sheet, formulas[sheet.title]))}


def _rows(sheet: Any, formulas: Any) -> list[Row]:
    # The public iter_rows would create every cell up to the last formatted one, which may be a million down.
    cells = {at: text for at, cell in sheet._cells.items() if (text := _shown(cell, formulas.cell(*at)))}
    numbers, width = {row for row, _ in cells}, max((column for _, column in cells), default=0)
    if len(numbers) * width > limits.SHEET_CELLS:
        raise InputError(f"Sheet {sheet.title!r} spans over {limits.SHEET_CELLS:,} cells. Save it as CSV.")
    for merged in sheet.merged_cells.ranges:
        # Filled down, and not across, which would turn a title into a header.
        for row in numbers.intersection(range(merged.min_row, merged.max_row + 1)):
            cells[row, merged.min_col] = cells.get((merged.min_row, merged.min_col), "")
    rows = []
    for number in sorted(numbers | {each + 1 for each in numbers}):  # one empty row stands for a gap
        texts = [cells.get((number, column + 1), "") for column in range(width)]
        rows.append(Row(f"Line {number} of sheet {sheet.title!r}", texts, "\t".join(texts).strip()))
    return rows


def _shown(cell: Any, formula: Any) -> str:
    value = cell.value
    if value is None:
        # A formula that Excel found to be empty text has a type. One that was never worked out has none.
        return "#UNCALCULATED!" if formula.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) >= 1e15:  # Excel has lost its last digits
            return f"{value:.5E}"
        if value == int(value):
            return str(int(value)).zfill(len(cell.number_format) * (set(cell.number_format) == {"0"}))
    return unicodedata.normalize("NFC", " ".join(str(value).splitlines()).strip())
