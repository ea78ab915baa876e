"""The flags that say how a table is read and scored. `analysis.score` and `analysis.report` share them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from analysis.core.errors import InputError
from analysis.metrics.distances import Correlation, MessageDistance
from analysis.metrics.segmentation import THRESHOLD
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
    """hamming sums over the attributes; euclidean and cosine take them as one vector. jaccard, edit and
    tree-edit compare the sets, sequences or trees in one column. Or module:function."""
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


@dataclass(frozen=True, kw_only=True)
class NamingOptions(TableOptions):
    chip: str | None = None
    """The column of the chips that people named. With it, each language's efficiency is scored."""
    chips: Path | None = None
    """A table of the chips' names, and then their coordinates. By default, the World Color Survey's 330."""
    count: str | None = None
    """The column that says how often a row's word was given for its chip. By default, once."""


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(NamingOptions):
    blur: float | None = None
    """The standard deviation of the noise with which a chip is perceived. For colours in CIELAB, 8."""
    need: str = "uniform"
    """How often each chip is meant: uniform; capacity, which the languages imply; or a file of weights."""
    write_need: Path | None = None
    """A new CSV file for the need, with a weight for each chip."""
    turn_hues: tuple[int, ...] = ()
    """As a control, also score each language turned round the survey's grid by so many hue columns."""
    messages_only: bool = False
    """Score the messages without meanings. If the file has no header, each row is a message."""
    paired_by: str | None = None
    """Score the messages without meanings, and pair the rows of two generations by this column of ids."""
    segment_threshold: float = THRESHOLD
    """The rise in branching entropy, in bits, at which a message is cut into segments."""


Options = TypeVar("Options", bound=TableOptions)


def from_keywords(kind: type[Options], **keywords: Any) -> Options:
    """Options from Python, where a list may be one value and a path may be text."""
    from pydantic import TypeAdapter, ValidationError  # slow to import, and not needed by the command

    defaults = vars(kind())
    for name in keywords.keys() - defaults.keys():
        raise InputError(f"There is no option {name!r}. The options are {', '.join(defaults)}.")
    for name, value in keywords.items():
        value = str(value) if isinstance(value, Path) else value
        keywords[name] = [value] if defaults[name] == () and isinstance(value, str | int) else value
    try:
        return TypeAdapter(kind).validate_python(keywords)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"The option {fault['loc'][0]} cannot be {fault['input']!r:.60}. {fault['msg']}."
        ) from None


def gathered(argv: Sequence[str] | None, kind: type[TableOptions] = TableOptions) -> list[str]:
    """With `--by a --by b` as `--by a b`. Left to itself, the parser keeps only the last."""
    lists = {flag_of(name): list[str]() for name, default in vars(kind()).items() if default == ()}
    target = others = list[str]()
    for word in sys.argv[1:] if argv is None else argv:
        flag, _, value = word.partition("=")
        if word.startswith("--"):
            target = lists.get(flag, others)
        target += [word] if target is others or flag not in lists else [value] * bool(value)
    return others + [word for flag, values in lists.items() if values for word in (flag, *values)]


def flag_of(option: str) -> str:
    return f"--{option.replace('_', '-')}"
