"""The network of BabyAI 1.1 (Hui et al., 2020): convolutions whose channels an instruction scales."""

from torch import Tensor, nn

from learners.core.layers import linear
from learners.grid.cells import CellEmbedding, shows_pixels
from learners.grid.settings import TILE, NetworkSettings
from learners.grid.task import GridTask
from learners.grid.trunk import Trunk


class FilmTrunk(Trunk):
    def __init__(self, task: GridTask, settings: NetworkSettings, instruction: int) -> None:
        super().__init__()
        self.size = channels = settings.film_channels
        self.conditioned, self.residual = instruction > 0, settings.film_residual
        shape = task.layout.shapes["image"]
        if settings.image_input == "pixels" and not shows_pixels(task):
            raise ValueError(
                f"An image of shape {shape} is not an RGB picture with tiles of {TILE} pixels. "
                "Use --image-input bow or original, or a MiniGrid id."
            )
        self.embedding = CellEmbedding(task, channels) if settings.image_input == "bow" else None
        self.tiles = nn.Conv2d(3, channels, TILE, TILE) if settings.image_input == "pixels" else None
        inputs = shape[-1] if settings.image_input == "original" else channels
        early = settings.pooling == "early"
        self.stem = nn.Sequential(
            *_stage(inputs, channels, 2 if early else 3, early), *_stage(channels, channels, 3, early)
        )
        blocks = settings.film_blocks if instruction else 0
        self.blocks = nn.ModuleList(_FilmBlock(channels, instruction) for _ in range(blocks))

    def prepare(self, images: Tensor) -> Tensor:
        maps = (images if self.embedding is None else self.embedding(images)).permute(0, 3, 1, 2)
        if self.tiles is not None:
            maps = self.tiles(maps / 256)
        return self.stem(maps).permute(0, 2, 3, 1)  # channels stay last in memory, the faster order

    def finish(self, prepared: Tensor, instruction: Tensor | None) -> Tensor:
        maps = prepared.permute(0, 3, 1, 2)
        for block in self.blocks:
            maps = block(maps, instruction) + maps if self.residual else block(maps, instruction)
        return nn.functional.max_pool2d(maps, maps.shape[2:]).flatten(1)


class _FilmBlock(nn.Module):
    def __init__(self, channels: int, instruction: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *_stage(channels, channels, 3), nn.Conv2d(channels, channels, 3, padding=1)
        )
        self.film = linear(instruction, 2 * channels)
        self.norm = _norm(channels)

    def forward(self, maps: Tensor, instruction: Tensor) -> Tensor:
        """`maps` [n, channels, height, width] keep their shape. `instruction` is [n, code size]."""
        scale, shift = self.film(instruction)[..., None, None].chunk(2, 1)
        # Scales are centred on 1, so that an empty mission, whose code is zero, does not blank the image.
        return self.norm(self.layers(maps) * (1 + scale) + shift).relu()


def _stage(inputs: int, channels: int, kernel: int, pooled: bool = False) -> list[nn.Module]:
    layers = [nn.Conv2d(inputs, channels, kernel, padding=1), _norm(channels), nn.ReLU()]
    return [*layers, nn.MaxPool2d(2)] if pooled else layers


def _norm(channels: int) -> nn.Module:
    """Normalises each sample by itself.

    The paper's batch norm makes an output depend on the rest of its batch, so PPO's old and new
    log-probabilities would differ before any update. One group keeps FiLM's scales and shifts, which
    normalising each channel would undo.
    """
    return nn.GroupNorm(1, channels)
