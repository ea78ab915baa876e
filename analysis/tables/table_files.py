"""The rows of one file or of several, in whichever format each is."""

import zipfile
from pathlib import Path

from analysis.core.errors import InputError
from analysis.core.text_files import read_text
from analysis.tables.egg_dumps import HAS_ENDS, HAS_NO_ENDS, read_dump
from analysis.tables.options import TableOptions
from analysis.tables.table_records import NoMessageColumn, Record, column_name, read_records
from analysis.tables.workbooks import read_sheets

_OLD_TORCH_FILE = b"\x80\x02\x8a\n"


def read_rows(paths: list[Path], options: TableOptions, notes: list[str]) -> tuple[list[Record], set[str]]:
    """The rows, and those of their columns that are attributes only on request, such as `file`."""
    records, extras = [], set[str]()
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is named twice. Name each once.")
    for path in paths:
        kind = _format(path)
        text = "" if kind else read_text(path)
        try:
            if kind == "dump":
                own, added = read_dump(path, options.keep_after_end, notes)
            else:
                own, added = _workbook(path, options) if kind else read_records(text, options.message), set()
        except InputError as error:
            raise InputError(f"Cannot score {path}. {error}") from None
        if "file" not in own[0].attributes:
            added.add("file")
            for record in own:
                record.attributes.setdefault("file", str(path))
        records += [each._replace(line=f"{each.line} of {path}") for each in own] if paths[1:] else own
        extras |= added
    if HAS_ENDS in notes and HAS_NO_ENDS in notes:
        raise InputError(
            "Only some of these dumps end every message in 0. Pass --keep-after-end, to cut none."
        )
    return records, extras


def _format(path: Path) -> str | None:
    """None for text. Names are often wrong, and a dump has no ending, so the content decides."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(4)
    if start != b"PK\x03\x04":
        return "dump" if start == _OLD_TORCH_FILE else None
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(
            f"{path} is a workbook or a dump that was cut short. Copy or save it again."
        ) from None
    if any(name.endswith("/data.pkl") for name in names):
        return "dump"
    if "xl/workbook.xml" not in names:
        raise InputError(
            f"{path} is an archive, but no .xlsx workbook or dump. Unpack it, or save it as CSV."
        )
    return "workbook"


def _workbook(path: Path, options: TableOptions) -> list[Record]:
    sheets = {name: text for name, text in read_sheets(path).items() if text.strip(',"\n')}
    chosen = [name for name in sheets if column_name(options.sheet or name) == column_name(name)]
    if not chosen:
        raise InputError(f"The sheets that have cells are {list(sheets)}. Choose one with --sheet.")
    tables, lacking = {}, []
    for name in chosen:
        try:
            tables[name] = read_records(sheets[name], options.message)
        except NoMessageColumn as error:  # such as a sheet of notes
            lacking.append((len(sheets[name]), f"In sheet {name!r}: {error}"))
        except InputError as error:
            other = " If another sheet holds the table, name it with --sheet." * (len(chosen) > 1)
            raise InputError(f"In sheet {name!r}: {error}{other}") from None
    if len(tables) > 1:
        raise InputError(f"The sheets {list(tables)} each hold a table. Choose one with --sheet.")
    if not tables:
        raise InputError(max(lacking)[1])
    return tables.popitem()[1]
