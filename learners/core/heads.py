"""Action heads: a policy chooses each part of its action, such as a move and a symbol, from its own one.

These stand in for torch.distributions, which cannot sample from a given stream.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from gymnasium import spaces
from torch import Tensor

from learners.core.randomness import BatchRNG


class Categorical:
    """One choice. Logits are [..., rows, choices]; actions are [..., rows].

    The rows of each of the `copies` in a stack are computed apart, so that they round as they would alone.
    """

    def __init__(self, logits: Tensor, copies: int = 1) -> None:
        self.logits, self._copies = logits, copies

    @cached_property
    def _log_probs(self) -> Tensor:
        """[copies, choices, ..., rows], because torch is many times slower along a short last axis."""
        return self._by_copy(self.logits.movedim(-1, 0)).contiguous().log_softmax(1)

    def first(self, steps: int) -> "Categorical":
        return self if steps == len(self.logits) else Categorical(self.logits[:steps], self._copies)

    def sample(self, rng: BatchRNG) -> Tensor:
        below = self._log_probs[:, :-1].exp().cumsum(1) <= self._by_copy(
            rng.uniform(self.logits.shape[:-1])[None]
        )
        return self._by_row(below.sum(1))

    def mode(self) -> Tensor:
        return self.logits.max(-1).indices  # faster than argmax

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._by_row(self._log_probs.gather(1, self._by_copy(actions[None]))[:, 0])

    def entropy(self) -> Tensor:
        return self._by_row(-(self._log_probs.exp() * self._log_probs).sum(1))

    def example(self, smoothing: float | None = None) -> Tensor:
        """For `imitation_loss` to copy: the probabilities or, with `smoothing`, the softened best choice."""
        if smoothing is None:
            return self._log_probs.exp()
        best = torch.zeros_like(self._log_probs).scatter(1, self._by_copy(self.mode()[None]), 1.0)
        return best * (1 - smoothing) + smoothing / best.shape[1]

    def imitation_loss(self, example: Tensor) -> Tensor:
        return self._by_row(-(example * self._log_probs).sum(1))

    def _by_copy(self, values: Tensor) -> Tensor:
        """[..., rows] -> [copies, ..., rows of a copy]"""
        return values[None] if self._copies == 1 else values.unflatten(-1, (self._copies, -1)).movedim(-2, 0)

    def _by_row(self, values: Tensor) -> Tensor:
        return values[0] if self._copies == 1 else values.movedim(0, -2).flatten(-2)


class Gaussian:
    """Numbers around a mean in [0, 1]. Logits and actions are [..., numbers].

    Samples keep their true values for learning; they are clipped only on the way to the world.
    """

    def __init__(self, logits: Tensor, deviation: float) -> None:
        self.logits, self.deviation = logits, deviation

    def first(self, steps: int) -> "Gaussian":
        return Gaussian(self.logits[:steps], self.deviation)

    def sample(self, rng: BatchRNG) -> Tensor:
        return self.mode() + self.deviation * rng.normal(self.logits.shape)

    def mode(self) -> Tensor:
        return self.logits.sigmoid()

    def log_prob(self, actions: Tensor) -> Tensor:
        squares = ((actions - self.mode()) / self.deviation).square()
        return (-0.5 * squares - math.log(self.deviation * math.sqrt(2 * math.pi))).sum(-1)

    def entropy(self) -> Tensor:
        each = math.log(self.deviation * math.sqrt(2 * math.pi * math.e))
        return torch.full_like(self.logits[..., 0], each * self.logits.shape[-1])

    def example(self, smoothing: float | None = None) -> Tensor:
        return self.mode().lerp(torch.full_like(self.logits, 0.5), smoothing or 0.0)

    def imitation_loss(self, example: Tensor) -> Tensor:
        loss = torch.nn.functional.binary_cross_entropy_with_logits(self.logits, example, reduction="none")
        return loss.sum(-1)


Head = Categorical | Gaussian


@dataclass(frozen=True)
class ActionFormat:
    """How heads of these `sizes` make an action of `space`.

    Discrete: one number, with the first head changing fastest. MultiDiscrete: a number per head.
    Box, from 0 to 1: the heads' numbers in a row.
    """

    space: spaces.Space
    sizes: tuple[int, ...]
    deviation: float = 0.1  # of Gaussian heads

    @classmethod
    def choice(cls, counts: int | list[int]) -> "ActionFormat":
        if isinstance(counts, list):
            return cls(spaces.MultiDiscrete(counts), tuple(counts))
        return cls(spaces.Discrete(counts), (counts,))

    @property
    def continuous(self) -> bool:
        return isinstance(self.space, spaces.Box)

    def head(self, logits: Tensor, copies: int = 1) -> Head:
        return Gaussian(logits, self.deviation) if self.continuous else Categorical(logits, copies)

    def choose(self, logits: Sequence[Tensor], rng: BatchRNG | None) -> list[Tensor]:
        """A choice from each head's `logits`: the most probable if there is no `rng`."""
        heads = map(self.head, logits)
        return [head.mode() if rng is None else head.sample(rng) for head in heads]

    def encode(self, parts: Sequence[Tensor]) -> Tensor:
        """The heads' choices as the world takes them."""
        if self.continuous:
            return torch.cat(list(parts), -1).clamp(0, 1)
        if isinstance(self.space, spaces.MultiDiscrete):
            return torch.stack(list(parts), -1)
        action = parts[0]
        for index in range(1, len(parts)):
            action = action + math.prod(self.sizes[:index]) * parts[index]
        return action
