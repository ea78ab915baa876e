"""Split a table's messages into symbols, and refuse those that a spreadsheet has rewritten."""

import re
from collections.abc import Sequence

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.tables.options import Symbols, TableOptions
from analysis.tables.values import WHOLE_DECIMAL

# As programs write a missing value. Case matters, since na is a common syllable.
MISSING_MARKS = {"NA", "<NA>", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"}
# How a spreadsheet shows a long run of digits that it took for a number.
SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d+[eE]\+\d+")
DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")  # as a workbook's is read
BRACKETED = re.compile(r"\[.*\]|\(.*\)", re.DOTALL)


def read_messages(
    cells: Sequence[str | tuple[str, ...] | None],
    places: Sequence[str],
    options: TableOptions,
    notes: list[str],
) -> tuple[list[tuple[str, ...]], Symbols]:
    """Each row's symbols, and how they were told apart. A tuple is split already, and None is no message."""
    texts: dict[str, str] = {}  # with the place where each first is
    for cell, place in zip(cells, places, strict=True):
        if cell is None:
            raise InputError(
                f'{place} has no "message" that is text or a list. Use "" for silence, or leave the row out '
                "with --where."
            )
        if cell in MISSING_MARKS and not options.keep_na:
            raise InputError(
                f"{place} has the message {cell!r}, which usually marks a missing one. Leave such rows out "
                f"with --where '{options.message}!={cell}', or pass --keep-na if it is a word."
            )
        if isinstance(cell, str):
            texts.setdefault(cell, place)
    for text in filter(DATE.fullmatch, texts):
        raise InputError(
            f"{texts[text]}: a message became the date {text}. Format the column as text, and retype it."
        )
    symbols = options.symbols
    if symbols == "auto":
        if set(cells) == {""}:
            raise InputError("Every message is empty. Fill them in, or pass --symbols if nothing was said.")
        _check_for_spreadsheet_numbers(texts)
        _check_for_printed_lists(texts)
        symbols = _tell_symbols([cell for cell in cells if isinstance(cell, str)], texts, notes)
    return [_split(cell or (), place, symbols) for cell, place in zip(cells, places, strict=True)], symbols


def _check_for_spreadsheet_numbers(texts: dict[str, str]) -> None:
    fix = "Export the column as text, or pass --symbols characters if the messages are as they were said."
    for text, place in texts.items():
        if SCIENTIFIC_NOTATION.fullmatch(text) or WHOLE_DECIMAL.fullmatch(text):
            raise InputError(f"{place}: the message {text!r} looks like digits saved as a number. {fix}")
    said = sorted(filter(None, texts), key=len)
    are_numbers = all(text.isdigit() and (text == "0" or text[0] != "0") for text in said)
    # 0 is a symbol, and more than an end mark, yet it starts no longer message.
    has_zeros = any("0" in text for text in said) and not all(text.endswith("0") for text in said)
    if are_numbers and has_zeros and len(said[0]) < len(said[-1]):
        raise InputError(f"{texts[said[0]]}: the message {said[0]!r} may have lost leading zeros. {fix}")


def _check_for_printed_lists(texts: dict[str, str]) -> None:
    """pandas saves a list as "[0, 2]", whose brackets and commas would pass for parts of symbols."""
    said = list(filter(None, texts))
    if said and all(map(BRACKETED.fullmatch, said)):
        raise InputError(
            f"{texts[said[0]]}: the message {said[0][:60]!r} looks like a list that was saved as text. Write "
            "its symbols with only spaces between them, or pass --symbols if the brackets really are said."
        )


def _tell_symbols(messages: list[str], places: dict[str, str], notes: list[str]) -> Symbols:
    """Tokens if messages have spaces, unless the file seems to mix the two ways of writing."""
    spaced = [message for message in messages if len(message.split()) > 1]
    if not spaced:
        return "characters" if messages else "tokens"
    vocabulary = {token for message in spaced for token in message.split()}
    # A long unspaced message is either one token or several characters. Use elsewhere settles which.
    unclear = [each for each in messages if len(each.split()) == 1 < len(each) and each not in vocabulary]
    if unclear and (len(unclear) >= len(spaced) or all(len(token) == 1 for token in vocabulary)):
        raise InputError(
            f"{places[spaced[0]]} has spaces in its message ({spaced[0][:60]!r}) but others such as "
            f"{unclear[0][:60]!r} have none, so it is unclear what a symbol is. Pass --symbols characters "
            "to ignore spaces, or --symbols tokens to split at them."
        )
    if unclear:
        notes.append(
            f"Messages were split at spaces, so {len(unclear):,} such as {unclear[0][:60]!r} are one "
            "symbol each. If letters are the symbols, pass --symbols characters."
        )
    return "tokens"


def _split(message: str | tuple[str, ...], place: str, symbols: Symbols) -> tuple[str, ...]:
    if isinstance(message, str):
        tokens = message.split()
        message = tuple(tokens if symbols == "tokens" else "".join(tokens))
    if len(message) > limits.MESSAGE_SYMBOLS:
        raise InputError(
            f"{place} has a message of {len(message):,} symbols, and the limit is "
            f"{limits.MESSAGE_SYMBOLS:,}. Shorten it, or remove the row."
        )
    return message
