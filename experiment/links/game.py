"""What a link may know of its game and its run, and the ways in which it can stop the run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from analysis.core.errors import InputError
from analysis.core.spelling import Alphabet

Meaning = tuple[int, ...]
Word = tuple[int, ...]
Count = Annotated[int, Field(ge=1, le=1_000_000)]


class Waiting(Exception):
    """A link waits for somebody. The run stops, and can be resumed."""


class WrongAnswers(InputError):
    """A file of answers is refused, so the run still waits."""


@dataclass(frozen=True)
class LinkGame:
    """A link is given one if its constructor has a parameter `game`."""

    attributes: dict[str, list[str]]  # the names of each attribute's values
    meanings: list[Meaning]  # all of them
    vocabulary: int
    length: int  # of every word or, with `variable_length`, of the longest
    variable_length: bool
    alphabet: Alphabet
    generation: int
    is_first: bool  # whether no earlier generation was a link of this kind
    rng: np.random.Generator  # seeded by the run and the generation
    folder: Path  # for the files of the run's links. It may not exist yet
    device: str = "cpu"
    run_id: str = ""
    answers: Path | None = None  # the file that --answers names
    figures: dict[str, float] = field(default_factory=dict)  # look_up and round_success, for the record

    @property
    def symbols(self) -> range:
        """Those that a word may have. With `variable_length`, 0 ends a word, and is no part of it."""
        return range(self.variable_length, self.vocabulary)

    @property
    def symbol_names(self) -> list[str]:
        return [self.alphabet.symbols[symbol] for symbol in self.symbols]

    @property
    def word_form(self) -> str:
        """What makes a word, as in "3 of these: ga, he, ki, with nothing between them"."""
        count = f"from 1 to {self.length}" if self.variable_length else f"exactly {self.length}"
        between = "spaces" if self.alphabet.separator else "nothing"
        return f"{count} of these, with {between} between them: {', '.join(self.symbol_names)}"

    def is_word(self, word: Sequence[Any]) -> bool:
        fits = len(word) <= self.length if self.variable_length else len(word) == self.length
        return fits and all(symbol in self.symbols for symbol in word)

    def spell(self, word: Word) -> str:
        return self.alphabet.spell(word)

    def read(self, text: str) -> Word | None:
        """The word that `spell` writes so. None if the `text` is empty, or no word of this game."""
        word = self.alphabet.read(text)
        return word if word and self.is_word(word) else None

    def describe(self, meaning: Meaning) -> dict[str, str]:
        """The name of each attribute's value."""
        pairs = zip(self.attributes.items(), meaning, strict=True)
        return {name: values[value].removeprefix(f"{name}-") for (name, values), value in pairs}

    def path(self, ending: str) -> Path:
        """A file of this generation in the `folder`, which is made."""
        self.folder.mkdir(exist_ok=True)
        return self.folder / f"generation-{self.generation:03d}.{ending}"
