"""Referents that need no file: generated images of shapes, and the World Color Survey's chips."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

import analysis
from analysis.core.errors import InputError
from analysis.tables.chips import read_chips
from analysis.tables.table import Table
from experiment.files import referent_rows as rows
from experiment.files.image_inputs import fitted
from experiment.files.needs import need_in_file, with_need
from experiment.files.referent_tables import ATTRIBUTES, attribute_columns
from scenarios.batched.referents import Referents
from scenarios.signalling import shapes

CAPACITY = "capacity"
_SHAPES = 3000  # 50 of each combination of a colour, a shape and a size


def generated_shapes(how: rows.Reading, notes: list[str]) -> Referents:
    """The images that `scenarios.signalling.shapes` draws with its first seed, labelled as it labels them."""
    assert how.image_size is not None
    pixels, kinds = _drawn(how.image_size)
    titles = [f"{number} {' '.join(kind)}" for number, kind in enumerate(kinds)]
    table = Table(titles, dict(zip(shapes.ATTRIBUTES, map(list, zip(*kinds, strict=True)), strict=True)))
    labels = attribute_columns(table, how.attributes or shapes.ATTRIBUTES, notes, are_labels=True)
    return rows.from_pixels(pixels, labels, notes, titles)


@lru_cache(maxsize=1)  # a run's settings are checked more than once
def _drawn(side: int) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    pixels, kinds = rows.blank_images(_SHAPES, side), []
    for place, (kind, image) in enumerate(shapes.drawings(_SHAPES, seed=0)):
        pixels[place] = fitted(image, (side, side), backdrop=(255, 255, 255))
        kinds.append(kind)
    return pixels, kinds


def colour_chips(how: rows.Reading, notes: list[str]) -> Referents:
    """The survey's chips as points in CIELAB, with any people's namings of them."""
    if how.attributes:
        raise InputError(f"The chips have no attributes. Leave out {ATTRIBUTES}.")
    chips = read_chips(None)
    titles = [f"chip {name}" for name in chips.names]
    referents = Referents({}, np.empty((len(titles), 0), int), chips.points, titles, axes=chips.coordinates)
    if how.namings:
        referents.namings = _namings(
            how.namings, how.namings.stat().st_mtime_ns, json.dumps(how.namings_args)
        )
    if how.need != CAPACITY:
        return with_need(referents, need_in_file(how.need, referents, chips) if how.need else None)
    if not how.namings:
        raise InputError(
            f"--need {CAPACITY} is the need that people's languages imply. Give their --namings."
        )
    return with_need(referents, analysis.capacity_need(referents.namings))


@lru_cache(maxsize=1)
def _namings(path: Path, changed_at: int, arguments: str) -> list[np.ndarray]:
    return [each.astype(np.float32) for each in analysis.load_namings(path, **json.loads(arguments)).values()]
