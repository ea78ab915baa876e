"""The additive and mlp speakers and listeners. They give each step weights of its own, and stack."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.columns import TwoLayers, affine, as_tensor, per_copy
from learners.core.interaction import NO_SYMBOL
from learners.language.parts import Listener, Sizes, Speaker

# Tables are multiplied by a gain so that, at one learning rate, they move faster than the layers.
TABLE_GAIN = 5.0
_FEW_VECTORS = 100  # up to so many, a product of matrices adds them sooner than looking them up does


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
        first, _, second = self.layers
        logits = affine(second, affine(first, meanings.squeeze(1), gain=2).tanh_())
        return logits.view(len(logits), *self.shape, -1), None


class SummingListener(Listener):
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

    def look_up(self, symbols: Tensor) -> Tensor:
        """What `at_end` gives for whole `symbols` [copies, length, rows], without making them one-hot."""
        return self.query(_add_up(*self._table(symbols)).unsqueeze(1))

    def _table(self, symbols: Tensor) -> tuple[Tensor, np.ndarray]:
        """All vectors [copies, n, width], and the place among them of each of the `symbols`."""
        words, (length, vocabulary, width) = symbols.numpy(force=True), self.meanings.shape[-3:]
        vectors, steps = self.meanings.view(len(words), -1, width), np.arange(length)[:, None]
        if words.min() != NO_SYMBOL:
            return vectors, words + vocabulary * steps
        places = np.where(words == NO_SYMBOL, length * vocabulary + steps, words + vocabulary * steps)
        return nn.functional.pad(vectors, (0, 0, 0, length)), places  # with a blank for each step


class AdditiveListener(SummingListener):
    """The query is that sum."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.meanings = nn.Parameter(torch.zeros(sizes.length, sizes.vocabulary, sizes.features))

    def query(self, sums: Tensor) -> Tensor:
        return TABLE_GAIN * sums


class MLPListener(SummingListener):
    """A hidden layer lies between that sum and the query."""

    def __init__(self, sizes: Sizes, width: int) -> None:
        super().__init__()
        self.meanings = nn.Parameter(0.02 * torch.randn(sizes.length, sizes.vocabulary, width))
        self.layers: Any = TwoLayers(width, width, sizes.features, nn.Tanh())

    def query(self, sums: Tensor) -> Tensor:
        return self.layers(3 * sums)

    def look_up(self, symbols: Tensor) -> Tensor:
        (first, _, second), (copies, length, rows) = self.layers, symbols.shape
        if length * self.meanings.shape[-2] > rows:
            return super().look_up(symbols)
        vectors, places = self._table(symbols)
        # The first layer is linear, so it can act on the few vectors in place of their many sums.
        weight, bias = first.weight.view(copies, -1, vectors.shape[2]), first.bias.view(copies, 1, -1)
        vectors = torch.baddbmm(bias, vectors, weight.mT, alpha=2 * 3, beta=2 / length)
        # tanh(x) is 2 sigmoid(2x) - 1, which some CPUs compute several times as fast.
        hidden = _add_up(vectors, places, then=Tensor.sigmoid_)
        weight = second.weight.view(copies, -1, hidden.shape[1])
        bias = second.bias.view(copies, -1, 1) - weight.sum(2, keepdim=True)
        return torch.baddbmm(bias, weight + weight, hidden).unsqueeze(1)


class VerbatimListener(Listener):
    """Gives the symbols that it has heard, side by side, to a hidden layer that also reads a context."""

    stackable = True
    gain = 2.0  # on that layer's inputs, as an mlp speaker has on its own

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.size = sizes.length * sizes.vocabulary

    def forward(self, heard: Tensor, state: Any, *unseen: Tensor) -> tuple[Tensor, Any]:
        so_far = heard.new_ones(heard.shape[1], heard.shape[1] - 1).tril(-1)[..., None, None]
        return (so_far * heard[:, None, 1:]).flatten(2, 3), None

    def at_end(self, heard: Tensor, lengths: Tensor, *unseen: Tensor) -> Tensor:
        return heard[:, None, 1:].flatten(2, 3)


def _add_up(
    vectors: Tensor, places: np.ndarray, then: Callable[[Tensor], Tensor] = lambda sums: sums
) -> Tensor:
    """[copies, width, rows]: sums of the `vectors` [copies, n, width] at `places` [copies, steps, rows].

    `then` may change the sums in place, which on a view of them would be slow to differentiate.
    """
    (copies, count, width), (_, steps, rows) = vectors.shape, places.shape
    if count <= _FEW_VECTORS:
        chosen = vectors.new_zeros(copies, count, rows).scatter_(1, as_tensor(places, vectors), 1)
        return then(vectors.mT.bmm(chosen))
    bags = (places + count * np.arange(copies)[:, None, None]).transpose(0, 2, 1).reshape(-1, steps)
    sums = nn.functional.embedding_bag(as_tensor(bags, vectors), vectors.view(-1, width), mode="sum")
    return then(sums).view(copies, rows, width).mT
