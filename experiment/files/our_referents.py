"""Referents that need no file: generated images of shapes, and the World Color Survey's chips."""

from functools import lru_cache

import numpy as np

from analysis.tables.table import Table
from experiment.files import referent_rows as rows
from experiment.files.image_inputs import fitted
from experiment.files.referent_tables import attribute_columns
from scenarios.batched.referents import Referents
from scenarios.signalling import shapes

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
    raise NotImplementedError
