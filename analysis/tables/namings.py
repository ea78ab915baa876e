"""Read people's namings: a row for each answer, with the chip that was shown and the word that was said."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from analysis.core.errors import InputError
from analysis.tables import columns
from analysis.tables.chips import Chips, read_chips
from analysis.tables.language_files import read_files
from analysis.tables.language_table import grouped_rows
from analysis.tables.messages import read_messages
from analysis.tables.options import NamingOptions, from_keywords
from analysis.tables.sheets import column_name
from analysis.tables.table import Table
from analysis.tables.table_files import naming_file
from analysis.tables.values import check_filled, numbers

# Columns that would make the scores wrong if they were passed over.
_LANGUAGE = re.compile(r"lang(uage)?([\W_].*|id|nr|no)?")
_COUNT = re.compile(r"n|p|counts?|freq(uency)?|prob(ability)?|weight|share|proportion")


class Naming(NamedTuple):
    by: dict[str, str]  # the columns that tell the languages apart, with this one's values
    probabilities: np.ndarray  # [chips, words]
    answers: float


def load_namings(*files: str | PathLike[str], chip: str = "chip", **options: Any) -> dict[str, np.ndarray]:
    """Each language's naming [chips, words], from tables with a row for each answer.

    `chip` is the column of chips, and `options` are flags of `glossogeny score`, such as `message` and `by`.
    A language is known by its values in the columns `by`, as text, or else by the first file's name.
    """
    settings, paths = from_keywords(NamingOptions, chip=chip, **options), list(map(Path, files))
    namings = read_namings(paths, settings, read_chips(settings.chips), [])
    return {", ".join(each.by.values()) or paths[0].name: each.probabilities for each in namings}


def read_namings(
    paths: Sequence[Path], options: NamingOptions, chips: Chips, notes: list[str]
) -> list[Naming]:
    """A naming for each group of rows. Choices that were made in reading are added to the `notes`."""
    table = read_files(paths, options, notes)
    with naming_file(paths[0], f"Cannot score {paths[0] if len(paths) == 1 else 'these files'}."):
        return _namings(table, options, chips, notes)


def _namings(table: Table, options: NamingOptions, chips: Chips, notes: list[str]) -> list[Naming]:
    message, chip = column_name(options.message), table.look_up(options.chip or "", "--chip")
    count = options.count and table.look_up(options.count, "--count")
    table, _ = columns.filtered(table, options.where, message)
    grouping, generation = columns.grouping(table, options)
    if len({message, chip, *grouping.values()}) < 2 + len(set(grouping.values())):
        raise InputError("Words, chips and groups each need a column of their own. Check --chip and --by.")
    _check_unused(table, {message, chip, count, *grouping.values()}, options, notes)
    table.check_for_spreadsheet_leftovers([message, chip, *grouping.values()], message)
    check_filled(chip, table.columns[chip], table.places, "", keep_na=True)
    shown, said = chips.rows_of(table.columns[chip], table.places), _word_numbers(table, options, notes)
    if lacking := [chips.names[row] for row in np.setdiff1d(range(len(chips.names)), shown)]:
        raise InputError(
            f"No row has the chip {lacking[0]}: the table lacks {len(lacking)} of the {len(chips.names)} in "
            f"{chips.source}. Add rows, which may have no answer, or list the chips shown in --chips."
        )
    weights = np.array(numbers(count, table.columns[count], table.places)) if count else np.ones(len(said))
    for row in np.flatnonzero(weights < 0)[:1]:
        raise InputError(f"{table.places[row]} has a negative {count!r}. Give 0 or more.")
    groups, labels = grouped_rows(table, grouping, generation, options.match_case)
    places = {group: place for place, group in enumerate(labels)}
    languages, is_answer = np.array([places[group] for group in groups]), (said >= 0) & (weights > 0)
    namings, gaps = [], []
    for place, by in enumerate(labels.values()):
        rows, label = np.flatnonzero((languages == place) & is_answer), ", ".join(by.values()) or "the table"
        if not len(rows):
            raise InputError(f"There is no answer for {label}. Leave it out with --where.")
        words, numbered = np.unique(said[rows], return_inverse=True)
        counts = np.zeros((len(chips.names), len(words)))
        np.add.at(counts, (shown[rows], numbered), weights[rows])
        answers, is_unnamed = float(counts.sum()), ~counts.any(1)
        counts[is_unnamed] = 1
        gaps += [f"{is_unnamed.sum()} in {label}"] * bool(is_unnamed.any())
        namings.append(Naming(by, counts / counts.sum(1, keepdims=True), answers))
    if gaps:
        listed = "; ".join(gaps[:10]) + "; and more" * (len(gaps) > 10)
        notes.append(f"A chip that nobody named was given to all words equally. Such chips: {listed}.")
    return namings


def _word_numbers(table: Table, options: NamingOptions, notes: list[str]) -> np.ndarray:
    """The number of each row's word, or -1 for no answer. A word is a whole cell."""
    cells = table.columns[column_name(options.message)]
    firsts = dict(zip(reversed(cells), reversed(table.places), strict=True))
    firsts.pop(None, None)  # JSON's null
    whole = NamingOptions(message=options.message, keep_na=options.keep_na, symbols="tokens")
    words = dict(
        zip(firsts, read_messages(list(firsts), list(firsts.values()), whole, notes)[0], strict=True)
    )
    order = {word: number for number, word in enumerate(sorted(set(words.values()) - {()}))}
    if len({" ".join(word).casefold() for word in order}) < len(order):
        notes.append("Some words differ only in letter case, and were kept apart.")
    by_cell = {cell: order.get(word, -1) for cell, word in words.items()}
    said = np.array([by_cell.get(cell, -1) for cell in cells])
    notes += [f"Rows without an answer ({(said < 0).sum():,}) were left out."] * bool((said < 0).any())
    return said


def _check_unused(table: Table, used: set[str | None], options: NamingOptions, notes: list[str]) -> None:
    used = {*used, *table.optional, *(table.look_up(name, "--ignore") for name in options.ignore)}
    unused = [name for name, cells in table.columns.items() if name not in used and len(set(cells)) > 1]
    for name in unused:
        for pattern, job, flag in (_LANGUAGE, "languages", "--by"), (_COUNT, "counts", "--count"):
            if pattern.fullmatch(name):
                raise InputError(
                    f"The column {name!r} seems to hold {job}. Give it to {flag}, or --ignore it."
                )
    notes += [f"Answers were pooled over {', '.join(map(repr, unused))}."] * bool(unused)
