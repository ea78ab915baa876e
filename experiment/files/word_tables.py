"""The table of meanings and messages that --language names, as a run keeps it."""

import warnings
from functools import cache
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError, model_validator

from analysis.core.errors import InputError
from analysis.core.stored import require
from analysis.tables.columns import in_order
from analysis.tables.language_table import read_languages
from analysis.tables.options import TableOptions
from experiment.core.settings import Values

_LISTS = ("columns", "attributes", "ignore", "where")
_OPTIONS = ("message", *_LISTS, "sheet", "symbols", "keep_na", "match_case")
_HOW = "For --language, such flags go in --language-args, as in message=word attributes=colour,shape."


class WordTable(BaseModel):
    """A row for each word. A meaning may have several rows, and a repeated row counts as often."""

    attributes: list[str]  # in the file's order
    meanings: list[list[str]]
    words: list[list[str]]
    is_spaced: bool  # whether the file has spaces between symbols

    @model_validator(mode="after")
    def _rows_fit(self) -> "WordTable":
        require(len(self.meanings) == len(self.words) and all(self.words))
        require(set(map(len, self.meanings)) == {len(self.attributes)})
        return self

    @property
    def values(self) -> list[list[str]]:
        """Each attribute's values, in order."""
        return list(map(in_order, zip(*self.meanings, strict=True)))

    @property
    def symbols(self) -> list[str]:
        return in_order(symbol for word in self.words for symbol in word)


def read_word_table(path: Path, arguments: Values) -> WordTable:
    """`arguments` are flags of `glossogeny score`, which say how to read the file."""
    options = _options(arguments)
    try:
        table, *others = read_languages([path], options)
    except InputError as error:
        message = str(error).replace(f"Cannot score {path}.", f"Cannot teach {path}.")
        raise InputError(f"{message} {_HOW}" if "--" in message else message) from None
    if others:
        column, value = next(iter(table.by.items()))
        raise InputError(
            f"{path} has {1 + len(others)} languages. Choose one: --language-args where={column}={value}."
        )
    for meaning in (meaning for meaning, word in table.rows if not word):
        raise InputError(
            f"{path} has no word for {' '.join(meaning)}. Give it one, or remove its row if it has none."
        )
    for note in table.notes:
        _warn_once(path, note)
    order = list(map(table.attributes.index, table.columns))
    rows = sorted(([meaning[place] for place in order], list(word)) for meaning, word in table.rows)
    meanings, words = map(list, zip(*rows, strict=True))
    return WordTable(
        attributes=table.columns, meanings=meanings, words=words, is_spaced=table.symbols == "tokens"
    )


def _options(arguments: Values) -> TableOptions:
    for name in arguments.keys() - set(_OPTIONS):
        raise InputError(f"A table as --language has no argument {name!r}. It takes: {', '.join(_OPTIONS)}.")
    listed = {
        name: value.split(",")
        for name, value in arguments.items()
        if name in _LISTS and isinstance(value, str)
    }
    try:
        return TypeAdapter(TableOptions).validate_python(arguments | listed)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--language-args cannot take that {fault['loc'][0]}. {fault['msg']}.") from None


@cache
def _warn_once(path: Path, note: str) -> None:
    """A file is read to check the settings, and again for each run that they start."""
    warnings.warn(f"{path}: {note}", stacklevel=1)
