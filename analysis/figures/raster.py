"""The symbol raster: what speakers said, symbol by symbol, in a few episodes.

It is drawn with Pillow, not matplotlib, so that it is cheap enough to log after every generation.
`analysis.figures` exports it.
"""

import colorsys
import io

from PIL import Image, ImageDraw, ImageFont

from analysis.runs.run import Run, check_lineage, first_episodes, names_of

_EPISODES, _STEPS, _LABEL_LETTERS = 12, 60, 100
_READ = 2000  # rows of the transcript, to choose those episodes from
_CELL, _FONT_SIZE = 40, 23  # pixels: twice the size it is meant to be seen at, for dense screens
_GOLDEN_TURN = 0.382  # of the colour wheel, which keeps neighbouring symbols apart


def raster_png(run: Run, generation: int | None = None) -> bytes:
    """A PNG with a row per episode, labelled by target, and a column for each of the first 60 symbols."""
    check_lineage(run)
    episodes = first_episodes(run, generation, _READ)
    # Every kind gets one row before any gets a second.
    turns = episodes.groupby("target").cumcount().sort_values(kind="stable")
    shown = episodes.loc[turns.index[:_EPISODES]].sort_values("target", kind="stable")
    labels = [name[:_LABEL_LETTERS] for name in names_of(run, shown["target"])]
    rows = [symbols[:_STEPS] for symbols in shown["symbols"]]

    font = ImageFont.load_default(_FONT_SIZE)
    left = int(max(map(font.getlength, ["symbol", *labels]))) + _CELL // 2
    steps = max(map(len, rows), default=0)
    picture = Image.new("RGB", (left + _CELL * steps + 4, _CELL * (len(rows) + 1)), "white")
    pen = ImageDraw.Draw(picture)
    for row, label in enumerate(["symbol", *labels]):
        pen.text((left - _CELL // 3, _CELL * (row + 0.5)), label, "black" if row else "dimgrey", font, "rm")
    for step in range(steps):
        if steps <= 10 or step == 0 or step % 5 == 4:
            pen.text((left + _CELL * (step + 0.5), _CELL / 2), str(step + 1), "dimgrey", font, "mm")
    tiles = {symbol: _tile(symbol, symbol == run.silence, font) for symbol in set().union(*rows)}
    for row, symbols in enumerate(rows, 1):
        for step, symbol in enumerate(symbols):
            picture.paste(tiles[symbol], (left + _CELL * step, _CELL * row))

    encoded = io.BytesIO()
    picture.save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()


def _tile(symbol: int, silent: bool, font: ImageFont.FreeTypeFont | ImageFont.ImageFont) -> Image.Image:
    red, green, blue = (
        int(255 * part) for part in colorsys.hls_to_rgb(0.2 + symbol * _GOLDEN_TURN, 0.72, 0.6)
    )
    tile = Image.new("RGB", (_CELL - 2, _CELL - 2), "whitesmoke" if silent else (red, green, blue))
    if not silent:
        ImageDraw.Draw(tile).text((_CELL / 2 - 1, _CELL / 2 - 1), str(symbol), "black", font, "mm")
    return tile
