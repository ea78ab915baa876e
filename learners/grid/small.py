"""The small network: three 2x2 convolutions, with or without max pooling after the first."""

import torch
from torch import Tensor, nn

from learners.grid.trunk import Trunk


class SmallTrunk(Trunk):
    def __init__(self, shape: tuple[int, ...], pooled: bool, channels: int) -> None:
        super().__init__()
        height, width, inputs = shape
        self.first = _Convolution(height, width, inputs, 16)
        height, width = self.first.grid
        self.window = (min(2, height), min(2, width)) if pooled else (1, 1)
        self.second = _Convolution(height // self.window[0], width // self.window[1], 16, 32)
        self.third = _Convolution(*self.second.grid, 32, channels)
        self.size = self.third.grid[0] * self.third.grid[1] * channels

    def prepare(self, images: Tensor) -> Tensor:
        maps = self.first(images)
        if self.window != (1, 1):
            maps = nn.functional.max_pool2d(maps.permute(0, 3, 1, 2), self.window).permute(0, 2, 3, 1)
        # ReLU and max pooling commute, and this order leaves ReLU a quarter of the work.
        return self.third(self.second(maps.relu()).relu()).relu().flatten(1)


class _Convolution(nn.Module):
    """A 2x2 convolution as one gather and one matrix product, which beats nn.Conv2d on grids this small.

    Along a side of one cell the kernel shrinks to one, so that views of any size fit.
    """

    patches: Tensor

    def __init__(self, height: int, width: int, inputs: int, outputs: int) -> None:
        super().__init__()
        tall, wide = min(2, height), min(2, width)
        self.grid = (height - tall + 1, width - wide + 1)
        cells = torch.arange(height * width).view(height, width)
        self.register_buffer(
            "patches", cells.unfold(0, tall, 1).unfold(1, wide, 1).flatten(), persistent=False
        )
        self.kernel = nn.Linear(tall * wide * inputs, outputs)

    def forward(self, maps: Tensor) -> Tensor:
        """[n, height, width, inputs] -> [n, *grid, outputs]"""
        patches = maps.flatten(1, 2).index_select(1, self.patches)
        return self.kernel(patches.view(-1, self.kernel.in_features)).view(len(maps), *self.grid, -1)
