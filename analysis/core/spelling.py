"""Words as text: symbols in a row, with a dot for silence, and with spaces if there are more than ten."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from analysis.core.errors import InputError

_NOTHING = "(silence)"


@dataclass(frozen=True)
class Alphabet:
    """The letters or syllables in which a game's words are written, in place of numbers."""

    symbols: Sequence[str]  # each symbol's name, by its number. That of silence, or of an end, is a dot
    separator: str  # a space, or nothing if no name starts with another

    def spell(self, word: Sequence[int]) -> str:
        return self.separator.join(self.symbols[symbol] for symbol in word)

    def read(self, text: str) -> tuple[int, ...] | None:
        """The inverse of `spell`. None if the `text` has anything but these symbols."""
        text = unicodedata.normalize("NFC", text)
        if all(name == name.lower() for name in self.symbols):  # a phone capitalises the first letter
            text = text.lower()
        numbers = {name: number for number, name in enumerate(self.symbols) if name}
        pattern = "|".join([*map(re.escape, numbers), r"\S"])
        names = text.split() if self.separator else re.findall(pattern, text)
        return tuple(map(numbers.__getitem__, names)) if numbers.keys() >= set(names) else None


def spell(word: Sequence[int], vocabulary: int, silence: int | None, alphabet: Alphabet | None = None) -> str:
    length = max((place for place, symbol in enumerate(word, 1) if symbol != silence), default=0)
    return spell_all(word[:length], vocabulary, silence, alphabet) or _NOTHING


def spell_all(
    symbols: Sequence[Any], vocabulary: int, silence: int | None, alphabet: Alphabet | None = None
) -> str:
    """With any silence at the end."""
    if alphabet:
        return alphabet.spell(symbols)
    return (" " if vocabulary > 10 else "").join("." if each == silence else str(each) for each in symbols)


def read_word(
    text: str, vocabulary: int, silence: int | None, alphabet: Alphabet | None = None
) -> tuple[int, ...]:
    """The inverse of `spell`, without the silence at the end. Spaces and commas may part any numbers."""
    if alphabet:
        if (word := alphabet.read(text.replace(_NOTHING, ""))) is None:
            raise InputError(f"{text!r} is not a word here. Its symbols are {' '.join(alphabet.symbols)}.")
        return word
    spaced = text.replace(_NOTHING, "").replace(",", " ")
    tokens = spaced.split() if vocabulary > 10 else list("".join(spaced.split()))
    known = {str(symbol): symbol for symbol in range(vocabulary)}
    known |= {} if silence is None else {".": silence, "·": silence}
    for token in tokens:
        if token not in known:
            raise InputError(f"{token!r} is not a symbol. Type numbers from 0 to {vocabulary - 1}.")
    return tuple(known[token] for token in tokens)


def named(names: Sequence[Sequence[str]], numbers: Sequence[int]) -> str:
    """Some `numbers` as text, each by the `names` of its place if it has one there."""
    by_place = [*names, *[()] * len(numbers)]
    return ", ".join(own[n] if n < len(own) else str(n) for own, n in zip(by_place, numbers, strict=False))
