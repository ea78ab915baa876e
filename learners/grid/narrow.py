"""The narrow network: an instruction picks out single cells, and dense layers see where they are."""

import torch
from torch import Tensor, nn

from learners.core.layers import dense, linear
from learners.grid.cells import CellEmbedding
from learners.grid.task import GridTask
from learners.grid.trunk import Trunk

_CELL = 8


class NarrowTrunk(Trunk):
    """Empty cells stay at zero, so that the few objects in a view are not drowned by its floor."""

    size = 64

    def __init__(self, task: GridTask, instruction: int) -> None:
        super().__init__()
        height, width, _ = task.layout.shapes["image"]
        self.one_hot, self.conditioned = task.one_hot, instruction > 0
        self.embedding = CellEmbedding(task, _CELL)
        self.film = linear(instruction, 2 * _CELL) if instruction else None
        self.layers = dense(height * width * _CELL, [128, self.size], nn.ReLU)

    def prepare(self, images: Tensor) -> Tensor:
        cells = images.flatten(1, 2)
        total = cells.sum(-1)
        # MiniGrid's empty and unseen cells have 1 and 0 in the first channel, and nothing in the others.
        occupied = total > (0 if self.one_hot else cells[..., 0].clamp(max=1))
        mask = occupied[:, None].to(images.dtype)
        # [n, _CELL, cells], because torch is slow along a short last axis.
        embedded = self.embedding(cells).transpose(1, 2).contiguous() * mask
        if self.film is None:
            return self.layers(embedded.flatten(1))
        return torch.cat([embedded, mask], 1)

    def finish(self, prepared: Tensor, instruction: Tensor | None) -> Tensor:
        if self.film is None:
            return prepared
        embedded, mask = prepared.split(_CELL, 1)
        scale, shift = self.film(instruction)[..., None].chunk(2, 1)
        return self.layers(torch.addcmul(shift * mask.detach(), embedded, 1 + scale).relu_().flatten(1))
