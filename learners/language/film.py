"""The film speaker and listener, for dialogues: the messages so far scale the features of what a role sees.

That is feature-wise linear modulation (Perez et al., 2018). A plain hidden layer over both is slow to learn
that a reply depends on its question, and settles on replies that ignore it. Tensors are in columns.
"""

import torch
from torch import Tensor, nn

from learners.core.columns import affine
from learners.core.layers import tanh
from learners.language.parts import Sizes, Speaker
from learners.language.whole_words import SummingListener

_SEEN, _SYMBOL = 0.5, 1.0  # the largest first weights on a feature that is seen, and on a symbol


class Film(nn.Module):
    """Reads `seen` features, and then `symbols` of one-hot messages. `forward` takes any further gate too."""

    def __init__(self, seen: int, symbols: int, width: int, outputs: int) -> None:
        super().__init__()
        self._sizes = [seen, symbols]
        self.seen = nn.Parameter(torch.empty(width, seen).uniform_(-_SEEN, _SEEN))
        self.bias = nn.Parameter(torch.empty(width, 1).uniform_(-0.2, 0.2))
        self.symbols = nn.Parameter(torch.empty(width, symbols).uniform_(-_SYMBOL, _SYMBOL))
        self.outputs = nn.Linear(width, outputs)

    def forward(self, context: Tensor, gate: Tensor | float = 0.0) -> Tensor:
        """[copies, features, rows] -> [copies, outputs, rows]"""
        (seen, symbols), shape = context.split(self._sizes, 1), (len(context), self.bias.shape[-2])
        hidden = tanh(torch.baddbmm(self.bias.view(*shape, 1), self.seen.view(*shape, seen.shape[1]), seen))
        scales = self.symbols.view(*shape, symbols.shape[1]).bmm(symbols) + gate
        return affine(self.outputs, torch.addcmul(hidden, hidden, scales))


class FilmSpeaker(Speaker):
    stackable = True

    def __init__(self, sizes: Sizes, width: int) -> None:
        super().__init__()
        self.shape = sizes.length, sizes.vocabulary
        self.film = Film(sizes.features - sizes.symbols, sizes.symbols, width, sizes.length * sizes.vocabulary)

    def forward(self, meanings: Tensor, previous: None, state: None) -> tuple[Tensor, None]:
        return self.film(meanings.squeeze(1)).view(len(meanings), *self.shape, -1), None


class FilmListener(SummingListener):
    """Its sum is the gate of a `FilmHead` or, if its role has seen and said nothing, the query."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.meanings = nn.Parameter(torch.empty(sizes.length, sizes.vocabulary, sizes.features))
        nn.init.uniform_(self.meanings, -_SYMBOL, _SYMBOL)

    def query(self, sums: Tensor) -> Tensor:
        return sums


class FilmHead(Film):
    """Joins what a `FilmListener` heard with what its role has seen and said."""

    def forward(self, both: Tensor) -> Tensor:  # type: ignore[override]
        """[copies, steps, width + features, rows] -> [copies, steps, outputs, rows]"""
        gate, context = both.transpose(1, 2).flatten(2).tensor_split([self.bias.shape[-2]], 1)
        return super().forward(context, gate).unflatten(2, (both.shape[1], -1)).transpose(1, 2)
