"""The sheets of an Excel workbook, as the CSV text that each would be saved as."""

import csv
import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

from analysis.core import limits
from analysis.core.errors import InputError


def read_sheets(path: Path) -> dict[str, str]:
    """Those that are visible, by name. A line is a row, and a merged cell's value is in each of its cells."""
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
    return {sheet.title: _as_csv(sheet, formulas[sheet.title]) for sheet in visible}


def _as_csv(sheet: Any, formulas: Any) -> str:
    if sheet.max_row * sheet.max_column > limits.SHEET_CELLS:
        raise InputError(f"Sheet {sheet.title!r} spans over {limits.SHEET_CELLS:,} cells. Save it as CSV.")
    rows = [[_shown(cell, formulas[cell.coordinate]) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:
        # Down, and not across, which would turn a title into a header.
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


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
    return " ".join(str(value).splitlines())
