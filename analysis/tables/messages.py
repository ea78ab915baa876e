"""Split a table's messages into symbols, and refuse those that a spreadsheet has rewritten."""

import re

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.tables.columns import WHOLE_DECIMAL
from analysis.tables.options import Symbols
from analysis.tables.table_records import NO_MESSAGE, Record

# How a spreadsheet shows a long run of digits that it took for a number.
SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d+[eE]\+\d+")
DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")  # as a workbook's is read
BRACKETED = re.compile(r"\[.*\]|\(.*\)", re.DOTALL)


def read_messages(
    records: list[Record], symbols: Symbols, notes: list[str]
) -> tuple[list[tuple[str, ...]], Symbols]:
    """Each record's symbols, and how they were told apart."""
    for record in (each for each in records if each.message == NO_MESSAGE):
        raise InputError(
            f'Line {record.line} has no "message" that is text or a list. Use "" for silence, or leave the '
            "row out with --where."
        )
    _check_for_spreadsheet_numbers(records, symbols, notes)
    if symbols == "auto":
        _check_for_printed_lists(records)
        symbols = _tell_symbols(records, notes)
    return [_split(record, symbols) for record in records], symbols


def _check_for_spreadsheet_numbers(records: list[Record], symbols: Symbols, notes: list[str]) -> None:
    texts: dict[str, int | str] = {}  # with the line where each first is
    for line, message, _ in records:
        if isinstance(message, str):
            texts.setdefault(message, line)
    for text in filter(DATE.fullmatch, texts):
        raise InputError(
            f"Line {texts[text]}: a message became the date {text}. Format the column as text, and retype it."
        )
    rewritten = [
        text for text in texts if SCIENTIFIC_NOTATION.fullmatch(text) or WHOLE_DECIMAL.fullmatch(text)
    ]
    if symbols == "auto" and rewritten:
        text = rewritten[0]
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


def _tell_symbols(records: list[Record], notes: list[str]) -> Symbols:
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
    if unclear and (len(unclear) >= len(spaced) or all(len(token) == 1 for token in vocabulary)):
        with_spaces, without = spaced[0][0], unclear[0]
        raise InputError(
            f"Line {with_spaces.line} has spaces in its message ({with_spaces.message[:60]!r}) but line "
            f"{without.line} has none ({without.message[:60]!r}), so it is unclear what a symbol is. Pass "
            "--symbols characters to ignore spaces, or --symbols tokens to split at them."
        )
    if unclear:
        notes.append(
            f"Messages were split at spaces, so {len(unclear):,} such as {unclear[0].message[:60]!r} are one "
            "symbol each. If letters are the symbols, pass --symbols characters."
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
