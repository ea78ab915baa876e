"""A population's graph, from a file of edges."""

import re
import reprlib
from pathlib import Path

from analysis.core.errors import InputError
from analysis.tables.sheets import Row, Sheet, find_header
from analysis.tables.table import as_table
from analysis.tables.table_files import naming_file, read_sheet

Edges = tuple[tuple[int, int], ...]

_WORD = re.compile(r"""(?:(?<![0-9-])-)?[^-\s,;|"'{}()\[\]]+""")  # 1-2 is two, and -1 is one
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #REF!


def read_edges(path: Path, has_header: bool | None = None) -> Edges:
    """Read a row for each edge, with two agents' numbers. `has_header` settles what the first row is."""
    with naming_file(path, f"Cannot use {path} as a graph."):
        sheet = read_sheet(path)
        rows = [row for row in sheet.rows if _words(row)]
        start = 0 if sheet.names or has_header is False else _first_edge(rows, has_header)
        if (start or sheet.names) and any(len(_words(row)) > 2 for row in rows[start:]):
            return _edges(_without_extra_columns(Sheet(rows[max(0, start - 1) :], sheet.names)))
        edges = _edges(rows[start:])
        if has_header is None and rows and not (start or sheet.names) and rows[0].may_be_pandas_header:
            _check_first_edge(edges, rows[0].place)
        return edges


def _first_edge(rows: list[Row], has_header: bool | None) -> int:
    """The index of the row below the header and any titles, or 0 if there is no header."""
    at = find_header(rows) or 0
    if any(all(map(_is_whole, _words(row))) for row in rows[:at]):  # edges, with another separator
        at = 0
    if not rows[at + 1 :]:
        return int(bool(has_header))
    header, below = rows[at : at + 2]
    if at and not _is_worded(header) and _is_worded(rows[at - 1]) and len(_words(rows[at - 1])) == 2:
        return at  # a header with another separator, as "from to" is above 0,1
    has_row_numbers = header.names[0] in ("", "unnamed: 0") and len(_words(below)) > 2
    is_from_pandas = has_row_numbers and (header.cells[1:] == ["0", "1"] or bool(header.cells[0]))
    return at + 1 if has_header or is_from_pandas or _is_worded(header) else 0


def _without_extra_columns(sheet: Sheet) -> list[Row]:
    """The rows without row numbers, and without any remark or weight that is the same for all edges."""
    # Giving the header's own names confirms it, even if they are numbers.
    table = as_table(sheet, names=() if sheet.names else sheet.rows[0].filled, flag="The header")
    kept = [
        cells
        for name, cells in table.columns.items()
        if name not in table.optional and (len(set(cells)) > 1 or (_is_whole(cells[0]) and name != "weight"))
    ]
    return [Row(place, cells, " ".join(cells)) for place, *cells in zip(table.places, *kept, strict=True)]


def _check_first_edge(edges: Edges, place: str) -> None:
    """A first row of 0,1 is an edge for certain if the graph needs it, and harmless if it has it anyway."""
    others = set(edges[1:])
    if {0, 1} <= {agent for edge in others for agent in edge} and not others & {(0, 1), (1, 0)}:
        raise InputError(
            f"{place} may be the edge 0 1, or the header that pandas gives two unnamed columns. "
            "Pass --no-graph-header if it is an edge, or --graph-header if it is not."
        )


def _edges(rows: list[Row]) -> Edges:
    pairs = [_words(row) for row in rows]
    for row, pair in zip(rows, pairs, strict=True):
        if len(pair) != 2 or not all(map(_is_whole, pair)):
            raise InputError(
                f"{row.place} is {reprlib.repr(' '.join(pair))}. Write the numbers of two agents, "
                "counting from 0, such as 0 1, and no weight."
            )
    return tuple((int(float(first)), int(float(second))) for first, second in pairs)


def _words(row: Row) -> list[str]:
    """What a row says, without a comment or networkx's {}. One cell may hold both agents, as 0 1 does."""
    return _WORD.findall(_COMMENT.sub("", row.text))


def _is_worded(row: Row) -> bool:
    return all(word[0].isalpha() for word in _words(row))


def _is_whole(cell: str) -> bool:
    try:
        return float(cell).is_integer()  # NumPy saves 1 as 1.0e+00
    except ValueError:
        return False
