"""Bringing the images of a folder to 8-bit RGB, in one way for all, so that they stay comparable."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

import numpy as np
from PIL import Image

from analysis.core.errors import InputError
from experiment.files.image_files import decode

Colour = tuple[int, int, int]

# In order of preference. The tints serve images that have white, grey and black.
_BACKDROPS: list[Colour] = [
    *((255, 255, 255), (128, 128, 128), (0, 0, 0)),
    *((96, 160, 224), (224, 160, 96), (96, 224, 96), (224, 96, 224)),
]
_NEAR = 40  # of 255, in every channel
_USUAL_RANGES = {np.dtype("u2"): (0.0, 65535.0), np.dtype("f4"): (0.0, 1.0)}
_FEWEST_LEVELS = 8


class FolderColours:
    """A backdrop for whatever is transparent, and a range of levels for each type of deep grey image.

    A range for each image would erase differences in brightness.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self._extremes: dict[np.dtype, tuple[float, float]] = {}
        self._sources: dict[tuple[np.dtype, bytes], tuple[Path, bytes]] = {}
        hidden = np.zeros(len(_BACKDROPS))
        for decoded in map(decode, files):
            if isinstance(decoded, np.ndarray):
                low, high = self._extremes.get(decoded.dtype, (np.inf, -np.inf))
                self._extremes[decoded.dtype] = (
                    min(low, float(decoded.min())),
                    max(high, float(decoded.max())),
                )
            else:
                hidden = np.maximum(hidden, _hidden_shares(decoded))
        self.backdrop = _BACKDROPS[hidden.argmin()]

    def read(self, path: Path) -> Image.Image:
        """One of the folder's images, upright and in RGB."""
        decoded = decode(path)
        if isinstance(decoded, np.ndarray):
            return Image.fromarray(self._in_8_bits(decoded, path)).convert("RGB")
        return Image.alpha_composite(Image.new("RGBA", decoded.size, self.backdrop), decoded).convert("RGB")

    def _in_8_bits(self, levels: np.ndarray, path: Path) -> np.ndarray:
        black, white = self._range(levels.dtype)
        grey = np.rint((levels.astype(float) - black) / (white - black) * 255).astype(np.uint8)
        fix = "Scale the images as you want them seen, and save them with 8 bits."
        kept = len(np.unique(grey))
        if kept < _FEWEST_LEVELS and len(np.unique(levels)) >= 2 * kept:
            raise InputError(
                f"The image {path} would be nearly blank, since the folder's levels run from {black:g} to "
                f"{white:g}. {fix}"
            )
        source = _digest(levels)
        first, its_source = self._sources.setdefault((levels.dtype, _digest(grey)), (path, source))
        if its_source != source:
            raise InputError(f"The images {first} and {path} differ by less than 8 bits can show. {fix}")
        return grey

    def _range(self, level_type: np.dtype) -> tuple[float, float]:
        """The levels of black and white: the usual ones if they suit, or else the folder's extremes."""
        low, high = self._extremes[level_type]
        if level_type in _USUAL_RANGES:
            black, white = _USUAL_RANGES[level_type]
            if black <= low and high <= white and (low == high or high - low >= (white - black) / 4):
                return black, white
        return (low, high) if low < high else (low - abs(low) - 1, high + abs(high) + 1)


def _hidden_shares(image: Image.Image) -> np.ndarray:
    """For each backdrop, the share of what a partly transparent image shows that would blend into it."""
    alpha = np.asarray(image.getchannel("A"))
    if alpha.min() == 255 or not alpha.any():
        return np.zeros(len(_BACKDROPS))
    colours, weights = np.asarray(image)[alpha > 0, :3].astype(np.int16), alpha[alpha > 0]
    near = ((np.abs(colours - np.array(each, np.int16)) < _NEAR).all(1) for each in _BACKDROPS)
    return np.array([weights[each].sum() for each in near]) / weights.sum()


def _digest(levels: np.ndarray) -> bytes:
    return sha256(repr(levels.shape).encode() + levels.tobytes()).digest()
