"""Pictures of letter grids and their tasks, drawn with Pillow, so no display is needed."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw

from scenarios.core.fonts import font

_INK, _FAINT, _PAPER, _BAND, _MENTIONED, _AGENT = (
    "#222222",
    "#999999",
    "#ffffff",
    "#f2f2f2",
    "#cfe8f7",
    "#d55e00",
)
_OVERSAMPLING = 2  # Pillow draws jagged edges, so draw large and shrink
_FIELD, _CAPTION, _PADDING = 336, 96, 8  # pixels


def draw_cells(cells: str, columns: int, agent: int | None, mentioned: frozenset[str]) -> np.ndarray:
    """A grid as an RGB picture [height, width, 3], with a ring for the agent and `mentioned` shaded."""
    field = _FIELD * _OVERSAMPLING
    side = field / columns
    image = Image.new("RGB", (field, field), _PAPER)
    pen = ImageDraw.Draw(image)
    for place, cell in enumerate(cells):
        left, top = side * (place % columns), side * (place // columns)
        centre = left + side / 2, top + side / 2
        ground, ink = (_MENTIONED, _INK) if cell in mentioned else (_PAPER, _FAINT)
        pen.rectangle((left, top, left + side, top + side), fill=ground, outline="#cccccc")
        if cell.isalpha():
            pen.text(centre, cell, fill=ink, font=font(int(side / 2)), anchor="mm")
        if place == agent:
            pen.circle(centre, 0.42 * side, outline=_AGENT, width=int(side / 12))
    return np.asarray(image.reduce(_OVERSAMPLING))


def with_caption(picture: np.ndarray, caption: str) -> np.ndarray:
    """The picture above a band of text. The band's height is fixed, so that frames make a video."""
    width = picture.shape[1]
    band = Image.new("RGB", (width, _CAPTION), _BAND)
    pen = ImageDraw.Draw(band)
    caption = caption.replace(" ", "  ")  # the font's spaces are too narrow to set "!a U b" apart
    for size in range(16, 5, -1):  # the largest type that fits
        text = textwrap.fill(caption, int(2.6 * width / size))
        right, bottom = pen.multiline_textbbox((_PADDING, _PADDING), text, font(size), spacing=2)[2:]
        if right <= width - _PADDING and bottom <= _CAPTION:
            break
    pen.multiline_text((_PADDING, _PADDING), text, fill=_INK, font=font(size), spacing=2)
    return np.concatenate([picture, np.asarray(band)])
