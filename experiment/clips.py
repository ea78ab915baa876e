"""Writing frames as a picture, a GIF or an MP4."""

from collections.abc import Sequence
from pathlib import Path

import imageio.v3 as imageio
import numpy as np

from experiment.run_folder import write_atomically

CLIP_FORMATS = (".gif", ".mp4")
_FRAMES_PER_SECOND = 8


def save_clip(path: Path, frames: Sequence[np.ndarray]) -> None:
    """`frames` are RGB, [height, width, 3]."""
    if path.suffix.lower() == ".gif":
        options = {"duration": 1000 / _FRAMES_PER_SECOND, "loop": 0}
    else:
        options = {"fps": _FRAMES_PER_SECOND, "macro_block_size": 2}
    write_atomically(path, imageio.imwrite("<bytes>", list(frames), extension=path.suffix.lower(), **options))


def save_picture(path: Path, picture: np.ndarray) -> None:
    write_atomically(path, imageio.imwrite("<bytes>", picture, extension=".png"))
