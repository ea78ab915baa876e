"""The files of a language, tables and EGG's dumps alike, joined into one table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from analysis.core.errors import InputError
from analysis.tables.corpus_files import as_corpus, is_header
from analysis.tables.egg_dumps import HAS_ENDS, HAS_NO_ENDS, read_dump
from analysis.tables.options import TableOptions
from analysis.tables.sheets import Sheet, column_name, find_header
from analysis.tables.table import Table, as_table
from analysis.tables.table_files import file_format, naming_file, read_sheet

Meanings = Literal["needed", "optional", "unwanted"]


def read_files(
    paths: Sequence[Path], options: TableOptions, notes: list[str], meanings: Meanings = "needed"
) -> Table:
    """The rows of all the files. A column that a file lacks is empty there."""
    if not paths:
        raise InputError("Name a file to score, before any flag that takes several values.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is named twice. Name each once.")
    tables = {path: _read_file(path, options, notes, meanings) for path in paths}
    if HAS_ENDS in notes and HAS_NO_ENDS in notes:
        raise InputError(
            "Only some of these dumps end every message in 0. Pass --keep-after-end, to cut none."
        )
    if len(tables) == 1:
        return tables[paths[0]]
    return Table(
        [f"{place} of {path}" for path, table in tables.items() for place in table.places],
        {
            name: [
                cell for each in tables.values() for cell in each.columns.get(name, [""] * len(each.places))
            ]
            for name in dict.fromkeys(name for table in tables.values() for name in table.columns)
        },
        {name for table in tables.values() for name in table.optional},
        all(table.from_dump for table in tables.values()),
    )


def _read_file(path: Path, options: TableOptions, notes: list[str], meanings: Meanings) -> Table:
    message = column_name(options.message)
    with naming_file(path, f"Cannot score {path}."):
        if file_format(path) != "dump":
            table = _as_table(read_sheet(path, message, options.sheet), options, notes, meanings)
        elif options.columns:
            raise InputError("A dump names its own columns. Leave out --columns.")
        else:
            table = read_dump(path, message, options.keep_after_end, notes)
        table.look_up(options.message, "--message")
    if "file" not in table.columns:
        table.columns["file"] = [str(path)] * len(table.places)
        table.optional.add("file")
    return table


def _as_table(sheet: Sheet, options: TableOptions, notes: list[str], meanings: Meanings) -> Table:
    message = column_name(options.message)
    has_names = sheet.names or options.columns or find_header(sheet.rows, message) is not None
    if meanings == "needed" and not has_names and any(is_header(row, message) for row in sheet.rows[:1]):
        raise InputError("It has only messages. Add a column for each part of a meaning.")
    if meanings == "needed" or has_names:
        return as_table(sheet, message, options.columns, "--columns")
    if corpus := as_corpus(sheet, message, meanings == "unwanted", notes):
        return corpus
    try:
        return as_table(sheet, message, options.columns, "--columns")
    except InputError as error:
        or_else = " If each row is a message, pass --messages-only." * (
            meanings == "optional" and bool(sheet.rows)
        )
        raise InputError(f"{error}{or_else}") from None
