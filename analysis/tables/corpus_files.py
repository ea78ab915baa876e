"""A file that has messages and nothing else: one column, plain lines of text, or a JSON array a line."""

from analysis.core.errors import InputError
from analysis.tables.sheets import TOP_ROWS, Row, Sheet, column_name
from analysis.tables.table import Table
from analysis.tables.table_files import COMMENT
from analysis.tables.values import NUMBER, WHOLE_DECIMAL

_HEADINGS = {"message", "msg", "word", "utterance", "signal", "sentence", "text", "label", "form"}


def as_corpus(sheet: Sheet, key: str, is_asked_for: bool, notes: list[str]) -> Table | None:
    """The messages as a table with the one column `key`. None if the sheet may be another kind of table.

    Several cells in a row are a message's symbols if that `is_asked_for`, or if they are JSON that can be
    nothing else.
    """
    rows = [row for row in sheet.rows if sheet.is_json or row.filled or row.text == '""']
    start = next((at for at, row in enumerate(rows[:TOP_ROWS]) if is_header(row, key)), None)
    if comments := [row for row in rows if COMMENT.match(row.text) and not sheet.is_json]:
        start = start and start - sum(row in comments for row in rows[:start])
        rows = [row for row in rows if not COMMENT.match(row.text)]
    skipped = [f"Lines that start with # or // ({len(comments)}) were skipped as comments."] * bool(comments)
    if start is not None:
        notes += skipped
        return _under_header(rows[start], rows[start + 1 :], key)
    are_symbols = sheet.is_json or any(len(row.filled) > 1 for row in rows)
    if not rows or key != "message" or (are_symbols and not (is_asked_for or _are_messages(sheet))):
        return None
    headings = {word.removesuffix("s") for word in column_name(" ".join(rows[0].cells)).split()}
    if headings & _HEADINGS and (len(headings) == 1 or are_symbols or key in headings):
        return None
    notes += [
        *skipped,
        f"With no header, each row was read as a message. The first is {rows[0].text[:60]!r}.",
    ]
    messages = [_symbols(row, sheet.is_json) if are_symbols else "".join(row.filled) for row in rows]
    return Table([row.place for row in rows], {key: messages})


def is_header(row: Row, key: str) -> bool:
    return len(row.filled) == 1 and key in row.names


def _under_header(header: Row, rows: list[Row], key: str) -> Table:
    """Row numbers may come before the messages."""
    column = header.names.index(key)
    rows = [row for row in rows if not is_header(row, key)]
    if not rows:
        raise InputError("There are no rows under the header. Add some.")
    for row in rows:
        if any(row.cells[column + 1 :]) or not all(each.isdigit() for each in row.cells[:column] if each):
            raise InputError(
                f"{row.place} has several cells but {header.place.lower()} names one column. Name them all, "
                "and put quotes round any cell that holds the separator."
            )
    return Table([row.place for row in rows], {key: ["".join(row.cells[column:]) for row in rows]})


def _are_messages(sheet: Sheet) -> bool:
    """Arrays of words that all have one length could be a table that lacks its header."""
    cells = {cell for row in sheet.rows for cell in row.cells}
    if not sheet.is_json or any(cell.startswith(("[", "{")) and len(cell) > 1 for cell in cells):
        return False
    return len({len(row.cells) for row in sheet.rows}) > 1 or all(map(NUMBER.fullmatch, filter(None, cells)))


def _symbols(row: Row, is_json: bool) -> tuple[str, ...]:
    """In a grid of cells, a shorter message ends in empty ones."""
    if "" in (row.cells if is_json else row.cells[: len(row.filled)]):
        raise InputError(f"{row.place} has a gap among its symbols. Leave it out, or write a symbol.")
    return tuple(whole[1] if (whole := WHOLE_DECIMAL.fullmatch(cell)) else cell for cell in row.filled)
