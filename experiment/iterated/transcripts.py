"""Writing transcripts/. docs/run-folder.md describes the files."""

import csv
import gzip
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from experiment.core.recorder import stage_name
from experiment.core.run_folder import RunFolder, write_atomically
from experiment.iterated.episodes import Episodes
from experiment.iterated.measures import Word

_COLUMNS = (
    *("condition", "episode", "mover", "guide", "target", "landmarks"),
    *("symbols", "moves", "reached", "success", "return"),
)


def write_words(folder: RunFolder, generation: int, words: list[Word]) -> None:
    folder.write_json(
        _name(generation, "words.json"), {"generation": generation, "words": words}, indent=None
    )


def write_episodes(folder: RunFolder, generation: int, played: Mapping[str, Episodes]) -> None:
    """One row for each mover that a score counts."""
    rows = (row for condition, episodes in played.items() for row in _rows(condition, episodes))
    _write_table(folder, _name(generation, "episodes.csv.gz"), _COLUMNS, rows)


def write_features(folder: RunFolder, generation: int, kinds: np.ndarray, features: np.ndarray) -> None:
    columns = ["target", *(f"feature_{index}" for index in range(features.shape[1]))]
    rows = ([kind, *(f"{x:.4g}" for x in row)] for kind, row in zip(kinds, features.tolist(), strict=True))
    _write_table(folder, _name(generation, "features.csv.gz"), columns, rows)


def _rows(condition: str, episodes: Episodes) -> Iterable[Sequence[Any]]:
    scenes = episodes.scenes
    world, mover = counted = np.nonzero(scenes.focal)
    return zip(
        [condition] * len(world),
        world.tolist(),
        mover.tolist(),
        scenes.guides[counted].tolist(),
        scenes.target_kinds[counted].tolist(),
        _spaced(np.take_along_axis(scenes.landmark_kinds[world], scenes.slots[counted], axis=1)),
        _spaced(episodes.symbols[counted]),
        _spaced(episodes.moves[counted]),
        scenes.landmark_kinds[world, episodes.reached[counted]].tolist(),
        episodes.successes[counted].astype(int).tolist(),
        [f"{total:.4f}" for total in episodes.earned[counted].sum(-1).tolist()],
        strict=True,
    )


def _spaced(numbers: np.ndarray) -> list[str]:
    names = np.array([str(number) for number in range(numbers.max() + 1)], dtype=object)
    return [" ".join(row) for row in names[numbers].tolist()]


def _write_table(folder: RunFolder, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
    write_atomically(folder.path / name, gzip.compress(text.getvalue().encode(), compresslevel=3, mtime=0))


def _name(generation: int, ending: str) -> str:
    return f"transcripts/{stage_name('generation', generation)}.{ending}"
