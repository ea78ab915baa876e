"""Read the files of a run folder, and check them against format 1. docs/run-folder.md describes them."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from analysis.errors import InputError

FORMAT = 1
CONDITIONS = ("seen", "held_out", "held_out_hard", "never_seen", "all", "with_teacher", "scrambled")
MEASURES = (
    *("topsim", "posdis", "bosdis", "word_change"),
    *("causal_influence", "causal_influence_uniform", "ease_of_teaching"),
)
EFFORT = ("step", "episodes", "seconds")
SCORES = ("success", "return", "normalised_return", "symbols", "distinct_symbols", "last_reward")
_SEQUENCES = ("landmarks", "symbols", "moves")
_EPISODE_TYPES = {
    "condition": str,
    **dict.fromkeys(("episode", "mover", "guide", "target", "reached", "success"), int),
    **dict.fromkeys(_SEQUENCES, str),
    "return": float,
}


class Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class Attribute(Stored):
    name: str
    values: list[str] = Field(min_length=1)


class Game(Stored):
    attributes: list[Attribute] = Field(min_length=1)
    vocabulary: PositiveInt
    silence: int | None


class Config(Stored):
    command: str
    versions: dict[str, str]
    settings: dict[str, Any]


class LineageConfig(Config):
    game: Game | None


class Score(Stored):
    success: float | None = Field(ge=0, le=1)
    return_: float | None = Field(alias="return")
    normalised_return: float | None
    symbols: float | None
    distinct_symbols: int | None
    last_reward: float | None
    episodes: PositiveInt


class Generation(Stored):
    generation: PositiveInt
    train_kinds: list[int] | None
    held_out_kinds: list[int] | None
    step: int
    episodes: int
    seconds: float
    seen: Score
    held_out: Score | None
    held_out_hard: Score | None
    never_seen: Score | None
    all: Score | None
    with_teacher: Score | None
    scrambled: Score | None
    topsim: float | None
    posdis: float | None
    bosdis: float | None
    word_change: float | None
    causal_influence: float | None
    causal_influence_uniform: float | None
    ease_of_teaching: float | None


class Summary(Stored):
    status: str
    chance: float | None = Field(gt=0, le=1)
    never_seen_kinds: list[int]
    generations: list[Generation]


class Words(Stored):
    words: list[list[NonNegativeInt]]


class CrossPlay(Stored):
    generations: list[int]
    success: list[list[float | None]]


Document = TypeVar("Document", bound=Stored)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading `path` into one message that names it."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Restore it from a copy of the run.") from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Make it a readable file.") from None
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"{path} is damaged. Restore it from a copy of the run.") from error


def read_document(path: Path, shape: type[Document]) -> Document:
    with reading(path):
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise InputError(
                f"{path} has format {document['format']}, but this Glossogeny reads {FORMAT}. Upgrade it."
            )
        return shape.model_validate(document)


def read_summary(path: Path) -> Summary:
    summary = read_document(path, Summary)
    with reading(path):
        numbers = [record.generation for record in summary.generations]
        require(numbers == list(range(1, len(numbers) + 1)))
    return summary


def read_words(path: Path, kinds: int) -> list[tuple[int, ...]]:
    with reading(path):
        words = read_document(path, Words).words
        require(len(words) == kinds)
    return [tuple(word) for word in words]


def read_episodes(path: Path, kinds: int, condition: str | None) -> pd.DataFrame:
    with reading(path):
        table = pd.read_csv(path, usecols=list(_EPISODE_TYPES), dtype=_EPISODE_TYPES, na_filter=False)
        require(len(table) > 0 and table["target"].between(0, kinds - 1).all())
        if condition:
            table = table[table["condition"] == condition].reset_index(drop=True)
        for column in _SEQUENCES:
            parsed = {text: tuple(map(int, text.split())) for text in table[column].unique()}
            require(len(set(map(len, parsed.values()))) <= 1)
            table[column] = [parsed[text] for text in table[column].tolist()]
    return table.astype({"success": bool})


def read_features(path: Path, kinds: int) -> pd.DataFrame:
    with reading(path):
        table = pd.read_csv(path, dtype=float).astype({"target": int})
        require(min(table.shape) > 1 and np.isfinite(table.to_numpy()).all())
        require(table["target"].between(0, kinds - 1).all())
    return table


def read_cross_play(path: Path) -> pd.DataFrame:
    with reading(path):
        stored = read_document(path, CrossPlay)
        guides, movers = (pd.Index(stored.generations, name=role) for role in ("guide", "mover"))
        return pd.DataFrame(np.array(stored.success, dtype=float), guides, movers)


def read_training(path: Path, unit: str) -> pd.DataFrame:
    """`unit` is the column that counts the run's stages: generation or round."""
    with reading(path):
        # Whatever follows the last line end is a row that a kill cut short.
        *lines, _ = path.read_bytes().split(b"\n")
        rows = [json.loads(line) for line in lines]
        table = pd.DataFrame(rows or {"step": [], unit: []}, dtype=float)
        return table.astype({"step": int, unit: int})


def require(holds: bool | np.bool_) -> None:
    if not holds:
        raise ValueError("the content does not fit the run")
