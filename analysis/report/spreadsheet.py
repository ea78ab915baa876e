"""A study's results as CSV, with condition names that a spreadsheet leaves as text."""

import csv
import io
import re
from contextlib import suppress

import pandas as pd
from pandas.api.types import is_numeric_dtype

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?"
)
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+"
# Names that start with a letter, and that a spreadsheet or pandas still takes for a value.
_VALUE = re.compile(
    rf"true|false|none|null|nan?|n/a|inf(inity)?|({_WEEKDAY})?({_MONTH})\W*\d[\d\W]*([ap]m)?", re.IGNORECASE
)


def results_csv(results: pd.DataFrame) -> bytes:
    named = results[[name for name in results if not is_numeric_dtype(results[name])]]
    table = results.assign(**named.map(_as_text))
    # Some spreadsheets also split at these, and what follows could then start a formula.
    splits = any(re.search("[;\t\r]", str(name)) for name in set(named.to_numpy().ravel()))
    quoting = csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL
    text = table.to_csv(index=False, lineterminator="\n", quoting=quoting)
    # Excel needs the byte-order mark to see UTF-8. Plain ASCII is spared it, since it trips simple readers.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def cells_in(table: bytes) -> set[tuple[str, ...]]:
    """The conditions and seeds that such a file has rows for."""
    with suppress(csv.Error):
        return {
            tuple(row[:2])
            for row in csv.reader(io.StringIO(table.decode("utf-8-sig", "replace"), newline=""))
        }
    return set()


def _as_text(cell: object) -> object:
    is_risky = isinstance(cell, str) and cell and (not cell[0].isalpha() or _VALUE.fullmatch(cell.strip()))
    return f"'{cell}" if is_risky else cell
