"""The narrow network on one-hot grids: the instruction says what each letter means."""

import torch
from torch import Tensor, nn

from learners.core.layers import dense, linear
from learners.grid.task import GridTask
from learners.grid.trunk import Trunk

_CELL = 4


class LetterTrunk(Trunk):
    """FiLM acts on the letters themselves, since a few shared numbers cannot single out one of twelve.

    So what the dense layers learn about reaching or avoiding one letter holds for all of them.
    """

    size = 64

    def __init__(self, task: GridTask, instruction: int) -> None:
        super().__init__()
        height, width, channels = task.layout.shapes["image"]
        self.conditioned = True
        self.meanings = linear(instruction, _CELL * channels)
        self.layers = dense(height * width * _CELL, [128, self.size], nn.ReLU)

    def prepare(self, images: Tensor) -> Tensor:
        """[n, channels, cells]"""
        return images.flatten(1, 2).mT

    def finish(self, prepared: Tensor, instruction: Tensor | None) -> Tensor:
        meanings = self.meanings(instruction).view(len(prepared), _CELL, -1)
        return self.layers(torch.bmm(meanings, prepared).flatten(1))
