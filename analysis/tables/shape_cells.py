"""Read a set, a sequence or a tree from one cell: `red circle`, `["a", "b"]` or `(and red (not blue))`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from analysis.core.errors import InputError
from analysis.metrics.shapes import Whole
from analysis.tables.options import TableOptions
from analysis.tables.values import check_filled, plain_value

_QUOTED = r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'"""
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_DEEPEST, _MOST_ITEMS = 50, 1000


def read_shapes(name: str, cells: Sequence[str], places: Sequence[str], options: TableOptions) -> list[Whole]:
    """The meaning in each cell of the column `name`. Commas part its items if it has any, or else spaces."""
    firsts = dict(zip(reversed(cells), reversed(places), strict=True))
    has_commas = any(re.search("[,;|]", re.sub(_QUOTED, "", cell)) for cell in firsts)
    tokens = re.compile(rf"{_QUOTED}|[][(){{}}]|[^][(){{}},;|\s][^][(){{}},;|{'' if has_commas else ' '}]*")
    meanings = {}
    for cell in dict.fromkeys(cells):
        fix = ", or write [] if the meaning is empty"
        check_filled(name, [cell], [firsts[cell]], fix, options.keep_na)
        try:
            items = _nested(tokens.findall(" ".join(cell.split())), options)
            meanings[cell] = Whole.of(items, options.meaning_distance)
        except InputError as error:
            raise InputError(f"{firsts[cell]} has {cell[:60]!r} for {name!r}. {error}") from None
    if len(meanings) > 1 and all(len(each.leaves()) <= len(each.content) <= 1 for each in meanings.values()):
        raise InputError(f"No meaning in {name!r} has two items. Put spaces or commas between them.")
    return [meanings[cell] for cell in cells]


def _nested(tokens: list[str], options: TableOptions) -> list[Any]:
    if len(tokens) > _MOST_ITEMS:
        raise InputError(f"That is over {_MOST_ITEMS:,} items. Shorten it, or remove the row.")
    open_lists: list[list[Any]] = [[]]
    awaited = []
    for token in tokens:
        if token in _CLOSING:
            open_lists[-1].append(inner := list[Any]())
            open_lists.append(inner)
            awaited.append(_CLOSING[token])
        elif token not in _CLOSING.values():
            open_lists[-1].append(_item(token.strip(), options))
        elif awaited[-1:] == [token]:
            del open_lists[-1], awaited[-1]
        else:
            raise InputError(f"Its {token} closes nothing. Match the brackets.")
        if len(awaited) > _DEEPEST:
            raise InputError(f"It nests over {_DEEPEST} deep. Flatten it.")
    if awaited:
        raise InputError(f"It lacks a {awaited[-1]}. Match the brackets.")
    [items] = open_lists
    return items[0] if len(items) == 1 and isinstance(items[0], list) else items


def _item(token: str, options: TableOptions) -> str:
    if re.fullmatch(_QUOTED, token):
        try:
            token = json.loads(token)
        except ValueError:
            token = token[1:-1]
    elif token.startswith((":", '"')):
        raise InputError("It has named fields or an open quote. Write a list of items, which may be lists.")
    elif token in ("null", "None", "NA", "NaN", "nan") and not options.keep_na:
        raise InputError(f"{token} usually marks a missing item. Leave it out, or pass --keep-na.")
    return token if options.match_case else plain_value(token)
