"""What cells stand for: one value for all its spellings, a number, or a missing value."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence

from analysis.core.errors import InputError

NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
WHOLE_DECIMAL = re.compile(r"(-?\d+)[.,]0{1,2}")
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_MISSING_MARKS = {"na", "<na>", "n/a", "nan", "null", "inf", "-inf", "infinity", "?"}


def plain_value(cell: str) -> str:
    """One spelling for cells that differ only in case, spacing or the way a whole number is written."""
    value = " ".join(cell.split())
    value = whole[1] if (whole := WHOLE_DECIMAL.fullmatch(value)) else value
    value = unicodedata.normalize("NFKC", value).casefold()
    if "e+" in value and NUMBER.fullmatch(value) and not is_fraction(value):  # as numpy.savetxt writes
        return str(int(float(value.replace(",", "."))))
    return value


def plain_values(cells: Sequence[Hashable], match_case: bool = False) -> list[str]:
    """The `plain_value` of each cell of a column or, with `match_case`, its text as it is."""
    values = {cell: str(cell) if match_case else plain_value(str(cell)) for cell in set(cells)}
    return [values[cell] for cell in cells]


def is_fraction(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) and not float(cell.replace(",", ".")).is_integer()


def as_number(cell: str) -> float | None:
    """With a decimal point or comma. None if it is no finite number, or could be either 1234 or 1.234."""
    text = cell.replace("\N{MINUS SIGN}", "-").removesuffix("°").strip()
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) and not _THOUSANDS_OR_DECIMAL.fullmatch(text) else None


def numbers(name: str, cells: Sequence[str], places: Sequence[str]) -> list[float]:
    """A column in which every cell must be a number."""
    check_filled(name, cells, places, "", keep_na=False)
    known = {}
    # Beside 0,5 or 12,34, the comma of 1,234 is a decimal mark too.
    has_commas = any("," in cell and as_number(cell) is not None for cell in set(cells))
    for cell in dict.fromkeys(cells):
        if (number := as_number(cell.replace(",", ".") if has_commas else cell)) is None:
            raise InputError(
                f"{places[cells.index(cell)]} has {cell[:60]!r} for {name!r}, which is not clearly a "
                "number. Write it with a decimal point, and no unit or mark for thousands."
            )
        known[cell] = number
    return [known[cell] for cell in cells]


def check_filled(name: str, cells: Sequence[str], places: Sequence[str], fix: str, keep_na: bool) -> None:
    """Refuse an empty cell, and unless `keep_na` a mark such as R's NA. `fix` names a further way out."""
    for cell in dict.fromkeys(cells):
        if not cell.strip() or (not keep_na and plain_value(cell) in _MISSING_MARKS):
            raise InputError(
                f"{places[cells.index(cell)]} has {repr(cell) if cell else 'no value'} for {name!r}. "
                f"Fill in the missing value, or remove the row{fix}."
            )


def categories(
    name: str, cells: Sequence[str], places: Sequence[str], notes: list[str], match_case: bool = False
) -> list[str]:
    """An attribute's value in each row, with the spellings of one value merged."""
    column = plain_values([" ".join(cell.split()) for cell in cells], match_case)
    values = dict(sorted(set(zip(cells, column, strict=True))))
    firsts: dict[str, str] = {}
    if merged := [cell for cell, value in values.items() if firsts.setdefault(value, cell) != cell]:
        pair = f"{firsts[values[merged[-1]]]!r} and {merged[-1]!r}"
        notes.append(f"In {name!r}, spellings such as {pair} were taken as one value.")
    counts = Counter(column)
    lone = sorted(value for value, count in counts.items() if count == 1)
    for value in lone:
        if not match_case and (bare := value.removeprefix("# ").rstrip(".,;:")) != value and bare in counts:
            raise InputError(
                f"{places[column.index(value)]} has {value!r} for {name!r}, where other rows have {bare!r}. "
                "Correct it, or rename it if it is another value."
            )
    if lone and len(lone) <= 2 <= len(counts) - len(lone):
        notes.append(f"In {name!r}, most values recur but these occur once: {lone}. Check them for slips.")
    return column
