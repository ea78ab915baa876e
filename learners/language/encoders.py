"""Seeing pixels: the images of a game, their augmentation, and the encoders that turn them into features."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from learners.language.parts import UsersPart

FEATURES = 64  # that an encoder gives for an image
_SHIFT, _ZOOM, _BRIGHTNESS = 0.08, 0.2, 0.15  # the most, as shares of the side or of the level
_DRAWS = 1024  # distinct changes within one augmentation
_AT_ONCE = 512  # images, which bounds the memory outside training


class Album:
    """A game's `pixels` [images, side, side, 3] as bytes. Only those that are looked at become floats.

    An augmentation has a number, and then changes each image in a fixed way, by the `changes` that are named.
    """

    def __init__(self, pixels: np.ndarray, changes: Sequence[str]) -> None:
        self._pixels, self._changes, self.side = pixels, set(changes), pixels.shape[1]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # which all copies of an agent share

    def look(self, images: np.ndarray, augmentation: int, device: torch.device) -> Tensor:
        """[images, 3, side, side], from 0 to 1. Augmentation 0 changes nothing."""
        seen = torch.from_numpy(self._pixels[images]).to(device).permute(0, 3, 1, 2) / 255
        if not (augmentation and self._changes):
            return seen
        draws = np.random.default_rng(augmentation).uniform(-1, 1, (_DRAWS, 6))[images % _DRAWS]
        kinds = "shift", "shift", "zoom", "turn", "flip", "brightness"
        across, down, zoom, turn, flip, light = (draws * [each in self._changes for each in kinds]).T
        cosine, sine = (each(np.pi * turn) * (1 + _ZOOM * zoom) for each in (np.cos, np.sin))
        mirror = np.where(flip < 0, -1, 1)
        maps = np.stack(
            [mirror * cosine, -sine, 2 * _SHIFT * across, mirror * sine, cosine, 2 * _SHIFT * down], 1
        )
        grid = nn.functional.affine_grid(seen.new_tensor(maps).view(-1, 2, 3), list(seen.shape), False)
        moved = nn.functional.grid_sample(seen, grid, padding_mode="border", align_corners=False)
        return (moved * seen.new_tensor(1 + _BRIGHTNESS * light).view(-1, 1, 1, 1)).clamp_(max=1)


class ConvEncoder(nn.Module):
    """Three convolutions, and a layer over where and how strongly each feature of the last one fired."""

    def __init__(self, side: int, features: int, width: int = 16) -> None:
        super().__init__()
        sizes, layers = [3, width, 2 * width, 2 * width], list[nn.Module]()
        # The last keeps the resolution. With a third halving, agents find colours and seldom shapes.
        for (inputs, outputs), stride in zip(pairwise(sizes), (2, 2, 1), strict=True):
            convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        self.convolutions = nn.Sequential(*layers)
        # Images differ little beside what they share, so without the norm a new speaker says the same of all.
        self.features = nn.Sequential(nn.Linear(5 * sizes[-1], features), nn.BatchNorm1d(features))

    def forward(self, images: Tensor) -> Tensor:
        """[images, 3, side, side] -> [images, features]"""
        centred = 4 * (images - images.mean((1, 2, 3), keepdim=True))
        maps = self.convolutions(centred.contiguous(memory_format=torch.channels_last))  # a fifth faster
        where = nn.functional.adaptive_avg_pool2d(maps, 2).flatten(1)
        return 0.25 * self.features(torch.cat([maps.amax((2, 3)), where], 1))


class Encoder(UsersPart):
    """An agent's eyes: an encoding `module`, such as a `ConvEncoder`, over the images of an `album`."""

    stackable = False

    def __init__(self, module: nn.Module, album: Album) -> None:
        super().__init__(module)
        self._album = album

    def forward(self, views: Tensor) -> Tensor:
        """[1, n, 2, rows] -> [1, n, features, rows]. A view is an image's number and its augmentation's.

        Each distinct view is encoded once.
        """
        images, augmentations = views[0].numpy(force=True).astype(int).transpose(1, 0, 2)
        distinct, places = np.unique(augmentations << 32 | images, return_inverse=True)
        features = [
            self._encode(some & 0xFFFFFFFF, augmentation, views.device)
            for augmentation in np.unique(distinct >> 32).tolist()
            for some in _in_batches(distinct[distinct >> 32 == augmentation])
        ]
        rows = torch.cat(features).index_select(0, torch.as_tensor(places.ravel(), device=views.device))
        return rows.view(1, *images.shape, -1).mT

    def _encode(self, images: np.ndarray, augmentation: int, device: torch.device) -> Tensor:
        at_least_two = np.resize(images, max(2, len(images)))  # which a batch norm needs
        return self.module(self._album.look(at_least_two, augmentation, device))[: len(images)]


def _in_batches(views: np.ndarray) -> list[np.ndarray]:
    return np.array_split(views, -(-len(views) // _AT_ONCE))


def fault_of_encoder(module: nn.Module, side: int) -> str | None:
    """What is wrong with a user's encoder, if anything."""
    images = torch.rand(3, 3, side, side, generator=torch.Generator().manual_seed(0))
    with torch.enable_grad():
        features = module.train()(images)
    if not isinstance(features, Tensor) or features.shape != (3, FEATURES):
        found = list(features.shape) if isinstance(features, Tensor) else f"a {type(features).__name__}"
        return (
            f"returns {found} for 3 images, and must return a tensor [images, features], here [3, {FEATURES}]"
        )
    if not features.isfinite().all():
        return "returns NaN or infinity, and must return finite numbers"
    if not features.requires_grad and any(weight.requires_grad for weight in module.parameters()):
        return "returns no gradient, so it would never learn. To fix its weights, call requires_grad_(False)"
    with torch.no_grad():
        if not torch.allclose(module.eval()(images)[1:], module(images[1:]), atol=1e-3):
            return (
                "gives an image features that are random, or depend on the others, in scoring too. Mend that"
            )
    return None
