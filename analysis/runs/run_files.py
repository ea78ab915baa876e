"""Read the files of a run folder, and check them. docs/run-folder.md describes them."""

import gzip
import io
import math
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.spelling import Alphabet
from analysis.core.stored import (
    EPISODE_COLUMNS,
    TURN_COLUMNS,
    json_object,
    parsing,
    read_stored_json,
    reading,
    require,
)
from analysis.metrics.chance import chance_level, unrefuted

_GZIP = 16 + zlib.MAX_WBITS
_SEQUENCES = ("landmarks", "candidates", "symbols", "moves", "answer")
# The columns that each family of games adds.
_ADDED: list[set[str]] = [set(), {"landmarks", "moves", "reached"}, {"answer"}, {"candidates", "answer"}]
_MEMBERS = ("mover_member", "guide_member")  # of a population
_EPISODE_TYPES = {
    "condition": str,
    **dict.fromkeys(("episode", "mover", "guide", "target", "reached", "success", *_MEMBERS), int),
    **dict.fromkeys(_SEQUENCES, str),
    "return": float,
}

Count = Annotated[int, Field(ge=0, lt=2**63)]
Number = Annotated[float, Field(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]


class Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class Attribute(Stored):
    name: str
    values: list[str] = Field(min_length=1)


class ListedKinds(Stored):
    """The kinds that have stored words, where those are not simply every combination of values."""

    count: Count
    numbers: list[Count] = Field(min_length=1, max_length=limits.KINDS)
    values: list[list[Count]]
    names: list[str] | None = None


class Turn(Stored):
    """One message of a dialogue."""

    speaker: str
    listener: str
    knows_meaning: bool
    context: list[list[str]]  # for each column of the speaker's context, any names of its values
    vocabularies: list[PositiveInt] = Field(min_length=1)


class Game(Stored):
    attributes: list[Attribute] = Field(min_length=1, max_length=limits.COLUMNS)
    vocabulary: PositiveInt
    silence: int | None
    continuous: bool = False
    kinds: ListedKinds | None = None
    shows_withheld: bool | None = None  # whether an outside game may show withheld kinds; from format 3
    rules: dict[str, bool | int | float | None] = Field(default_factory=dict)  # of a user's batched game
    speaks_at_once: bool = True  # and not after it has heard, or seen more than the target
    symbols: list[str] | None = None  # the name of each, if a given language has letters or syllables
    separator: str = ""
    taught: tuple[Count, Count] | None = None  # of a given language: meanings taught, and all its meanings
    axes: list[str] | None = None  # if meanings are points in a space, any names of its axes
    turns: list[Turn] = []  # of a dialogue
    answers: list[list[str]] = []  # for each part of a dialogue's answer, any names of its choices

    @cached_property
    def alphabet(self) -> Alphabet | None:
        return Alphabet(self.symbols, self.separator) if self.symbols else None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        require(len({attribute.name for attribute in self.attributes}) == len(self.attributes))
        require(self.symbols is None or len(self.symbols) == self.vocabulary)
        return self

    @model_validator(mode="after")
    def _kinds_fit(self) -> Self:
        if kinds := self.kinds:
            require(
                len(set(kinds.numbers))
                == len(kinds.numbers)
                == len(kinds.values)
                == len(kinds.names or kinds.values)
            )
            require(all(map(self.has_values, kinds.values)))
        return self

    def has_values(self, values: list[int]) -> bool:
        return all(value < len(each.values) for value, each in zip(values, self.attributes, strict=True))

    def value_names(self, values: Iterable[int]) -> list[str]:
        return [each.values[value] for value, each in zip(values, self.attributes, strict=True)]

    @property
    def has_vectors(self) -> bool:
        return bool(self.kinds and self.kinds.names)

    @property
    def count(self) -> int:
        return self.kinds.count if self.kinds else math.prod(len(each.values) for each in self.attributes)


class Config(Stored):
    command: str
    versions: dict[str, str]
    settings: dict[str, Any]


class Version(Stored):
    """The code of a user's part. It is text, and is never run."""

    source: str | None
    helpers: dict[str, str]
    values: dict[str, str]


class EarlierVersion(Version):
    generations: Count = 0  # that were finished when it was replaced


class Code(Version):
    name: str
    earlier: list[EarlierVersion] = []


class Part(Code):
    setting: str
    reference: str  # its name in the settings
    arguments: dict[str, Any]

    @model_validator(mode="after")
    def _can_name_a_column(self) -> Self:
        require(self.setting != "measures" or is_plain_name(self.name))
        return self


class WithParts(Stored):
    parts: list[Part] = []  # older runs record none


class LineageConfig(Config, WithParts):
    game: Game | None
    links: dict[str, dict[str, Any]] = {}  # the arguments of each of our links, defaults included


class Score(Stored):
    success: float | None = Field(ge=0, le=1)
    return_: Number | None = Field(alias="return")
    normalised_return: Number | None
    symbols: Number | None
    distinct_symbols: Count | None
    last_reward: Number | None
    decoded: float | None = Field(None, ge=0, le=1)  # from format 2
    baseline: float | None = Field(None, ge=0, le=1)  # from format 3
    episodes: Count = Field(gt=0)


class Generation(Stored):
    model_config = ConfigDict(extra="allow")  # for the user's own measures

    generation: PositiveInt
    train_kinds: list[int] | None
    held_out_kinds: list[int] | None
    step: Count
    episodes: Count
    seconds: Number
    seen: Score
    held_out: Score | None
    held_out_hard: Score | None
    never_seen: Score | None
    all: Score | None
    with_teacher: Score | None
    scrambled: Score | None
    topsim: Number | None
    posdis: Number | None
    bosdis: Number | None
    word_change: Number | None
    causal_influence: Number | None
    causal_influence_uniform: Number | None
    ease_of_teaching: Number | None
    # From format 2.
    topsim_hamming: Number | None = None
    untrained_topsim: Number | None = None
    untrained_topsim_p95: Number | None = None
    untrained_topsim_hamming: Number | None = None
    expressivity: Number | None = None
    abbreviation: Number | None = None
    synchrony: Number | None = None
    pair_success: Number | None = None
    stranger_success: Number | None = None
    # From format 3.
    chance: float | None = Field(None, gt=0, le=1)
    guess: float | None = Field(None, gt=0, le=1)
    keeps_networks: bool | None = None  # whether a user's hand-over gave agents with older weights
    language_score: Number | None = None
    language_score_before_play: Number | None = None
    taught_language_score: Number | None = None
    taught_language_score_before_play: Number | None = None
    link: str | None = None  # its name, in a chain of links
    lesson_recall: Number | None = None
    unanswered: Number | None = None
    unpicked: Number | None = None
    look_up: Number | None = None
    round_success: Number | None = None
    entropy_given_meaning: Number | None = None
    adjusted_mutual_information: Number | None = None
    complexity: Number | None = None
    accuracy: Number | None = None
    inefficiency: Number | None = None
    gnid_to_optimum: Number | None = None
    gnid_to_people: Number | None = None

    def own_measure(self, name: str) -> float | None:
        value = (self.model_extra or {}).get(name)
        return value if isinstance(value, int | float) and abs(value) <= limits.MAGNITUDE else None

    def chance_level(self, condition: str) -> float | None:
        """What the success in this `condition` must beat. None without a score or a baseline."""
        score = getattr(self, condition)
        return chance_level(condition, score and score.baseline, self.chance, self.guess)

    @model_validator(mode="after")
    def _seen_has_a_baseline(self) -> Self:
        """Earlier formats hold the baseline of seen kinds as the scrambled score."""
        if self.scrambled and self.seen.baseline is None:
            self.seen.baseline = self.scrambled.baseline = self.scrambled.success
        return self


class Summary(Stored):
    status: str
    chance: float | None = Field(gt=0, le=1)
    never_seen_kinds: list[int]
    generations: list[Generation]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        require_counting([record.generation for record in self.generations])
        return self

    @model_validator(mode="after")
    def _each_has_a_chance(self) -> Self:
        """Earlier formats state one chance for the whole run."""
        for record in self.generations:
            if "chance" not in record.model_fields_set:
                record.chance = unrefuted(self.chance, record.seen.baseline, record.seen.episodes)
        return self


class Words(Stored):
    words: list[list[NonNegativeInt]]
    others: list[list[list[NonNegativeInt]]] = []  # a population's other members


class Meetings(Stored):
    newcomers: list[Count]
    episodes: Count
    success: list[list[float | None]] = Field(min_length=2)
    weights: list[list[Number]]
    have_met: list[list[bool]]

    @model_validator(mode="after")
    def _square(self) -> Self:
        tables: list[list] = [self.success, self.weights, self.have_met]
        require({len(each) for table in tables for each in (table, *table)} == {len(self.success)})
        require(all(member < len(self.success) for member in self.newcomers))
        return self


class Effect(Stored):
    scrambled: float = Field(ge=0, le=1)
    influence: Number


class DirectionEffect(Effect):
    speaker: str
    listener: str


class TurnEffects(Stored):
    episodes: Count
    success: float = Field(ge=0, le=1)
    turns: list[Effect]
    directions: list[DirectionEffect]


class Variations(Words):
    generation: PositiveInt
    values: list[list[Count]] = Field(min_length=2, max_length=limits.KINDS)


class CrossPlay(Stored):
    generations: list[int]
    baseline: float | None = None  # from format 3
    success: list[list[float | None]]


Document = TypeVar("Document", bound=Stored)


def read_document(path: Path, shape: type[Document]) -> Document:
    with reading(path):
        return shape.model_validate(read_stored_json(path))


def unchecked_config(folder: Path) -> dict[str, Any]:
    """A folder's config.json, unchecked. Empty if it is unreadable, which opening the folder will explain."""
    path = folder / "config.json"
    try:
        with reading(path, limits.DOCUMENT_BYTES):
            return json_object(path.read_bytes())
    except InputError:
        return {}


def is_plain_name(name: str) -> bool:
    """Whether a function's name is safe as a column, and in the name of a figure's file."""
    return name.isidentifier() or name == "<lambda>"


def read_lineage_config(path: Path) -> LineageConfig:
    config = read_document(path, LineageConfig)
    if config.game and not config.game.kinds and config.game.count > limits.KINDS:
        raise _past_limit(path, limits.KINDS, "kinds")
    return config


def read_words(
    path: Path, kinds: int, members: int, alphabet: Alphabet | None = None
) -> list[list[tuple[int, ...]]]:
    """Each member's word for each listed kind."""
    with reading(path):
        stored = read_document(path, Words)
        languages = [stored.words, *stored.others]
        require(list(map(len, languages)) == [kinds] * members)
        if alphabet:
            require(
                max(max(word, default=0) for words in languages for word in words) < len(alphabet.symbols)
            )
    if max(len(word) for words in languages for word in words) > limits.WORD_SYMBOLS:
        raise _past_limit(path, limits.WORD_SYMBOLS, "symbols in a word")
    return [list(map(tuple, words)) for words in languages]


def read_episodes(path: Path, kinds: int, condition: str | None, most: int | None = None) -> pd.DataFrame:
    """The table of scored episodes. With `most`, only so many first rows of the `condition` are read."""
    with reading(path):
        table = _read_transcript(
            _unpacked(path) if most is None else _first_rows(path, f"{condition},".encode(), most),
            usecols=EPISODE_COLUMNS.__contains__,
            dtype=_EPISODE_TYPES,
            na_filter=False,
        )
        require(set(table).difference(_MEMBERS) ^ set(_EPISODE_TYPES).difference(*_ADDED, _MEMBERS) in _ADDED)
        require(len(table) > 0 and table["target"].between(0, kinds - 1).all())
        require(table["success"].isin([0, 1]).all())
        require(not table.duplicated(["condition", "episode", "mover", "guide"]).any())
        if condition:
            table = table[table["condition"] == condition].reset_index(drop=True)
        for column in table.columns.intersection(_SEQUENCES):
            table[column] = _as_numbers(table[column], is_even="moves" in table)  # all walk equally long
    return table.astype({"success": bool})


def read_turns(path: Path, game: Game) -> pd.DataFrame:
    """The table of a dialogue's scored messages."""
    types = dict(zip(TURN_COLUMNS, (str, int, int, int, str, str, str), strict=True))
    with reading(path):
        table = _read_transcript(_unpacked(path), usecols=TURN_COLUMNS, dtype=types, na_filter=False)
        require(table["turn"].between(1, len(game.turns)).all())
        require(table["target"].between(0, game.count - 1).all())
        for column in "context", "symbols", "heard":
            table[column] = _as_numbers(table[column])
    return table


def _as_numbers(cells: pd.Series, is_even: bool = False) -> list[tuple[int, ...]]:
    """The numbers in each cell. If the column `is_even`, every cell must have equally many."""
    parsed = {text: tuple(map(int, text.split())) for text in cells.unique()}
    require(all(0 <= number < 2**63 for numbers in parsed.values() for number in numbers))
    require(not is_even or len(set(map(len, parsed.values()))) <= 1)
    return [parsed[text] for text in cells.tolist()]


def read_features(path: Path, kinds: pd.Index) -> pd.DataFrame:
    with reading(path):
        table = _read_transcript(_unpacked(path), dtype=float)
        require(min(table.shape) > 1 and (np.abs(table.to_numpy()) <= limits.MAGNITUDE).all())
        require("target" in table and table["target"].isin(kinds).all())
    return table.astype({"target": int})


def _unpacked(path: Path) -> bytes:
    content = zlib.decompressobj(wbits=_GZIP)
    with parsing():
        text = content.decompress(path.read_bytes(), limits.RUN_FILE_BYTES + 1)
    limits.check_size(path, len(text), limits.RUN_FILE_BYTES)
    require(content.eof and not content.unused_data)
    return text


def _first_rows(path: Path, start: bytes, most: int) -> bytes:
    """The heading, and lines with this `start`."""
    with parsing(), gzip.open(path) as file:
        kept = [file.readline(limits.RUN_FILE_BYTES // 100)]
        while len(kept) <= most and (text := file.read(2**16) + file.readline(limits.RUN_FILE_BYTES // 100)):
            limits.check_size(path, file.tell(), limits.RUN_FILE_BYTES)
            kept += [line for line in io.BytesIO(text) if line.startswith(start)]
    return b"".join(kept[: most + 1])


def _read_transcript(text: bytes, **options: Any) -> pd.DataFrame:
    # pandas would warn of an infinite count before refusing it.
    with parsing(), np.errstate(invalid="ignore"):
        return pd.read_csv(io.BytesIO(text), **options)


def read_cross_play(path: Path) -> pd.DataFrame:
    with reading(path):
        stored = read_document(path, CrossPlay)
        guides, movers = (pd.Index(stored.generations, name=role) for role in ("guide", "mover"))
        table = pd.DataFrame(np.array(stored.success, dtype=float), guides, movers)
    table.attrs["baseline"] = stored.baseline
    return table


def read_training(path: Path, unit: str) -> pd.DataFrame:
    """The table of logged rows. `unit` is the column that counts the run's stages: generation or round."""
    with reading(path):
        rows = list(_logged_rows(path))
        with parsing():
            table = pd.DataFrame(rows or {"step": [], unit: []}, dtype=float)
        require({"step", unit} <= set(table))
        require(not (np.abs(table.to_numpy()) > limits.MAGNITUDE).any())
        require(table["step"].between(0, 2**62).all() and table[unit].between(0, 2**62).all())
        return table.astype({"step": int, unit: int})


def _logged_rows(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        # Whatever follows the last line end is a row that a kill cut short.
        yield from (json_object(line) for line in file if line.endswith(b"\n"))


def _past_limit(path: Path, most: int, noun: str) -> InputError:
    return InputError(f"{path} has more than {most:,} {noun}. Restore it from a copy of the run.")


def require_counting(numbers: list[int]) -> None:
    require(numbers == list(range(1, len(numbers) + 1)))
