"""Action heads: a policy chooses each part of its action, such as a move and a symbol, from its own one.

These stand in for torch.distributions, which cannot sample from a given generator.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from gymnasium import spaces
from torch import Tensor


class Categorical:
    """One choice. Logits are [..., choices]; actions are [...]."""

    def __init__(self, logits: Tensor) -> None:
        self.logits = logits

    @cached_property
    def _log_probs(self) -> Tensor:
        """[choices, ...], because torch is many times slower along a short last axis."""
        return self.logits.movedim(-1, 0).contiguous().log_softmax(0)

    def first(self, steps: int) -> "Categorical":
        return Categorical(self.logits[:steps])

    def sample(self, generator: torch.Generator) -> Tensor:
        draws = torch.rand(self.logits.shape[:-1], generator=generator, device=self.logits.device)
        return (self._log_probs[:-1].exp().cumsum(0) <= draws).sum(0)

    def mode(self) -> Tensor:
        return self.logits.argmax(-1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_probs.gather(0, actions[None])[0]

    def entropy(self) -> Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum(0)

    def example(self, smoothing: float | None = None) -> Tensor:
        """For `imitation_loss` to copy: the probabilities or, with `smoothing`, the softened best choice."""
        if smoothing is None:
            return self._log_probs.exp()
        best = torch.zeros_like(self._log_probs).scatter(0, self.mode()[None], 1.0)
        return best * (1 - smoothing) + smoothing / len(best)

    def imitation_loss(self, example: Tensor) -> Tensor:
        return -(example * self._log_probs).sum(0)


class Gaussian:
    """Numbers around a mean in [0, 1]. Logits and actions are [..., numbers].

    Samples keep their true values for learning; they are clipped only on the way to the world.
    """

    def __init__(self, logits: Tensor, deviation: float) -> None:
        self.logits, self.deviation = logits, deviation

    def first(self, steps: int) -> "Gaussian":
        return Gaussian(self.logits[:steps], self.deviation)

    def sample(self, generator: torch.Generator) -> Tensor:
        noise = torch.randn(self.logits.shape, generator=generator, device=self.logits.device)
        return self.mode() + self.deviation * noise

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

    @property
    def continuous(self) -> bool:
        return isinstance(self.space, spaces.Box)

    def head(self, logits: Tensor) -> Head:
        return Gaussian(logits, self.deviation) if self.continuous else Categorical(logits)

    def choose(self, logits: Sequence[Tensor], generator: torch.Generator | None) -> list[Tensor]:
        """A choice from each head's `logits`: the most probable if there is no `generator`."""
        heads = map(self.head, logits)
        return [head.mode() if generator is None else head.sample(generator) for head in heads]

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
