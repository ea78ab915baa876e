"""Writing transcripts/. docs/run-folder.md describes the files."""

import gzip
import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from analysis.core.stored import EPISODE_COLUMNS, TURN_COLUMNS
from experiment.core.recorder import stage_name
from experiment.core.run_folder import RunFolder
from experiment.iterated.meetings import Meetings
from experiment.iterated.scenario import Word
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.repeats import distinct

_ROWS_AT_ONCE = 10_000


class _Table:
    """A CSV file that is compressed as it grows."""

    def __init__(self) -> None:
        self._packed, self.has_rows = io.BytesIO(), False
        self._file = gzip.GzipFile("", "wb", 3, self._packed, mtime=0)

    def write_rows(self, rows: Iterable[Iterable[str]]) -> None:
        """Cells are numbers and our own names, so none needs quotes."""
        self._file.write("".join([",".join(row) + "\n" for row in rows]).encode())

    def write_columns(self, columns: dict[str, list[str]]) -> None:
        """More rows, and before the first their heading."""
        self.write_rows([] if self.has_rows else [list(columns)])
        self.write_rows(zip(*columns.values(), strict=True))
        self.has_rows = True

    def save(self, folder: RunFolder, name: str) -> None:
        self._file.close()
        folder.write(name, self._packed.getvalue())


class Transcript:
    """A row of `episodes` for each speaker that a score counts, and of `turns` for a dialogue's messages."""

    def __init__(self, is_dialogue: bool = False) -> None:
        self.episodes, self.turns, self._is_dialogue = _Table(), _Table(), is_dialogue

    def add(self, condition: str, played: Interaction) -> None:
        for first in range(0, len(played), _ROWS_AT_ONCE):
            self.episodes.write_columns(_columns(condition, played[first : first + _ROWS_AT_ONCE]))
        if self._is_dialogue:
            once_each = played.once_per_episode()
            for number, turn in enumerate(once_each.turns, 1):
                self.turns.write_columns(_turn_columns(condition, once_each.episode, number, turn))


def write_transcripts(
    folder: RunFolder, generation: int, languages: list[list[Word]], played: Transcript
) -> None:
    """Each member's words, and the episodes."""
    words = {"generation": generation, "words": languages[0]} | (
        {"others": languages[1:]} if languages[1:] else {}
    )
    folder.write_json(_name(generation, "words.json"), words, indent=None)
    if played.episodes.has_rows:  # a link that cannot listen plays none
        played.episodes.save(folder, _name(generation, "episodes.csv.gz"))
    if played.turns.has_rows:
        played.turns.save(folder, _name(generation, "turns.csv.gz"))


def write_turn_effects(folder: RunFolder, generation: int, effects: dict[str, Any]) -> None:
    folder.write_json(_name(generation, "dialogue.json"), {"generation": generation} | effects, indent=None)


def write_population(folder: RunFolder, generation: int, newcomers: list[int], meetings: Meetings) -> None:
    document = {"generation": generation, "newcomers": newcomers, **vars(meetings)}
    folder.write_json(_name(generation, "population.json"), document, indent=None)


def write_features(folder: RunFolder, generation: int, kinds: np.ndarray, features: np.ndarray) -> None:
    columns = ["target", *(f"feature_{index}" for index in range(features.shape[1]))]
    rows = (
        [str(kind), *(f"{x:.4g}" for x in row)] for kind, row in zip(kinds, features.tolist(), strict=True)
    )
    table = _Table()
    table.write_rows([columns, *rows])
    table.save(folder, _name(generation, "features.csv.gz"))


def is_stored(folder: RunFolder, generation: int, *endings: str) -> bool:
    return all((folder.path / _name(generation, ending)).exists() for ending in endings)


def _columns(condition: str, played: Interaction) -> dict[str, list[str]]:
    arrays: dict[str, Any] = {
        "condition": np.full(len(played), condition),
        "episode": played.episode,
        "mover": played.listener,
        "guide": played.speaker,
        "target": played.kinds,
        "symbols": played.words,
        "success": played.success.long(),
        "return": np.array(list(map("{:.4f}".format, played.reward.tolist())), object),
        **played.columns,
    }
    in_order = (name for name in EPISODE_COLUMNS if name in arrays)
    return {name: _as_text(np.asarray(arrays[name])) for name in in_order}


def _turn_columns(condition: str, episodes: Any, number: int, turn: Interaction) -> dict[str, list[str]]:
    """A row for each episode in which the turn was taken."""
    heard = (
        turn.heard if turn.end_symbol is None else turn.heard.where(turn.heard != turn.end_symbol, NO_SYMBOL)
    )
    labels = np.full(len(turn), condition), episodes, np.full(len(turn), number)
    arrays = *labels, turn.kinds, turn.context, turn.words, heard
    taken = turn.spoken.any(1).numpy()
    return {
        name: _as_text(np.asarray(each)[taken]) if taken.any() else []
        for name, each in zip(TURN_COLUMNS, arrays, strict=True)
    }


def _as_text(column: np.ndarray) -> list[str]:
    """A cell for each row. Rows of several numbers repeat often, so each distinct one is spelt only once."""
    if column.ndim == 1:
        return list(map(str, column.tolist()))
    padded = np.pad(column, ((0, 0), (0, 1)), constant_values=NO_SYMBOL)  # in case nobody spoke
    rows, places = distinct(torch.from_numpy(padded))
    texts = [" ".join([str(each) for each in row if each != NO_SYMBOL]) for row in rows.tolist()]
    return list(map(texts.__getitem__, places.tolist()))


def _name(generation: int, ending: str) -> str:
    return f"transcripts/{stage_name('generation', generation)}.{ending}"
