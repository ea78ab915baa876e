"""Compute each information-bottleneck bound once, and keep it in memory and in the user's cache folder."""

import hashlib
import io
import os
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from analysis.core.errors import InputError
from analysis.core.stored import read_arrays, reading, require, write_atomically
from analysis.metrics.bottleneck import BETAS, Bound, find_bound

_METHOD = 1  # Raise it when `find_bound` changes, so that older files are not used.
_KEPT_IN_MEMORY = 8
_in_memory: dict[str, Bound] = {}


def stored_bound(beliefs: np.ndarray, need: np.ndarray) -> Bound:
    """The bound for `beliefs` [meanings, states] and a `need` [meanings], from the cache if it is there."""
    content = hashlib.sha256(f"{_METHOD} {beliefs.shape}".encode())
    for array in BETAS, beliefs, need:
        content.update(array.astype("<f4").tobytes())  # so that rounding error seldom makes another key
    key = content.hexdigest()[:32]
    if key not in _in_memory:
        if len(_in_memory) >= _KEPT_IN_MEMORY:
            del _in_memory[next(iter(_in_memory))]
        folder = Path(os.environ.get("GLOSSOGENY_CACHE") or user_cache_path("glossogeny")).expanduser()
        _in_memory[key] = _read_or_find(folder / "bounds" / f"{key}.npz", beliefs, need)
    return _in_memory[key]


def _read_or_find(path: Path, beliefs: np.ndarray, need: np.ndarray) -> Bound:
    bound = _read(path, len(need))  # which needs no lock, and so works in a read-only folder
    if bound:
        return bound
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # A study's runs start together, and one computes for all.
            bound = _read(path, len(need))
            if not bound:
                bound = find_bound(beliefs, need)
                _write(path, bound)
    except OSError as error:
        warnings.warn(
            f"Cannot keep the bound in {path.parent}: {error.strerror}. It will be computed again next time. "
            "Set GLOSSOGENY_CACHE to a folder that can be written.",
            stacklevel=1,
        )
    return bound or find_bound(beliefs, need)


def _read(path: Path, meanings: int) -> Bound | None:
    """None if the file is missing or damaged."""
    with suppress(InputError), reading(path):
        arrays = read_arrays(path, "complexity", "accuracy", "words", "namings")
        words, namings = arrays["words"], arrays["namings"]
        require(arrays["complexity"].shape == arrays["accuracy"].shape == words.shape == (words.size,))
        require(words.dtype.kind == "i" and namings.shape == (meanings, words.sum()))
        return Bound(arrays["complexity"], arrays["accuracy"], np.split(namings, words.cumsum()[:-1], axis=1))
    return None


def _write(path: Path, bound: Bound) -> None:
    content = io.BytesIO()
    np.savez_compressed(
        content,
        complexity=bound.complexity,
        accuracy=bound.accuracy,
        words=np.array([naming.shape[1] for naming in bound.namings]),
        namings=np.hstack(bound.namings),
    )
    write_atomically(path, content.getvalue())
