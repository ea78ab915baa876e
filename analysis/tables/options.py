"""The flags that say how a table is read and scored. `analysis.score` and `analysis.report` share them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from analysis.metrics.distances import Correlation, MessageDistance
from analysis.metrics.topography import MAX_ROWS

Symbols = Literal["auto", "characters", "tokens"]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    message: str = "message"
    """The column that holds the messages."""
    columns: tuple[str, ...] = ()
    """Names for the columns of a file that has no header, from left to right."""
    attributes: tuple[str, ...] = ()
    """The columns that make up a meaning. Needed where one may be an id, a participant or a measurement."""
    ignore: tuple[str, ...] = ()
    """Columns that are not attributes, such as an id."""
    where: tuple[str, ...] = ()
    """Keep only rows with COLUMN=VALUE, or COLUMN!=VALUE. Of several values for one column, any will do."""
    by: tuple[str, ...] = ()
    """Score the rows apart for each value of these columns, such as a chain's number. `file` is one too."""
    generation: str | None = None
    """The column of generations. Each is scored apart, and beside the one before."""
    sheet: str | None = None
    """The sheet to read, of a workbook that has several tables."""
    symbols: Symbols = "auto"
    """What a symbol is. `auto` takes tokens if messages have spaces, and characters if not."""
    silence: str | None = None
    """A symbol that bosdis, length, context independence and best matching leave out."""
    keep_after_end: bool = False
    """In a dump from EGG, keep the end symbol and all that follows it, as EGG's own metrics do."""
    keep_na: bool = False
    """Read NA, NaN, null and the like as real words and values. By default they are refused as missing."""
    match_case: bool = False
    """Keep attribute values apart that differ only as Red and red, or 1 and 1.0, do."""
    quantities: tuple[str, ...] = ()
    """Attributes that topsim compares by their difference, over their range."""
    circular: tuple[str, ...] = ()
    """Angles, as COLUMN=PERIOD. Topsim compares them by the shorter arc, over half the period."""
    meaning_distance: str = "hamming"
    """hamming sums over the attributes; euclidean and cosine take them as one vector. Or module:function."""
    message_distance: MessageDistance = "edit"
    """Edit distance over the mean length, over the longer one, or raw; or the places that differ."""
    correlation: Correlation = "spearman"
    """The correlation that topsim takes between the two distances."""
    shuffles: int | None = None
    """Shuffles behind each baseline. By default 999, or 99 with more than 200 meanings."""
    max_rows: int = MAX_ROWS
    """With more distinct rows than this, topsim uses a sample of this size."""
    seed: int = 0
    """Picks the shuffles and the sample."""


def gathered(argv: Sequence[str] | None) -> list[str]:
    """With `--by a --by b` as `--by a b`. Left to itself, the parser keeps only the last."""
    lists = {f"--{name}": list[str]() for name, default in vars(TableOptions()).items() if default == ()}
    target = others = list[str]()
    for word in sys.argv[1:] if argv is None else argv:
        flag, _, value = word.partition("=")
        if word.startswith("--"):
            target = lists.get(flag, others)
        target += [word] if target is others or flag not in lists else [value] * bool(value)
    return others + [word for flag, values in lists.items() if values for word in (flag, *values)]
