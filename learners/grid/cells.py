"""Embeddings of grid cells."""

import torch
from torch import Tensor, nn

from learners.grid.settings import is_picture
from learners.grid.task import GridTask

_CODES = 64  # per channel. MiniGrid's stay far below this; any larger ones share the last row


def shows_pixels(task: GridTask) -> bool:
    return not task.one_hot and is_picture(task.layout.shapes["image"])


class CellEmbedding(nn.Module):
    """A cell is a bag of words: the sum of one vector for each channel's code, or for each hot channel."""

    offsets: Tensor

    def __init__(self, task: GridTask, size: int) -> None:
        super().__init__()
        if shows_pixels(task):
            raise ValueError(
                "The image is made of pixels, which cannot be embedded as cells. "
                "Use --network small, or --network film --image-input pixels."
            )
        channels = task.layout.shapes["image"][-1]
        self.one_hot = task.one_hot
        rows, terms = (channels, 1) if task.one_hot else (channels * _CODES, channels)
        self.table = nn.Parameter(torch.randn(rows, size) / terms**0.5)
        self.register_buffer("offsets", torch.arange(channels) * _CODES, persistent=False)

    def forward(self, cells: Tensor) -> Tensor:
        """[..., channels] -> [..., size]"""
        if self.one_hot:
            return cells @ self.table
        rows = (cells.long().clamp(0, _CODES - 1) + self.offsets).movedim(-1, 0)
        # On a CPU, index_select has a much faster backward pass than nn.Embedding.
        return self.table.index_select(0, rows.flatten()).view(*rows.shape, -1).sum(0)
