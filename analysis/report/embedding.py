"""Pictures as data addresses, so that the page is one file."""

import base64
import io
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import matplotlib
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

from analysis.core.stored import SHEET_COLUMNS, parsing, reading, require

CLIP_BYTES = 1_100_000  # Two clips of this size, a third larger as text, leave the page under 5 MB.
_KIND_PIXELS = 64


@dataclass(frozen=True)
class Picture:
    address: str
    width: int


@dataclass(frozen=True)
class Clip:
    file: str  # within the run folder
    address: str | None  # None if it is too large to include


def figure_address(figure: Figure) -> str:
    return _address("svg+xml", figure_file(figure, "svg"))


def figure_file(figure: Figure, ending: Literal["svg", "pdf"]) -> bytes:
    """A figure as the content of a file. The same figure always gives the same bytes."""
    drawing = io.BytesIO()
    undated = ["Creator", "Date", "Format", "Type"] if ending == "svg" else ["CreationDate"]
    # The browser draws an SVG's text, in its own fonts, so a letter that matplotlib's font lacks is no loss.
    # Publishers ask for TrueType (42) in a PDF.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(drawing, format=ending, metadata=dict.fromkeys(undated))
    return _with_short_coordinates(drawing.getvalue()) if ending == "svg" else drawing.getvalue()


def _with_short_coordinates(svg: bytes) -> bytes:
    """Two decimals of a point are finer than any screen, and six make a figure of many seeds much larger."""
    return re.sub(rb'<path d="[^"]*"', lambda path: re.sub(rb"(\.\d\d)\d+", rb"\1", path[0]), svg)


def png_picture(content: bytes) -> Picture:
    return Picture(_address("png", content), Image.open(io.BytesIO(content)).width)


def kind_address(path: Path) -> str:
    return _thumbnail_address(_decoded(path, "PNG"))


def sheet_addresses(path: Path, places: Iterable[int]) -> dict[int, str]:
    """The pictures at these `places` of a sheet."""
    sheet = _decoded(path, "PNG")
    with reading(path):
        require(side := sheet.width // SHEET_COLUMNS)
    corners = {place: (place % SHEET_COLUMNS * side, place // SHEET_COLUMNS * side) for place in places}
    return {
        place: _thumbnail_address(sheet.crop((left, top, left + side, top + side)))
        for place, (left, top) in corners.items()
    }


def _thumbnail_address(picture: Image.Image) -> str:
    picture.thumbnail((_KIND_PIXELS, _KIND_PIXELS))
    encoded = io.BytesIO()
    picture.save(encoded, "PNG")
    return _address("png", encoded.getvalue())


def read_clip(path: Path, most_bytes: int = CLIP_BYTES) -> Clip:
    file = f"{path.parent.name}/{path.name}"
    with reading(path):
        if path.stat().st_size > most_bytes:
            return Clip(file, None)
        _decoded(path, "GIF")  # to find damage here and not in the browser
        return Clip(file, _address("gif", path.read_bytes()))


def _decoded(path: Path, image_format: str) -> Image.Image:
    """A picture, or the last frame of a clip. Pillow by itself only warns of one that claims to be vast."""
    with (
        reading(path),
        parsing(),
        warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
        Image.open(path, formats=[image_format]) as picture,
    ):
        for frame in ImageSequence.Iterator(picture):
            frame.load()
        return picture.copy()


def _address(image_type: str, content: bytes) -> str:
    return f"data:image/{image_type};base64,{base64.b64encode(content).decode()}"
