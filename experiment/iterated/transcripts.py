"""Writing transcripts/. docs/run-folder.md describes the files."""

import gzip
import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from analysis.core.stored import EPISODE_COLUMNS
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
        self._packed = io.BytesIO()
        self._file = gzip.GzipFile("", "wb", 3, self._packed, mtime=0)

    def write_rows(self, rows: Iterable[Iterable[str]]) -> None:
        """Cells are numbers and our own names, so none needs quotes."""
        self._file.write("".join([",".join(row) + "\n" for row in rows]).encode())

    def save(self, folder: RunFolder, name: str) -> None:
        self._file.close()
        folder.write(name, self._packed.getvalue())


class Transcript(_Table):
    """A row for each speaker that a score counts."""

    has_rows = False

    def add(self, condition: str, played: Interaction) -> None:
        for first in range(0, len(played), _ROWS_AT_ONCE):
            columns = _columns(condition, played[first : first + _ROWS_AT_ONCE])
            self.write_rows([] if self.has_rows else [list(columns)])
            self.write_rows(zip(*columns.values(), strict=True))
            self.has_rows = True


def write_transcripts(
    folder: RunFolder, generation: int, languages: list[list[Word]], played: Transcript
) -> None:
    """Each member's words, and the episodes."""
    words = {"generation": generation, "words": languages[0]} | (
        {"others": languages[1:]} if languages[1:] else {}
    )
    folder.write_json(_name(generation, "words.json"), words, indent=None)
    if played.has_rows:  # a link that cannot listen plays none
        played.save(folder, _name(generation, "episodes.csv.gz"))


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
