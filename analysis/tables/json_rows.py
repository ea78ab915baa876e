"""The rows of JSON Lines, or of one JSON array. Numbers stay text, so that they read as in a CSV file."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from analysis.core.errors import InputError
from analysis.tables.sheets import Row, Sheet, check_length, check_names, column_name

_COMMENT = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_START = re.compile(r"\s*(\{(?!\s*\d)|\[\s*[{\[\]])")  # {0, 1} is an edge
_FLAT_ARRAY = re.compile(r'\s*\[(\s*"|([-\d.,\s]|null|NaN)*\][ \t]*(\n|$))')
_NEXT_VALUE = re.compile(r"\S")
_WHOLE_FLOAT = re.compile(r"^(-?[0-9]+)\.0+$")
_FIX = 'Give an object for each row, on a line of its own or in one array, as orient="records" does.'


def is_json(text: str, key: str | None = None) -> bool:
    """Where there are messages, under a `key`, a flat array may be one of them."""
    text = _COMMENT.sub("", text)
    return bool(_START.match(text) or (key and _FLAT_ARRAY.match(text)))


def read_json(text: str, key: str | None) -> Sheet:
    """Objects name their own columns. An array of arrays is read as the lines of a CSV file are."""
    items = list(_values(_COMMENT.sub("", text)))
    if len(items) == 1 and isinstance(array := items[0][1], list):
        check_length(len(array), "rows")
        items = [(f"Line {number} of the array", item) for number, item in enumerate(array, start=1)]
    elif len(items) == 1 and not _is_one_row(items[0][1], key):
        keys = ", ".join(items[0][1])[:60]
        raise InputError(
            f"It holds one JSON object, and no table: its keys ({keys!r}) may be whole columns, or parts of "
            f"a document. {_FIX}"
        )
    if all(isinstance(item, list) for _, item in items):
        return Sheet([_row(place, list(map(_text, item))) for place, item in items], is_json=True)
    if key and all(isinstance(item, str) for _, item in items):  # a message each
        return Sheet([_row(place, [_text(item)]) for place, item in items])
    names: dict[str, None] = {}
    for place, item in items:
        if not isinstance(item, dict):
            raise InputError(f"{place} is not a JSON object. {_FIX}")
        if item.keys() - names.keys():
            names |= dict.fromkeys(item)
            check_names(list(names), place)
    rows = [
        _row(place, [_message(item.get(n), place) if n == key else _text(item.get(n)) for n in names])
        for place, item in items
    ]
    return Sheet(rows, list(names))


def _values(text: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value, with the line on which it starts."""

    def as_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        """Left to itself, the json module keeps the last of two fields with one name."""
        names = [column_name(_text(name)) for name, _ in fields]
        if len(set(names)) < len(names):
            check_names(names, f"Line {line}" if text[start] == "{" else "An object of the array")
        return {name: value for name, (_, value) in zip(names, fields, strict=True)}

    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=as_object
    )
    line, start, end, count = 1, 0, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line, start, count = line + text.count("\n", start, found.start()), found.start(), count + 1
        check_length(count, "rows")
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            fault = f"{error.msg}: line {error.lineno}, column {error.colno}"
            raise InputError(f"Line {line} is not valid JSON ({fault}). {_FIX}") from None
        except RecursionError:
            raise InputError(f"Line {line} nests JSON too deeply. Flatten it.") from None
        yield f"Line {line}", value


def _is_one_row(fields: dict[str, Any], key: str | None) -> bool:
    """Whether a file's only object is a row. Lists of one length, side by side, are columns."""
    if key not in fields:
        return bool(fields) and not any(isinstance(each, list | dict) for each in fields.values())
    lengths = {len(each) if isinstance(each, list) else 0 for each in fields.values()}
    are_columns = len(fields) > 1 and len(lengths) == 1 and min(lengths) > 3
    return not are_columns and not isinstance(fields[key], dict)


def _row(place: str, cells: list[Any]) -> Row:
    return Row(place, cells, " ".join(cell for cell in cells if isinstance(cell, str)))


def _message(said: Any, place: str) -> str | tuple[str, ...] | None:
    if not isinstance(said, list):
        return _text(said) if isinstance(said, str) else None
    if None in said:
        raise InputError(f"{place} has null or NaN among its symbols. Leave it out, or write a symbol.")
    return tuple(_WHOLE_FLOAT.sub(r"\1", _text(symbol)) for symbol in said)


def _text(value: Any) -> str:
    if isinstance(value, str):  # Escapes such as \u0308 were still ASCII when the file was composed.
        return unicodedata.normalize("NFC", value.strip())
    return "" if value is None else json.dumps(value, sort_keys=True)
