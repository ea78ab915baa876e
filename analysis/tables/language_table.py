"""Read anybody's language from a table: a message column, and a column for each attribute."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import get_args

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.metrics.distances import MeaningDistance
from analysis.metrics.grammars import Grammar, grammar
from analysis.metrics.shapes import ShapeDistance
from analysis.tables import columns
from analysis.tables.language_files import Meanings, read_files
from analysis.tables.messages import BRACKETED, read_messages
from analysis.tables.options import Symbols, TableOptions
from analysis.tables.shape_cells import read_shapes
from analysis.tables.sheets import column_name
from analysis.tables.table import Table
from analysis.tables.table_files import naming_file
from analysis.tables.values import categories, check_filled, numbers, plain_values


@dataclass(frozen=True)
class LanguageTable:
    """A language as read from a table, or from one group of its rows."""

    attributes: list[str]  # sorted by name, so that the order of columns changes no seeded result
    columns: list[str]  # the same, in the file's order
    meanings: list[tuple[str, ...]]  # [rows][attributes]
    messages: list[tuple[str, ...]]  # [rows][length]
    symbols: Symbols  # how messages were split; never "auto"
    notes: list[str]  # choices made in reading, and signs that the file may not say what its author meant
    meaning_distance: MeaningDistance
    by: dict[str, str]  # the group's columns and its generation's, with their values as the file spells them
    chain: tuple[str, ...]  # those values, without the generation
    generation: str | None  # the column of generations, as a key of `by`
    has_meanings: bool = True  # if not, `meanings` are empty, or hold the ids that pair rows

    @cached_property
    def grammar(self) -> Grammar:
        return grammar(self.meanings, self.messages, names=self.attributes)

    @property
    def rows(self) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        return list(zip(self.meanings, self.messages, strict=True))

    def spell(self, word: Sequence[Hashable]) -> str:
        return (" " if self.symbols == "tokens" else "").join(map(str, word))


def read_languages(
    paths: Sequence[Path], options: TableOptions, meanings: Meanings = "needed", paired_by: str | None = None
) -> list[LanguageTable]:
    """One for each group, chain after chain. docs/tables.md describes the formats and the options.

    Where `meanings` are unwanted, the column `paired_by` may stand in for them.
    """
    notes: list[str] = []
    table = read_files(paths, options, notes, meanings)
    with naming_file(paths[0], f"Cannot score {paths[0] if len(paths) == 1 else 'these files'}."):
        return _languages(table, options, list(dict.fromkeys(notes)), meanings, paired_by)


def _languages(
    table: Table, options: TableOptions, notes: list[str], meanings: Meanings, paired_by: str | None
) -> list[LanguageTable]:
    message = column_name(options.message)
    table, fixed = columns.filtered(table, options.where, message)
    grouping, generation = columns.grouping(table, options)
    attributes = [table.look_up(paired_by, "--paired-by")] if paired_by else []
    if meanings != "unwanted":
        attributes = _attributes(table, {message, *fixed, *grouping.values()}, options, notes)
    if meanings == "needed" and not attributes:
        raise InputError("There is no attribute beside the message. Add a column for each part of a meaning.")
    if message in {*attributes, *grouping.values()}:
        raise InputError(f"{message!r} holds the messages, so it cannot also be an attribute or a group.")
    table.check_for_spreadsheet_leftovers([message, *attributes, *grouping.values()], message)
    messages, symbols = read_messages(table.columns[message], table.places, options, notes)
    groups, labels = grouped_rows(table, grouping, generation, options.match_case)
    has_meanings = bool(attributes) and meanings != "unwanted"
    if has_meanings and not options.attributes and not table.from_dump:
        attributes = columns.sure_attributes(table, attributes, messages, groups, options, notes)
    distance = columns.meaning_distance(attributes, options) if has_meanings else "hamming"
    values = [
        _numbers(table, name) if _is_number(distance, at) else _values(table, name, options, notes)
        for at, name in enumerate(attributes)
    ]
    members = defaultdict(list)
    for group, said, *meaning in zip(groups, messages, *values, strict=True):
        members[group].append((tuple(meaning), said))
    languages, in_file = [], [name for name in table.columns if name in attributes]
    for group, by in labels.items():
        own, words = map(list, zip(*members[group], strict=True))
        empty = [f"Empty messages ({words.count(())}) were scored as saying nothing."] * (() in words)
        chain = tuple(by.values())[: -1 if generation else None]
        languages.append(
            LanguageTable(
                attributes,
                in_file,
                own,
                words,
                symbols,
                notes + empty,
                distance,
                by,
                chain,
                generation,
                has_meanings,
            )
        )
    return languages


def _attributes(table: Table, used: set[str], options: TableOptions, notes: list[str]) -> list[str]:
    """The columns that --attributes names, or else all that are neither ignored nor `used` otherwise."""
    ignored = {table.look_up(name, "--ignore") for name in options.ignore}
    named = {table.look_up(name, "--attributes") for name in options.attributes}
    return sorted(named or table.default_attributes(used | ignored, columns.CHOOSE_COLUMNS, notes))


def grouped_rows(
    table: Table, grouping: dict[str, str], generation: str | None, match_case: bool
) -> tuple[list[tuple[int, ...]], dict[tuple[int, ...], dict[str, str]]]:
    """Each row's group, and the groups in order, with their values as the file first spells them."""
    ranks, spellings = [], []
    for given, name in grouping.items():
        cells = table.columns[name]
        check_filled(name, cells, table.places, "", keep_na=True)
        is_generation, values = given == generation, plain_values(cells, match_case)
        order = columns.generations_in_order(values, name) if is_generation else columns.in_order(values)
        rank = {value: at for at, value in enumerate(order)}
        ranks.append([rank[value] for value in values])
        spellings.append(dict(zip(reversed(ranks[-1]), reversed(cells), strict=True)))
    groups = list(zip(*ranks, strict=True)) or [()] * len(table.places)
    if len(set(groups)) > limits.GROUPS:
        raise InputError(f"That makes over {limits.GROUPS:,} groups. Give --by fewer columns.")
    return groups, {
        group: {name: own[at] for name, own, at in zip(grouping, spellings, group, strict=True)}
        for group in sorted(set(groups))
    }


def _is_number(distance: MeaningDistance, attribute: int) -> bool:
    if isinstance(distance, list):
        return distance[attribute] != "category"
    return distance in ("euclidean", "cosine")


def _numbers(table: Table, name: str) -> list[str]:
    """A column of numbers in one spelling, which `float` reads."""
    return [repr(number).removesuffix(".0") for number in numbers(name, table.columns[name], table.places)]


def _values(table: Table, name: str, options: TableOptions, notes: list[str]) -> Sequence[str]:
    if options.meaning_distance in get_args(ShapeDistance):
        return read_shapes(name, table.columns[name], table.places, options)
    if options.meaning_distance == "hamming" and all(map(BRACKETED.fullmatch, set(table.columns[name]))):
        notes.append(
            f"Each list in {name!r} was taken as one category. To compare sets, sequences or trees, pass "
            "--meaning-distance jaccard, edit or tree-edit."
        )
    fix = f", or {columns.CHOOSE_COLUMNS}. If a mark such as NA is a real value, pass --keep-na"
    check_filled(name, table.columns[name], table.places, fix, options.keep_na)
    return categories(name, table.columns[name], table.places, notes, options.match_case)
