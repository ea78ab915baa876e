"""Writing frames as a picture, a GIF or an MP4."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import imageio
import numpy as np
from PIL import Image

from analysis.core.stored import write_atomically

CLIP_FORMATS = (".gif", ".mp4")
_FRAMES_PER_SECOND = 8


def encode_clip(frames: Iterable[np.ndarray], suffix: str) -> bytes:
    """`frames` are RGB, [height, width, 3], and none is kept as it is. `suffix` is one of CLIP_FORMATS."""
    file = io.BytesIO()
    if suffix != ".gif":
        with imageio.v2.get_writer(file, format="mp4", fps=_FRAMES_PER_SECOND, macro_block_size=2) as film:
            for frame in frames:
                film.append_data(frame)
        return file.getvalue()
    # Left to choose each frame's colours itself, Pillow takes many times as long.
    rest = (Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    next(rest).save(
        file, "GIF", save_all=True, append_images=rest, duration=1000 / _FRAMES_PER_SECOND, loop=0
    )
    return file.getvalue()


def save_clip(path: Path, frames: Iterable[np.ndarray]) -> None:
    write_atomically(path, encode_clip(frames, path.suffix.lower()))


def encode_picture(picture: np.ndarray) -> bytes:
    return imageio.v3.imwrite("<bytes>", picture, extension=".png")


def sheet(pictures: Sequence[np.ndarray], columns: int) -> np.ndarray:
    """`pictures` of one shape, row after row."""
    height, width, depth = pictures[0].shape
    tiles = np.stack([*pictures, *[np.full_like(pictures[0], 255)] * (-len(pictures) % columns)])
    return tiles.reshape(-1, columns, height, width, depth).swapaxes(1, 2).reshape(-1, columns * width, depth)
