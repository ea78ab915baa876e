"""Ready-made languages: regular, with any share of exceptions; the same words shuffled; and random."""

from itertools import count
from string import ascii_lowercase
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from analysis.core.errors import InputError
from analysis.core.spelling import Alphabet
from experiment.core.settings import Values
from experiment.iterated.given.tables import Row, Word
from scenarios.talk import Talk

# Neighbours differ in both sounds, so that a small vocabulary is still varied.
SYLLABLES = [
    consonants[place % len(consonants)] + "aeiou"[place % 5]
    for consonants in ("ghklmnpw", "bdfjrstvz")
    for place in range(5 * len(consonants))
]
_NAMES = {"syllables": SYLLABLES, "letters": list(ascii_lowercase)}


class _Arguments(BaseModel, extra="forbid"):
    symbols: Literal["numbers", "letters", "syllables"] | None = None
    exceptions: Annotated[float, Field(ge=0, le=1)] = 0.0


def ready_made(
    name: str, arguments: Values, talk: Talk, walks: bool, for_links: bool, rng: np.random.Generator
) -> tuple[list[Row], Alphabet | None]:
    """A word for every kind, and their alphabet. `for_links`, words are syllables by default."""
    chosen = _checked(name, arguments)
    symbols = [symbol for symbol in range(talk.vocabulary) if symbol != talk.silence]
    if len(symbols) < 2 or talk.steps is None:
        raise InputError(f"--language {name} needs two symbols and a limit on a word's length. Give a table.")
    # A walking game's words need not fill its episodes.
    length = min(talk.steps, sum(_fewest(symbols, talk))) if walks else talk.steps
    if name == "random":
        words = _distinct(len(talk.kinds), symbols, length, rng)
    else:
        words = _regular(talk, symbols, length, rng)
        for kind in rng.permutation(len(words))[: round(chosen.exceptions * len(words))]:
            others = _distinct(len(words) + 1, symbols, length, rng)
            words[kind] = next((word for word in others if word not in words), others[0])
    if name == "shuffled":
        words = [words[kind] for kind in rng.permutation(len(words))]
    default = "syllables" if for_links and len(symbols) <= len(SYLLABLES) else "numbers"
    return list(enumerate(words)), _alphabet(chosen.symbols or default, talk)


def _checked(name: str, arguments: Values) -> _Arguments:
    try:
        chosen = _Arguments(**arguments)
    except ValidationError as error:
        raise InputError(
            f"--language {name} cannot take that {error.errors()[0]['loc'][0]}. It takes symbols=numbers, "
            "letters or syllables, and exceptions, a share from 0 to 1."
        ) from None
    if chosen.exceptions and name != "regular":
        raise InputError("Only --language regular has exceptions. Leave them out.")
    return chosen


def _fewest(symbols: list[int], talk: Talk) -> list[int]:
    """How many symbols it takes to tell each attribute's values apart."""
    return [next(n for n in count(1) if len(symbols) ** n >= values) for values in talk.kinds.attributes]


def _regular(talk: Talk, symbols: list[int], length: int, rng: np.random.Generator) -> list[Word]:
    """A word is a part for each attribute's value, in the attributes' order."""
    lengths, counts = _fewest(symbols, talk), talk.kinds.attributes
    if sum(lengths) > length:
        raise InputError(
            f"A regular language needs words of {sum(lengths)} symbols here, and the game allows {length}. "
            "Allow longer words, or raise --vocabulary."
        )
    for spare in range(length - sum(lengths)):
        lengths[spare % len(lengths)] += 1
    parts = [_distinct(values, symbols, own, rng) for values, own in zip(counts, lengths, strict=True)]
    return [
        tuple(symbol for own, value in zip(parts, meaning, strict=True) for symbol in own[value])
        for meaning in talk.kinds.meanings
    ]


def _distinct(wanted: int, symbols: list[int], length: int, rng: np.random.Generator) -> list[Word]:
    """So many random words. One is repeated only if there are no more."""
    words: dict[Word, None] = {}
    while len(words) < min(wanted, len(symbols) ** length):
        words |= dict.fromkeys(map(tuple, rng.choice(symbols, (wanted, length)).tolist()))
    found = list(words)[:wanted]
    return [found[place % len(found)] for place in rng.permutation(wanted)]


def _alphabet(symbols: str, talk: Talk) -> Alphabet | None:
    if symbols == "numbers":
        return None
    names = list(_NAMES[symbols])
    if talk.silence is not None:
        names.insert(talk.silence, ".")
    if len(names) < talk.vocabulary:
        raise InputError(f"There are {symbols} for a vocabulary of {len(names)} at most. Lower --vocabulary.")
    return Alphabet(names[: talk.vocabulary], "")
