"""A run's own copy of its referents, so that it opens without the user's file or the image model."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.stored import FORMAT, check_format, read_arrays, reading, write_atomically
from scenarios.batched.referents import Referents


def save_referents(path: Path, referents: Referents) -> None:
    titles = None if referents.titles is None else list(referents.titles)
    text = json.dumps({"names": referents.names, "titles": titles}).encode()
    write_arrays(path, format=FORMAT, text=np.frombuffer(text, np.uint8), **referents.arrays)


def load_referents(path: Path) -> Referents:
    with reading(path):
        arrays = read_arrays(path)
        check_format(arrays["format"].item(), path)
        text = json.loads(arrays["text"].tobytes())
        names, titles = dict(text["names"]), text["titles"]
        values, vectors, pictures = arrays["values"], arrays.get("vectors"), arrays.get("pictures")
        counts = [len(each) for each in names.values()]
        if (
            values.shape[1:] != (len(counts),)
            or not ((values >= 0) & (values < counts)).all()
            or any(each is not None and len(each) != len(values) for each in (vectors, titles, pictures))
        ):
            raise ValueError("The arrays do not fit one another.")
        return Referents(names, values, vectors, titles, pictures)


def write_arrays(path: Path, **arrays: Any) -> None:
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_atomically(path, content.getvalue())
