"""The chips that people named, as points with a blur, and files that give each chip's need."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis import colour
from analysis.core.errors import InputError
from analysis.metrics.distributions import need_distribution
from analysis.tables.columns import in_order
from analysis.tables.sheets import Sheet, find_header
from analysis.tables.table import Table, as_table
from analysis.tables.table_files import naming_file, read_sheet
from analysis.tables.values import as_number, check_filled, numbers, plain_values

CIELAB = (["l", "a", "b"], ["l*", "a*", "b*"])
_WEIGHTS = ("need", "weight", "prior", "probability", "frequency")
_MOST_CHIPS = 2000  # The bound's time grows with the cube of this.


@dataclass(frozen=True)
class Chips:
    """The meanings of a naming task."""

    names: list[str]  # numbers by size, and then the rest
    points: np.ndarray  # [chips, coordinates]
    coordinates: list[str]  # their names
    source: str  # for errors
    noun: str = "chip"  # for one of them, and for a column of their names

    @property
    def are_colours(self) -> bool:
        return self.coordinates in CIELAB

    @property
    def are_the_surveys(self) -> bool:
        return np.array_equal(self.points, colour.points())

    def rows_of(self, cells: Sequence[str], places: Sequence[str]) -> np.ndarray:
        """The row of the chip that each of the `cells` names. Refuses a chip that there is not."""
        rows, names = {name: row for row, name in enumerate(self.names)}, _chip_names(cells)
        for name in dict.fromkeys(names):
            if name not in rows:
                at = names.index(name)
                raise InputError(
                    f"{places[at]} has the {self.noun} {cells[at][:60]!r}, which {self.source} lacks: its "
                    f"{self.noun}s run from {self.names[0]} to {self.names[-1]}. Correct it"
                    f"{', or give other chips with --chips' * (self.noun == 'chip')}."
                )
        return np.array([rows[name] for name in names])


def read_chips(path: Path | None) -> Chips:
    """A table with the chips' names first, and then their coordinates. None is the World Color Survey's."""
    if path is None:
        names = [str(number + 1) for number in range(colour.CHIPS)]
        return Chips(names, colour.points(), CIELAB[0], "the World Color Survey")
    with naming_file(path, f"Cannot read the chips in {path}."):
        table = as_table(read_sheet(path))
        name, *others = sorted(table.default_attributes((), "remove it", []), key=lambda each: each != "chip")
        lab = next((each for each in CIELAB if set(each) <= {name, *others}), None)
        if name in (lab or ()) or not others or any("." in cell for cell in _chip_names(table.columns[name])):
            raise InputError("Give it a first column of the chips' names, and then their coordinates.")
        names = _distinct_chips(table, name)
        if len(names) > _MOST_CHIPS:
            raise InputError(f"It has {len(names):,} chips, and the limit is {_MOST_CHIPS:,}. Keep fewer.")
        points = np.array([numbers(each, table.columns[each], table.places) for each in lab or others]).T
    order = in_order(names)
    return Chips(order, points[list(map(names.index, order))], lab or others, str(path))


def read_need(path: Path, chips: Chips) -> np.ndarray:
    """The need [chips], from a column of weights: in the chips' order, or beside a column of chips."""
    with naming_file(path, f"Cannot read the need in {path}."):
        table = _with_header(read_sheet(path))
        # pandas's index is either row numbers or the chips.
        row_numbers = [str(row) for row in range(len(table.places))]
        is_index = {
            name: len(table.columns) > 2 or table.columns[name] == row_numbers for name in table.optional
        }
        names = [name for name in table.columns if not is_index.get(name)]
        weight = next((name for name in names if name in _WEIGHTS), names[-1])
        noun = chips.noun
        chip = [noun] if noun in names and weight in _WEIGHTS else [name for name in names if name != weight]
        if len(chip) > 1 or weight == noun:
            raise InputError(f"It has the columns {names}. Give it one called {noun} and one called need.")
        weights = np.array(numbers(weight, table.columns[weight], table.places))
        for row in np.flatnonzero(weights < 0)[:1]:
            raise InputError(f"{table.places[row]} has a negative need, {weights[row]:g}. Give 0 or more.")
        if chip:
            given = set(_distinct_chips(table, chip[0]))
            rows = chips.rows_of(table.columns[chip[0]], table.places)
            weights = np.bincount(rows, weights, len(chips.names))
            if lacking := [name for name in chips.names if name not in given]:
                raise InputError(
                    f"It has {len(given)} weights for {len(chips.names)} {noun}s, and none for {noun} "
                    f"{lacking[0]}. Give each {noun} one, which may be 0."
                )
        return need_distribution(weights, len(chips.names))


def write_need(path: Path, need: np.ndarray, chips: Chips) -> None:
    """A new CSV file with the columns chip and need. A file that has just that already is left as it is."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [("chip", "need"), *zip(chips.names, need.tolist(), strict=True)]
    )
    try:
        with path.open("xb") as file:
            file.write(text.getvalue().encode())
    except FileExistsError:
        if not (path.is_file() and path.read_bytes() == text.getvalue().encode()):
            raise InputError(f"{path} exists. Move it, or give --write-need another name.") from None


def _with_header(sheet: Sheet) -> Table:
    """A file of weights may have none."""
    start = find_header(sheet.rows)
    if sheet.names or start is None:
        return as_table(sheet)
    first = sheet.rows[start]
    if not first.cells[0] or as_number(first.filled[-1]) is None:
        return as_table(sheet)
    rows = [row for row in sheet.rows[start:] if row.filled]
    for row in (row for row in rows if len(row.filled) != min(2, len(first.filled))):
        raise InputError(
            f"{row.place} has {len(row.filled)} cells. Give each weight a line, and put it last."
        )
    return as_table(Sheet(rows, ["chip", "need"][-len(first.filled) :]))


def _distinct_chips(table: Table, column: str) -> list[str]:
    check_filled(column, table.columns[column], table.places, "", keep_na=True)
    names, seen = _chip_names(table.columns[column]), set()
    for name, place in zip(names, table.places, strict=True):
        if name in seen:
            raise InputError(f"{place} has the {column} {name!r} a second time. Keep one row for each.")
        seen.add(name)
    return names


def _chip_names(cells: Sequence[str]) -> list[str]:
    """007 and 7.0 are both chip 7."""
    return [(name.lstrip("0") or "0") if name.isdigit() else name for name in plain_values(cells)]
