"""The network of RIDE (Raileanu and Rocktäschel, 2020): three convolutions that each halve the view."""

import math

from torch import Tensor, nn

from learners.grid.trunk import Trunk


class StridedTrunk(Trunk):
    def __init__(self, shape: tuple[int, ...], channels: int = 32) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for inputs, outputs in ((shape[-1], 32), (32, 32), (32, channels)):
            convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1)
            nn.init.orthogonal_(convolution.weight, math.sqrt(2))
            nn.init.zeros_(convolution.get_parameter("bias"))
            self.layers.extend([convolution, nn.ELU()])
        self.size = channels * math.ceil(shape[0] / 8) * math.ceil(shape[1] / 8)

    def prepare(self, images: Tensor) -> Tensor:
        return self.layers(images.permute(0, 3, 1, 2)).flatten(1)
