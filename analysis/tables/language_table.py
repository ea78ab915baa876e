"""Read anybody's language from a table: a message column, and a column for each attribute."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.text_files import read_text
from analysis.tables.table_records import Record, column_name, read_records

Symbols = Literal["auto", "characters", "tokens"]

# How a spreadsheet shows a long run of digits that it took for a number.
SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d+[eE]\+\d+")
WHOLE_DECIMAL = re.compile(r"(-?\d+)[.,]0{1,2}")
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)")
BRACKETED = re.compile(r"\[.*\]|\(.*\)", re.DOTALL)
MISSING_MARKS = {"nan", "n/a", "null", "inf", "infinity"}
TOTAL_LABELS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class LanguageTable:
    """A language as read from a file."""

    attributes: list[str]  # sorted by name, so that the order of columns changes no seeded result
    meanings: list[tuple[str, ...]]  # [rows][attributes]
    messages: list[tuple[str, ...]]  # [rows][length]
    symbols: Symbols  # how messages were split; never "auto"
    notes: list[str]  # choices made in reading, and signs that the file may not say what its author meant


def read_language(
    path: Path, symbols: Symbols = "auto", ignore: Sequence[str] = (), match_case: bool = False
) -> LanguageTable:
    """Read a CSV, TSV or JSON Lines file. docs/metrics.md describes the formats and the options."""
    text = read_text(path)
    try:
        return _language(read_records(text), symbols, ignore, match_case)
    except InputError as error:
        raise InputError(f"Cannot score {path}. {error}") from None


def plain_value(cell: str) -> str:
    """One spelling for cells that differ only in case, spacing or a whole number's decimal zeros."""
    value = " ".join(cell.split())
    value = whole[1] if (whole := WHOLE_DECIMAL.fullmatch(value)) else value
    return unicodedata.normalize("NFKC", value).casefold()


def _language(
    records: list[Record], symbols: Symbols, ignore: Sequence[str], match_case: bool
) -> LanguageTable:
    notes: list[str] = []
    check_for_spreadsheet_leftovers(records)
    attributes = _attribute_names(records, [column_name(name) for name in ignore], notes)
    columns = [_attribute_values(records, name, match_case, notes) for name in attributes]
    _check_for_spreadsheet_numbers(records, symbols, notes)
    if symbols == "auto":
        _check_for_printed_lists(records)
        symbols = _tell_symbols(records)
    messages = [_split(record, symbols) for record in records]
    if empty := messages.count(()):
        notes.append(f"Empty messages ({empty}) were scored as saying nothing.")
    return LanguageTable(attributes, list(zip(*columns, strict=True)), messages, symbols, notes)


def _attribute_names(records: list[Record], ignore: list[str], notes: list[str]) -> list[str]:
    names = sorted({name for record in records for name in record.attributes})
    for name in ignore:
        if name not in names:
            raise InputError(f"There is no column {name!r} to ignore. The attribute columns are {names}.")
    attributes = [name for name in names if name not in ignore]
    for name in [name for name in attributes if name.startswith("unnamed ")]:
        cells = {record.attributes.get(name, "") for record in records}
        if name != "unnamed 1" or len(cells) < len(records) or not all(map(str.isdigit, cells)):
            raise InputError(
                f"Column {name.split()[-1]} has values but no name. Name it in the header, "
                f'or leave it out with --ignore "{name}".'
            )
        attributes.remove(name)
        notes.append("The unnamed first column holds row numbers, and was left out.")
    if not attributes:
        raise InputError("There is no attribute beside the message. Add a column for each part of a meaning.")
    return attributes


def _attribute_values(records: list[Record], name: str, match_case: bool, notes: list[str]) -> list[str]:
    cells = [record.attributes.get(name, "") for record in records]
    if "" in cells:
        raise InputError(
            f"Line {records[cells.index('')].line} has no value for {name!r}. Fill it in, remove the row, "
            f'or leave the column out with --ignore "{name}".'
        )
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
                    f"Line {line} holds the spreadsheet error {cell}. Correct or remove the row."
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


def _check_for_spreadsheet_numbers(records: list[Record], symbols: Symbols, notes: list[str]) -> None:
    texts = {record.message: record.line for record in reversed(records) if isinstance(record.message, str)}
    rewritten = [
        text for text in texts if SCIENTIFIC_NOTATION.fullmatch(text) or WHOLE_DECIMAL.fullmatch(text)
    ]
    if symbols == "auto" and rewritten:
        text = min(rewritten, key=texts.__getitem__)
        raise InputError(
            f"Line {texts[text]}: the message {text!r} looks like digits that were saved as a number. Export "
            "the column as text, or pass --symbols characters if each character really is a symbol."
        )
    digits_only = all(text.isdigit() and (text == "0" or text[0] != "0") for text in texts)
    if digits_only and len(set(map(len, texts))) > 1:
        notes.append(
            "Messages are digits of unequal length. Check that no spreadsheet cut their leading zeros."
        )


def _check_for_printed_lists(records: list[Record]) -> None:
    """pandas saves a list as "[0, 2]", whose brackets and commas would pass for parts of symbols."""
    texts = [(line, message) for line, message, _ in records if isinstance(message, str) and message]
    if texts and all(BRACKETED.fullmatch(message) for _, message in texts):
        line, message = texts[0]
        raise InputError(
            f"Line {line}: the message {message[:60]!r} looks like a list that was saved as text. Write its "
            "symbols with only spaces between them, or pass --symbols if the brackets really are said."
        )


def _tell_symbols(records: list[Record]) -> Symbols:
    """Tokens if messages have spaces, unless the file seems to mix the two ways of writing."""
    texts = [(record, record.message.split()) for record in records if isinstance(record.message, str)]
    spaced = [(record, tokens) for record, tokens in texts if len(tokens) > 1]
    if not spaced:
        return "characters" if texts else "tokens"
    vocabulary = {token for _, tokens in spaced for token in tokens}
    # A long unspaced message is either one token or several characters. Use elsewhere settles which.
    unclear = [
        record
        for record, tokens in texts
        if len(tokens) == 1 and len(tokens[0]) > 1 and tokens[0] not in vocabulary
    ]
    if unclear and (len(unclear) > len(spaced) or all(len(token) == 1 for token in vocabulary)):
        with_spaces, without = spaced[0][0], unclear[0]
        raise InputError(
            f"Line {with_spaces.line} has spaces in its message ({with_spaces.message[:60]!r}) but line "
            f"{without.line} has none ({without.message[:60]!r}), so it is unclear what a symbol is. Pass "
            "--symbols characters to ignore spaces, or --symbols tokens to split at them."
        )
    return "tokens"


def _split(record: Record, symbols: Symbols) -> tuple[str, ...]:
    message = record.message
    if isinstance(message, str):
        tokens = message.split()
        message = tuple(tokens if symbols == "tokens" else "".join(tokens))
    if len(message) > limits.MESSAGE_SYMBOLS:
        raise InputError(
            f"Line {record.line} has a message of {len(message):,} symbols, and the limit is "
            f"{limits.MESSAGE_SYMBOLS:,}. Shorten it, or remove the row."
        )
    return message
