"""How often each referent is the target: a column of their table, or a file of weights."""

from pathlib import Path

import numpy as np

from analysis.core.errors import InputError
from analysis.metrics.distributions import need_distribution
from analysis.tables.chips import Chips, read_need
from analysis.tables.sheets import column_name
from analysis.tables.table import Table
from analysis.tables.values import numbers, plain_value
from scenarios.batched.referents import Referents


def take_need(table: Table, need: str | None) -> np.ndarray | None:
    """The weight of each row, if `need` names a column, which is then taken out of the `table`."""
    for name in [name for name in table.columns if need and column_name(name) == column_name(need)]:
        weights = np.array(numbers(name, table.columns.pop(name), table.places))
        for row in np.flatnonzero(weights < 0)[:1]:
            raise InputError(f"{table.places[row]} has a negative need, {weights[row]:g}. Give 0 or more.")
        return need_distribution(weights, len(weights))
    return None


def need_in_file(need: str, referents: Referents, chips: Chips | None = None) -> np.ndarray:
    """A weight for each row of the referents' own file, from weights in that order or beside their names."""
    if not (path := Path(need).expanduser()).is_file():
        raise InputError(
            f"--need is {need[:200]!r}, which is no file, and no column of a table of referents. Name one."
        )
    names = [plain_value(referents.name(kind)) for kind in referents.origins.tolist()]
    if path.suffix.lower() != ".npy":
        return read_need(path, chips or Chips(names, np.empty(0), [], "--referents", noun="referent"))
    try:
        weights = np.load(path, allow_pickle=False)
    except (ValueError, EOFError):
        raise InputError(f"{path} is not an array of numbers. Save the need with numpy.save.") from None
    return need_distribution(weights, len(names))


def with_need(referents: Referents, by_row: np.ndarray | None) -> Referents:
    """Rows that were merged into one referent add up their need."""
    if by_row is not None:
        referents.need = np.bincount(referents.origins, by_row, len(referents))
    return referents
