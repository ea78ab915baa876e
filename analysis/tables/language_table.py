"""Read anybody's language from a table: a message column, and a column for each attribute."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.metrics.distances import MeaningDistance
from analysis.metrics.grammars import Grammar, grammar
from analysis.tables import columns
from analysis.tables.columns import plain_value
from analysis.tables.messages import read_messages
from analysis.tables.options import Symbols, TableOptions
from analysis.tables.table_files import read_rows
from analysis.tables.table_records import Record, column_name

SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|UNCALCULATED)!)")
MISSING_MARKS = {"nan", "n/a", "null", "inf", "infinity"}
TOTAL_LABELS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class LanguageTable:
    """A language as read from a table, or from one group of its rows."""

    attributes: list[str]  # sorted by name, so that the order of columns changes no seeded result
    meanings: list[tuple[str, ...]]  # [rows][attributes]
    messages: list[tuple[str, ...]]  # [rows][length]
    symbols: Symbols  # how messages were split; never "auto"
    notes: list[str]  # choices made in reading, and signs that the file may not say what its author meant
    meaning_distance: MeaningDistance
    by: dict[str, str]  # the group's columns and its generation's, with their values as the file spells them
    chain: tuple[str, ...]  # those values, without the generation

    @cached_property
    def grammar(self) -> Grammar:
        return grammar(self.meanings, self.messages, names=self.attributes)

    @property
    def rows(self) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        return list(zip(self.meanings, self.messages, strict=True))

    def spell(self, word: Sequence[Hashable]) -> str:
        return (" " if self.symbols == "tokens" else "").join(map(str, word))


def read_languages(paths: Sequence[Path], options: TableOptions) -> list[LanguageTable]:
    """One for each group, chain after chain. docs/tables.md describes the formats and the options."""
    if not paths:
        raise InputError("Name a file to score, before any flag that takes several values.")
    notes: list[str] = []
    records, extras = read_rows(list(paths), options, notes)
    try:
        return _languages(records, extras, options, list(dict.fromkeys(notes)))
    except InputError as error:
        raise InputError(f"Cannot score {paths[0] if len(paths) == 1 else 'these files'}. {error}") from None


def _languages(
    records: list[Record], extras: set[str], options: TableOptions, notes: list[str]
) -> list[LanguageTable]:
    names = sorted({name for record in records for name in record.attributes})
    records = columns.filtered(records, options.where, names)
    grouping = {name: columns.look_up(name, names, "--by") for name in options.by}
    if generation := options.generation:
        grouping = {name: own for name, own in grouping.items() if own != column_name(generation)}
        grouping[generation] = columns.look_up(generation, names, "--generation")
    attributes = _attribute_names(records, names, {*grouping.values(), *extras}, options, notes)
    used = {*attributes, *grouping.values()}
    for record in records:  # what is not read may hold anything
        for name in record.attributes.keys() - used:
            del record.attributes[name]
    check_for_spreadsheet_leftovers(records)
    distance = columns.meaning_distance(attributes, options)
    kinds = (
        distance
        if isinstance(distance, list)
        else ["" if distance in ("euclidean", "cosine") else "category"] * len(attributes)
    )
    values = [
        _attribute_values(records, name, options.match_case, notes)
        if kind == "category"
        else _numbers(records, name)
        for name, kind in zip(attributes, kinds, strict=True)
    ]
    meanings = list(zip(*values, strict=True))
    messages, symbols = read_messages(records, options.symbols, notes)
    tables = []
    for by, rows in _groups(records, grouping, options):
        own, said, own_notes = [meanings[row] for row in rows], [messages[row] for row in rows], list(notes)
        if empty := said.count(()):
            own_notes.append(f"Empty messages ({empty}) were scored as saying nothing.")
        if not options.attributes and extras <= {"file"}:  # a dump's columns are no guess
            own_notes += columns.posing_as_attributes(attributes, own)
        chain = tuple(by.values())[: -1 if generation else None]
        tables.append(LanguageTable(attributes, own, said, symbols, own_notes, distance, by, chain))
    return tables


def _groups(
    records: list[Record], grouping: dict[str, str], options: TableOptions
) -> Iterator[tuple[dict[str, str], list[int]]]:
    """Each group's values and rows. `grouping` has the columns by the names that the user gave."""
    groups, places, spellings = defaultdict(list), [], []
    for given, name in grouping.items():
        cells = _cells(records, name, "")
        plain = {cell: cell if options.match_case else plain_value(cell) for cell in set(cells)}
        is_generation, values = given == options.generation, list(plain.values())
        order = columns.generations_in_order(values, name) if is_generation else columns.in_order(values)
        ranks = {value: rank for rank, value in enumerate(order)}
        places.append([ranks[plain[cell]] for cell in cells])
        spellings.append({ranks[plain[cell]]: cell for cell in reversed(cells)})
    for row, *key in zip(range(len(records)), *places, strict=True):
        groups[tuple(key)].append(row)
    if len(groups) > limits.GROUPS:
        raise InputError(f"That makes over {limits.GROUPS:,} groups. Give --by fewer columns.")
    for group in sorted(groups):
        yield (
            {name: own[rank] for name, own, rank in zip(grouping, spellings, group, strict=True)},
            groups[group],
        )


