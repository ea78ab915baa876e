"""Writing frames as a picture, a GIF or an MP4."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import imageio.v3 as imageio
import numpy as np

from experiment.run_folder import write_atomically

CLIP_FORMATS = (".gif", ".mp4")
_FRAMES_PER_SECOND = 8


def encode_clip(frames: Sequence[np.ndarray], suffix: str) -> bytes:
    """`frames` are RGB, [height, width, 3]. `suffix` is one of CLIP_FORMATS."""
    options: dict[str, Any] = {"fps": _FRAMES_PER_SECOND, "macro_block_size": 2}
    if suffix == ".gif":
        options = {"duration": 1000 / _FRAMES_PER_SECOND, "loop": 0}
    return imageio.imwrite("<bytes>", list(frames), extension=suffix, **options)


def save_clip(path: Path, frames: Sequence[np.ndarray]) -> None:
    write_atomically(path, encode_clip(frames, path.suffix.lower()))


def save_picture(path: Path, picture: np.ndarray) -> None:
    write_atomically(path, imageio.imwrite("<bytes>", picture, extension=".png"))
