"""Words as text: symbols in a row, with a dot for silence, and with spaces if there are more than ten."""

from collections.abc import Hashable, Sequence

from analysis.core.errors import InputError

_NOTHING = "(silence)"


def spell(word: Sequence[int], vocabulary: int, silence: int | None) -> str:
    return spell_all(word, vocabulary, silence).rstrip(". ") or _NOTHING


def spell_all(symbols: Sequence[Hashable], vocabulary: int, silence: int | None) -> str:
    """With any silence at the end."""
    return (" " if vocabulary > 10 else "").join("." if each == silence else str(each) for each in symbols)


def read_word(text: str, vocabulary: int, silence: int | None) -> tuple[int, ...]:
    """The inverse of `spell`, without the silence at the end. Spaces and commas may part any symbols."""
    spaced = text.replace(_NOTHING, "").replace(",", " ")
    tokens = spaced.split() if vocabulary > 10 else list("".join(spaced.split()))
    known = {str(symbol): symbol for symbol in range(vocabulary)}
    known |= {} if silence is None else {".": silence, "·": silence}
    for token in tokens:
        if token not in known:
            raise InputError(f"{token!r} is not a symbol. Type numbers from 0 to {vocabulary - 1}.")
    return tuple(known[token] for token in tokens)
