"""A pretrained encoder that is never trained, and remembers what it made of recent texts."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn

_PASS = 64  # texts that the model reads at once


class FrozenStates(nn.Module):
    """Stands in for an nn.Embedding. With `first_only`, only each text's first token gets a state."""

    def __init__(self, model: Any, cache_bytes: int, first_only: bool = False) -> None:
        super().__init__()
        self.model, self.embedding_dim = model.requires_grad_(False).eval(), model.config.hidden_size
        self._limit, self._kept = cache_bytes, 1 if first_only else None
        self._cache: OrderedDict[bytes, Tensor] = OrderedDict()  # the least recently used first
        self.cached_bytes = 0

    @torch.no_grad()
    def forward(self, tokens: Tensor) -> Tensor:
        """[length, n], each the model's id plus 1, or 0 for padding -> [length or 1, n, embedding_dim]"""
        keys = [row[row > 0].tobytes() for row in tokens.T.cpu().numpy()]
        found = {key: self._cache[key] for key in keys if key in self._cache}
        missing = list({key: index for index, key in enumerate(keys) if key not in found}.values())
        for start in range(0, len(missing), _PASS):
            chosen = missing[start : start + _PASS]
            found |= zip((keys[index] for index in chosen), self._read(tokens.T[chosen]), strict=True)
        self._remember(found)
        return nn.utils.rnn.pad_sequence([found[key] for key in keys])

    def _read(self, texts: Tensor) -> list[Tensor]:
        real = texts > 0
        states = self.model(input_ids=(texts - 1).clamp(min=0), attention_mask=real.long()).last_hidden_state
        return [own[mask][: self._kept].clone() for own, mask in zip(states, real, strict=True)]

    def _remember(self, found: dict[bytes, Tensor]) -> None:
        for key, states in found.items():
            self.cached_bytes += (len(key) + states.nbytes) * (key not in self._cache)
            self._cache[key] = states
            self._cache.move_to_end(key)
        while self.cached_bytes > self._limit:
            key, states = self._cache.popitem(last=False)
            self.cached_bytes -= len(key) + states.nbytes


class StandardisedStates(FrozenStates):
    """The states less the mean at their place in a text, over the deviation from those means.

    Texts that differ in one number have nearly the same states. What is left of them is that difference.
    """

    centres: Tensor  # [places, 1, embedding_dim]
    deviation: Tensor

    def __init__(self, model: Any, cache_bytes: int, first_only: bool, longest: int) -> None:
        super().__init__(model, cache_bytes, first_only)
        self.register_buffer("centres", torch.zeros(self._kept or longest, 1, self.embedding_dim))
        self.register_buffer("deviation", torch.ones(()))

    def fit(self, tokens: Tensor) -> None:
        """To these texts, as `forward` takes them."""
        states = super().forward(tokens)
        real = (tokens[: len(states)] > 0)[..., None]
        self.centres[:] = states.sum((0, 1)) / real.sum()  # for places that none of them reaches
        self.centres[: len(states)] = states.sum(1, keepdim=True) / real.sum(1, keepdim=True)
        rest = (states - self.centres[: len(states)]).masked_select(real)
        if tokens.shape[1] > 1:  # one text has no spread
            self.deviation.copy_(rest.square().mean().sqrt().clamp(min=1e-4))

    def forward(self, tokens: Tensor) -> Tensor:
        states = super().forward(tokens)
        return states.sub_(self.centres[: len(states)]).div_(self.deviation)
