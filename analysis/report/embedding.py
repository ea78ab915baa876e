"""Pictures as data addresses, so that the page is one file."""

import base64
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

from analysis.run_files import reading

CLIP_BYTES = 1_100_000  # Two clips of this size, a third larger as text, leave the page under 5 MB.
_KIND_PIXELS = 64


@dataclass(frozen=True)
class Picture:
    address: str
    width: int


def figure_address(figure: Figure) -> str:
    drawing = io.BytesIO()
    # The browser draws the text, in its own fonts, so a letter that matplotlib's font lacks is no loss.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return _address("svg+xml", drawing.getvalue())


def png_picture(content: bytes) -> Picture:
    return Picture(_address("png", content), Image.open(io.BytesIO(content)).width)


def kind_address(path: Path) -> str:
    with reading(path), Image.open(path, formats=["PNG"]) as picture:
        picture.thumbnail((_KIND_PIXELS, _KIND_PIXELS))
        encoded = io.BytesIO()
        picture.save(encoded, "PNG")
    return _address("png", encoded.getvalue())


def clip_address(path: Path) -> str:
    with reading(path), Image.open(path, formats=["GIF"]) as clip:
        for frame in ImageSequence.Iterator(clip):
            frame.load()  # to find damage here and not in the browser
        return _address("gif", path.read_bytes())


def _address(image_type: str, content: bytes) -> str:
    return f"data:image/{image_type};base64,{base64.b64encode(content).decode()}"
