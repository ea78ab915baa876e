"""A run's own copy of its referents, so that it opens without the user's file or the image model."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from analysis.core.checksums import checksum
from analysis.core.stored import (
    FORMAT,
    check_format,
    read_arrays,
    reading,
    require,
    stored_namings,
    write_atomically,
)
from experiment.core.run_folder import RunFolder
from scenarios.batched.referents import Referents

REFERENTS_FILE = "referents.npz"


class _Text(BaseModel):
    names: dict[str, list[str]]  # of each attribute's values
    titles: list[str] | None
    has_pixels: bool = False
    axes: list[str] = []


def store_referents(folder: RunFolder, referents: Referents | None) -> None:
    """Give a run its copy of the `referents`, if it has any, and no copy yet."""
    if referents is not None and not (path := folder.path / REFERENTS_FILE).exists():
        save_referents(path, referents)
        folder.record_checksums({REFERENTS_FILE: checksum(REFERENTS_FILE, path.read_bytes())})


def save_referents(path: Path, referents: Referents) -> None:
    titles = None if referents.titles is None else list(referents.titles)
    how = {"has_pixels": referents.has_pixels, "axes": referents.axes}
    text = json.dumps({"names": referents.names, "titles": titles} | how).encode()
    namings = {f"naming_{number}": each for number, each in enumerate(referents.namings)}
    write_arrays(path, format=FORMAT, text=np.frombuffer(text, np.uint8), **referents.arrays, **namings)


def load_referents(path: Path) -> Referents:
    with reading(path):
        arrays = read_arrays(path, "format")
        check_format(arrays["format"].item(), path)
        require({"text", "values"} <= arrays.keys())
        text = _Text.model_validate_json(arrays["text"].tobytes())
        names, titles = text.names, text.titles
        values, vectors, pictures = arrays["values"], arrays.get("vectors"), arrays.get("pictures")
        counts = [len(each) for each in names.values()]
        require(values.dtype.kind in "iu" and values.shape[1:] == (len(counts),))
        require(((values >= 0) & (values < counts)).all() and (vectors is None or vectors.ndim == 2))
        require(all(each is None or len(each) == len(values) for each in (vectors, titles, pictures)))
        need = arrays.get("need")
        require(need is None or (need.shape == (len(values),) and (need >= 0).all()))
        require(not text.has_pixels or (pictures is not None and pictures.ndim == 4))
        referents = Referents(names, values, vectors, titles, pictures, text.has_pixels, need, text.axes)
        referents.namings = stored_namings(arrays)
        return referents


def write_arrays(path: Path, **arrays: Any) -> None:
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_atomically(path, content.getvalue())
