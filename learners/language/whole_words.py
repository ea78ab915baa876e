"""The additive and mlp speakers and listeners. They give each step weights of its own, and stack."""

from typing import Any

import torch
from torch import Tensor, nn

from learners.core.columns import TwoLayers, per_copy
from learners.language.parts import Listener, Sizes, Speaker

# Tables are multiplied by a gain so that, at one learning rate, they move faster than the layers.
TABLE_GAIN = 5.0


class AdditiveSpeaker(Speaker):
    """Symbol logits are a sum of one table per attribute value."""

    stackable = True

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.shape = sizes.length, sizes.vocabulary
        self.tables = nn.Parameter(0.1 * torch.randn(sizes.features, *self.shape))
        self.bias = nn.Parameter(0.1 * torch.randn(self.shape))

    def forward(self, meanings: Tensor, previous: None, state: None) -> tuple[Tensor, None]:
        copies, _, features, rows = meanings.shape
        logits = self.tables.view(copies, 1, features, -1).mT @ meanings + self.bias.view(copies, 1, -1, 1)
        return TABLE_GAIN * logits.view(copies, *self.shape, rows), None


class MLPSpeaker(Speaker):
    """A hidden layer over the meaning, and a head per step."""

    stackable = True

    def __init__(self, sizes: Sizes, width: int) -> None:
        super().__init__()
        self.shape = sizes.length, sizes.vocabulary
        self.layers = TwoLayers(sizes.features, width, sizes.length * sizes.vocabulary, nn.Tanh())

    def forward(self, meanings: Tensor, previous: None, state: None) -> tuple[Tensor, None]:
        return self.layers(2 * meanings)[:, 0].unflatten(1, self.shape), None


class _SummingListener(Listener):
    """Adds up a vector for each symbol at each step."""

    stackable = True
    meanings: Tensor  # [length, vocabulary, width]

    def forward(self, heard: Tensor, state: Any, *unseen: Tensor) -> tuple[Tensor, Any]:
        # The vectors of the steps to come, [copies, steps, width, vocabulary], and the sum so far.
        vectors, before = state or (
            nn.functional.pad(per_copy(self.meanings, 3)[:, 0].mT, (0, 0, 0, 0, 1, 0)),
            None,
        )
        steps = heard.shape[1]
        sums = vectors[:, :steps] @ heard
        if steps > 1:
            sums = sums.cumsum(1)
        if before is not None:
            sums = sums + before
        return self.query(sums), (vectors[:, steps:], sums[:, -1:])

    def at_end(self, heard: Tensor, lengths: Tensor, *unseen: Tensor) -> Tensor:
        vectors = per_copy(self.meanings, 3).flatten(2, 3).mT
        return self.query(vectors @ heard[:, None, 1:].flatten(2, 3))

    def query(self, sums: Tensor) -> Tensor:
        raise NotImplementedError


class AdditiveListener(_SummingListener):
    """The query is that sum."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.meanings = nn.Parameter(torch.zeros(sizes.length, sizes.vocabulary, sizes.features))

    def query(self, sums: Tensor) -> Tensor:
        return TABLE_GAIN * sums


class MLPListener(_SummingListener):
    """A hidden layer lies between that sum and the query."""

    def __init__(self, sizes: Sizes, width: int) -> None:
        super().__init__()
        self.meanings = nn.Parameter(0.02 * torch.randn(sizes.length, sizes.vocabulary, width))
        self.layers = TwoLayers(width, width, sizes.features, nn.Tanh())

    def query(self, sums: Tensor) -> Tensor:
        return self.layers(3 * sums)
