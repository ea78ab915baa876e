"""Writing frames as a picture, a GIF or an MP4."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image, ImageChops

from analysis.core.stored import write_atomically

CLIP_FORMATS = (".gif", ".mp4")
_FRAMES_PER_SECOND = 8
_LONGEST_FRAME = 655_350  # milliseconds that a GIF can state


def encode_clip(frames: Iterable[np.ndarray], suffix: str) -> bytes:
    """Encode RGB `frames` [height, width, 3] as they come. `suffix` is one of CLIP_FORMATS."""
    if suffix == ".gif":
        return b"".join(_gif_blocks(frames))
    import imageio  # seldom needed

    file = io.BytesIO()
    with imageio.v2.get_writer(file, format="mp4", fps=_FRAMES_PER_SECOND, macro_block_size=2) as film:
        for frame in frames:
            film.append_data(frame)
    return file.getvalue()


def _gif_blocks(frames: Iterable[np.ndarray]) -> Iterator[bytes]:
    """A GIF in pieces, each frame holding only what changed. Pillow's `save` would keep every frame."""
    shown = None
    for (pixels, dtype, shape), repeats in groupby(
        (each.tobytes(), each.dtype, each.shape) for each in frames
    ):
        picture = Image.fromarray(np.frombuffer(pixels, dtype).reshape(shape)).convert("RGB")
        if shown is None:
            yield from GifImagePlugin.getheader(Image.new("P", picture.size), info={"loop": 0})[0]
        is_whole = shown is None or shown.size != picture.size
        patch, options = (_in_palette(picture), {}) if is_whole else _changes(shown, picture)
        duration = min(sum(1000 / _FRAMES_PER_SECOND for _ in repeats), _LONGEST_FRAME)
        yield from GifImagePlugin.getdata(
            patch, duration=duration, disposal=1, include_color_table=True, **options
        )
        shown = picture
    yield b";"


def _changes(shown: Any, picture: Image.Image) -> tuple[Image.Image, dict[str, Any]]:
    """The box in which `picture` differs from the one `shown`, clear where it does not, and how to lay it."""
    change = ImageChops.difference(shown, picture)
    box = change.getbbox() or (0, 0, 1, 1)
    patch = _in_palette(picture.crop(box))
    clear = int(np.asarray(patch).max()) + 1
    patch.putpalette([*(patch.getpalette() or ())[: 3 * clear], 0, 0, 0])
    patch.paste(clear, mask=change.crop(box).convert("L", (1, 1, 1, 0)).point([255] + [0] * 255))
    return patch, {"offset": box[:2], "transparency": clear}


def _in_palette(picture: Image.Image) -> Image.Image:
    """With one place in the palette to spare. Pillow's default way to choose colours is far slower."""
    return picture.quantize(255, Image.Quantize.FASTOCTREE)


def save_clip(path: Path, frames: Iterable[np.ndarray]) -> None:
    write_atomically(path, encode_clip(frames, path.suffix.lower()))


def encode_picture(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def sheet(pictures: Sequence[np.ndarray], columns: int) -> np.ndarray:
    """`pictures` of one shape, row after row."""
    height, width, depth = pictures[0].shape
    tiles = np.stack([*pictures, *[np.full_like(pictures[0], 255)] * (-len(pictures) % columns)])
    return tiles.reshape(-1, columns, height, width, depth).swapaxes(1, 2).reshape(-1, columns * width, depth)
