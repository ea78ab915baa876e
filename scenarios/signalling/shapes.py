"""Images to talk about, whose attributes are known: `python -m scenarios.signalling.shapes FOLDER`."""

import os
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import tyro
from PIL import Image, ImageDraw

SIDE = 64
ATTRIBUTES = "colour", "shape", "size"
COLOURS = {
    "red": (215, 40, 40),
    "orange": (245, 135, 20),
    "yellow": (235, 210, 20),
    "green": (40, 160, 70),
    "blue": (40, 95, 220),
    "purple": (145, 60, 185),
}
SIZES = {"small": 11, "large": 21}  # the radius, in pixels
_MARGIN = 5  # Image models often crop the edges.
_ENLARGED = 4  # Drawing larger and then shrinking smooths the outline.


def _ring(corners: int, *radii: float) -> np.ndarray:
    """Corners evenly round the origin, as complex numbers, at each of the `radii` in turn."""
    return np.resize(radii, corners) * np.exp(2j * np.pi * np.arange(corners) / corners)


SHAPES = {
    "circle": _ring(60, 0.85),
    "square": _ring(4, 1),
    "triangle": _ring(3, 1),
    "star": _ring(10, 1, 0.45),
    "cross": np.outer(_ring(4, 1), [0.95 - 0.3j, 0.95 + 0.3j, 0.3 + 0.3j]).ravel(),
}


def draw(colour: str, shape: str, size: str, random: np.random.Generator) -> Image.Image:
    """One shape, anywhere and at any angle, on a nearly white ground."""
    radius = SIZES[size]
    centre = complex(*random.uniform(_MARGIN + radius, SIDE - _MARGIN - radius, 2))
    corners = _ENLARGED * (centre + radius * SHAPES[shape] * np.exp(2j * np.pi * random.random()))
    ground = random.integers(228, 246) + random.integers(-4, 5, 3)
    image = Image.new("RGB", (SIDE * _ENLARGED, SIDE * _ENLARGED), tuple(ground.tolist()))
    ImageDraw.Draw(image).polygon([(corner.real, corner.imag) for corner in corners], COLOURS[colour])
    return image.reduce(_ENLARGED)


def drawings(count: int, seed: int) -> Iterator[tuple[tuple[str, ...], Image.Image]]:
    """So many images, each after its values of the `ATTRIBUTES`."""
    random, kinds = np.random.default_rng(seed), list(product(COLOURS, SHAPES, SIZES))
    for kind in np.resize(random.permutation(len(kinds)), count):
        yield kinds[kind], draw(*kinds[kind], random)


def main(folder: Path, /, count: int = 600, seed: int = 0) -> None:
    """Draw images of coloured shapes, and list their colours, shapes and sizes in attributes.csv.

    Args:
        folder: A new or empty folder.
        count: How many images. Each of the 60 combinations is drawn once before any is drawn again.
        seed: Decides the order, the positions, the angles and the backgrounds.
    """
    if count < 1 or seed < 0:
        raise ValueError("--count must be 1 or more, and --seed 0 or more.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} is not an empty folder. Give a new or empty one.")
    folder.mkdir(parents=True, exist_ok=True)
    lines = [",".join(["file", *ATTRIBUTES])]
    for number, (kind, image) in enumerate(drawings(count, seed)):
        name = f"{number:0{len(str(count - 1))}}.png"
        image.save(folder / name)
        lines.append(",".join([name, *kind]))
    (folder / "attributes.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Drew {count:,} images in {folder}.")


if __name__ == "__main__":
    try:
        tyro.cli(main, prog=os.environ.get("GLOSSOGENY_COMMAND"))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