def _attribute_names(
    records: list[Record], names: list[str], others: set[str], options: TableOptions, notes: list[str]
) -> list[str]:
    """`others` are no attributes unless they are named as such."""
    ignored = {columns.look_up(name, names, "--ignore") for name in options.ignore}
    if options.attributes:
        return sorted({columns.look_up(name, names, "--attributes") for name in options.attributes})
    tested = {column_name(re.split("!?=", test)[0]) for test in options.where}
    varied = {
        name for name in tested if len({plain_value(each.attributes.get(name, "")) for each in records}) > 1
    }
    attributes = [name for name in names if name not in ignored | others | (tested - varied)]
    for name in [name for name in attributes if name.startswith("unnamed ")]:
        numbered = [
            (each.attributes.get("file"), each.attributes[name])
            for each in records
            if name in each.attributes
        ]
        if (
            name != "unnamed 1"
            or len(set(numbered)) < len(numbered)
            or not all(n.isdigit() for _, n in numbered)
        ):
            raise InputError(
                f"Column {name.split()[-1]} has values but no name. Name it in the header, "
                f'or leave it out with --ignore "{name}".'
            )
        attributes.remove(name)
        notes.append("The unnamed first column holds row numbers, and was left out.")
    if not attributes:
        raise InputError("There is no attribute beside the message. Add a column for each part of a meaning.")
    return attributes


def _cells(records: list[Record], name: str, or_else: str) -> list[str]:
    cells = [record.attributes.get(name, "") for record in records]
    if "" in cells:
        raise InputError(
            f"Line {records[cells.index('')].line} has no value for {name!r}. "
            f"Fill it in, or remove the row{or_else}."
        )
    return cells


def _numbers(records: list[Record], name: str) -> list[str]:
    """In one spelling, which `float` reads."""
    cells = _cells(records, name, "")
    numbers = {cell: columns.as_number(cell) for cell in dict.fromkeys(cells)}
    for cell in (cell for cell, number in numbers.items() if number is None):
        raise InputError(
            f"Line {records[cells.index(cell)].line} has {cell[:60]!r} for {name!r}, which is not clearly a "
            "number. Write it with a decimal point, and no unit or mark for thousands."
        )
    return [repr(numbers[cell]).removesuffix(".0") for cell in cells]


def _attribute_values(records: list[Record], name: str, match_case: bool, notes: list[str]) -> list[str]:
    cells = _cells(records, name, f', or choose the columns with --attributes or --ignore "{name}"')
    values: dict[str, str] = {}
    spellings: dict[str, str] = {}
    merged = ""
    for cell in sorted(set(cells)):
        value = " ".join(cell.split()) if match_case else plain_value(cell)
        values[cell] = value
        if spellings.setdefault(value, cell) != cell:
            merged = f"{spellings[value]!r} and {cell!r}"
    if merged:
        notes.append(f"In {name!r}, spellings such as {merged} were taken as one value; see --match-case.")
    column = [values[cell] for cell in cells]
    notes.extend(_doubts_about_column(records, name, column))
    return column


def _doubts_about_column(records: list[Record], name: str, column: list[str]) -> Iterator[str]:
    """Any text can be a value, so a slip cannot be rejected. It can be pointed out."""
    counts = Counter(column)
    if len(counts) == len(column) and len(records[0].attributes) > 1:
        yield f'{name!r} differs in every row. If it only labels rows, pass --ignore "{name}".'
    if len(counts) == 1 < len(column):
        yield f'{name!r} is the same in every row. If it is no part of a meaning, pass --ignore "{name}".'
    if marks := sorted(MISSING_MARKS & set(map(str.casefold, counts))):
        yield f"In {name!r}, {marks[0]!r} was scored as a value. Remove its rows if it marks missing data."
    yield from possible_slips(name, counts)


def possible_slips(name: str, counts: Counter[str]) -> Iterator[str]:
    lone = sorted(value for value, count in counts.items() if count == 1)
    if lone and len(lone) <= 2 <= len(counts) - len(lone):
        yield f"In {name!r}, most values recur but these occur once: {lone}. Check them for typing slips."


def check_for_spreadsheet_leftovers(records: list[Record]) -> None:
    for line, message, attributes in records:
        for cell in (message, *attributes.values()):
            if isinstance(cell, str) and SPREADSHEET_ERROR.fullmatch(cell):
                raise InputError(
                    f"Line {line} holds the spreadsheet error {cell}. Correct or remove the row, and save it."
                )
    *body, last = records
    cells = {
        name: cell for name, cell in last.attributes.items() if cell.casefold().strip(":") in TOTAL_LABELS
    }
    for name, cell in cells.items():
        if all(record.attributes.get(name) != cell for record in body):
            raise InputError(
                f"Line {last.line} looks like a row of totals ({cell!r}). Remove it, or move it up if real."
            )
