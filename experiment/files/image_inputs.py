"""Whole images as a model's input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from experiment.files.image_colours import Colour

_SWATCH_SIZE = (224, 224)
_PRIMARIES = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
_MIXTURE = (64, 128, 192)


class WholeImages:
    """Gives a model the size and the normalisation of its image processor, but never the processor's crop.

    Processors crop in several ways, and some have no setting against it. So the processor sees only
    swatches of one colour, which show what size it makes and what it does to each colour.
    """

    def __init__(self, processor: Any, backdrop: Colour) -> None:
        swatches = [Image.new("RGB", _SWATCH_SIZE, each) for each in ((0, 0, 0), *_PRIMARIES, _MIXTURE)]
        processed = processor(images=swatches, return_tensors="pt")["pixel_values"].float()
        if processed.ndim != 4:
            raise ValueError("its processor cuts an image into pieces")
        height, width = processed.shape[2:]
        centres = processed[:, :, height // 2, width // 2]  # [swatches, channels]
        self._size, self._backdrop = (width, height), backdrop
        self._black, self._primaries = centres[0], centres[1:-1] - centres[0]
        error = self._normalised(torch.tensor(_MIXTURE)) - centres[-1]
        if not error.abs().max() < 0.02 * self._primaries.abs().max():
            raise ValueError("its processor does not treat colours linearly")

    def __call__(self, images: Sequence[Image.Image]) -> torch.Tensor:
        """The `pixel_values` of RGB images: [images, channels, height, width]."""
        pixels = np.stack([fitted(image, self._size, self._backdrop) for image in images])
        return self._normalised(torch.from_numpy(pixels)).permute(0, 3, 1, 2).contiguous()

    def _normalised(self, colours: torch.Tensor) -> torch.Tensor:
        return self._black + (colours / 255) @ self._primaries


def fitted(image: Image.Image, size: tuple[int, int], backdrop: Colour) -> np.ndarray:
    """All of an image, in its own proportions, in the middle of a frame of this width and height."""
    scale = min(size[0] / image.width, size[1] / image.height)
    width, height = (max(1, round(side * scale)) for side in image.size)
    frame = Image.new("RGB", size, backdrop)
    frame.paste(image.resize((width, height)), ((size[0] - width) // 2, (size[1] - height) // 2))
    return np.asarray(frame)
