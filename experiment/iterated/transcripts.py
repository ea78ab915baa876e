"""Writing transcripts/. docs/run-folder.md describes the files."""

import csv
import gzip
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from analysis.core.stored import EPISODE_COLUMNS, write_atomically
from experiment.core.recorder import stage_name
from experiment.core.run_folder import RunFolder
from experiment.iterated.measures import Meetings
from experiment.iterated.scenario import NO_SYMBOL, Episodes, Word


def write_transcripts(
    folder: RunFolder, generation: int, languages: list[list[Word]], played: Mapping[str, Episodes]
) -> None:
    """Each member's words, and a row for each speaker that a score counts."""
    words = {"generation": generation, "words": languages[0]} | (
        {"others": languages[1:]} if languages[1:] else {}
    )
    folder.write_json(_name(generation, "words.json"), words, indent=None)
    tables = [_columns(condition, episodes) for condition, episodes in played.items()]
    rows = (row for table in tables for row in zip(*table.values(), strict=True))
    _write_table(folder, _name(generation, "episodes.csv.gz"), list(tables[0]), rows)


def write_population(folder: RunFolder, generation: int, newcomers: list[int], meetings: Meetings) -> None:
    document = {"generation": generation, "newcomers": newcomers, **vars(meetings)}
    folder.write_json(_name(generation, "population.json"), document, indent=None)


def write_features(folder: RunFolder, generation: int, kinds: np.ndarray, features: np.ndarray) -> None:
    columns = ["target", *(f"feature_{index}" for index in range(features.shape[1]))]
    rows = ([kind, *(f"{x:.4g}" for x in row)] for kind, row in zip(kinds, features.tolist(), strict=True))
    _write_table(folder, _name(generation, "features.csv.gz"), columns, rows)


def _columns(condition: str, episodes: Episodes) -> dict[str, list[Any]]:
    arrays = {
        "condition": np.full(len(episodes.episode), condition),
        "episode": episodes.episode,
        "mover": episodes.listener,
        "guide": episodes.speaker,
        "target": episodes.meaning,
        "symbols": episodes.symbols,
        "success": episodes.success.astype(int),
        "return": np.char.mod("%.4f", episodes.returns.astype(float)),
        **episodes.columns,
    }
    in_order = (name for name in EPISODE_COLUMNS if name in arrays)
    return {
        name: _spaced(arrays[name]) if arrays[name].ndim == 2 else arrays[name].tolist() for name in in_order
    }


def _spaced(numbers: np.ndarray) -> list[str]:
    return [" ".join(str(each) for each in row if each != NO_SYMBOL) for row in numbers.tolist()]


def _write_table(folder: RunFolder, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
    write_atomically(folder.path / name, gzip.compress(text.getvalue().encode(), compresslevel=3, mtime=0))


def _name(generation: int, ending: str) -> str:
    return f"transcripts/{stage_name('generation', generation)}.{ending}"
