"""Action heads: a policy chooses each part of its action, such as a move and a symbol, from its own one.

These stand in for torch.distributions, which cannot sample from a given stream.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor

from learners.core.randomness import BatchRNG

RULED_OUT = -1e4  # a logit; finite, so that the entropy is too


class Categorical:
    """One choice. Logits are [..., rows, choices]; actions are [..., rows]."""

    def __init__(self, logits: Tensor, allowed: Tensor | None = None) -> None:
        self._unmasked, self._allowed = logits, allowed

    @cached_property
    def logits(self) -> Tensor:
        return self._unmasked if self._allowed is None else self._unmasked.where(self._allowed, RULED_OUT)

    @cached_property
    def _log_probs(self) -> Tensor:
        """[choices, ..., rows], because torch is many times slower along a short last axis."""
        return self.logits.movedim(-1, 0).contiguous().log_softmax(0)

    def first(self, steps: int) -> "Categorical":
        if steps == len(self._unmasked):
            return self
        return Categorical(self._unmasked[:steps], None if self._allowed is None else self._allowed[:steps])

    def masked(self, allowed: Tensor) -> "Categorical":
        """With only the choices that are `allowed`, which has the shape of the logits."""
        return Categorical(self.logits, allowed)

    def sample(self, rng: BatchRNG) -> Tensor:
        draws = rng.uniform(self.logits.shape[:-1])
        bounds = self.logits.detach().movedim(-1, 0).softmax(0)[:-1]
        # In place, the comparison stays in floats, with which torch is several times as fast.
        chosen = (bounds.cumsum_(0) if len(bounds) > 1 else bounds).le_(draws).sum(0).long()
        if self._allowed is None:
            return chosen
        # Probabilities can add up to just under 1, and what is left falls to the last choice.
        return chosen.where(self._allowed.gather(-1, chosen[..., None])[..., 0], self.mode())

    def mode(self) -> Tensor:
        return self.logits.max(-1).indices  # faster than argmax

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_probs.gather(0, actions[None])[0]

    def entropy(self) -> Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum(0)

    def distance_from_uniform(self) -> Tensor:
        """KL(uniform, this). Unlike the entropy's, its gradient does not vanish as one choice grows sure."""
        if self._allowed is None:
            return -self._log_probs.mean(0) - math.log(len(self._log_probs))
        allowed = self._allowed.movedim(-1, 0).float()
        count = allowed.sum(0)
        return -(self._log_probs * allowed).sum(0) / count - count.log()

    def log_collision(self, others: int, copies: int) -> tuple[Tensor, Tensor]:
        """The log-chance that a row's choice is that of a second draw: from its own probabilities [...,
        rows], and from those of each of so many first rows of its copy in a stack [..., rows, others].
        """
        shares = self._log_probs.exp()
        by_copy = shares.movedim(0, -1).unflatten(-2, (copies, -1))
        across = (by_copy @ by_copy[..., :others, :].mT).flatten(-3, -2)
        return shares.square().sum(0).log(), (across + 1e-12).log()

    def example(self, smoothing: float | None = None) -> Tensor:
        """For `imitation_loss` to copy: the probabilities or, with `smoothing`, the softened best choice."""
        if smoothing is None:
            return self._log_probs.exp()
        best = torch.zeros_like(self._log_probs).scatter(0, self.mode()[None], 1.0)
        if self._allowed is None:
            return best * (1 - smoothing) + smoothing / len(best)
        allowed = self._allowed.movedim(-1, 0)
        return best.lerp(allowed / allowed.sum(0), smoothing)

    def imitation_loss(self, example: Tensor) -> Tensor:
        return -(example * self._log_probs).sum(0)


class Gaussian:
    """Numbers around a mean in [0, 1]. Logits and actions are [..., numbers].

    Samples keep their true values for learning; they are clipped only on the way to the world.
    """

    def __init__(self, logits: Tensor, deviation: float, used: Tensor | None = None) -> None:
        self.logits, self.deviation, self._used = logits, deviation, used

    def first(self, steps: int) -> "Gaussian":
        return Gaussian(
            self.logits[:steps], self.deviation, None if self._used is None else self._used[:steps]
        )

    def masked(self, allowed: Tensor) -> "Gaussian":
        """Where none of its numbers is `allowed`, the head has no effect, and so nothing to learn."""
        return Gaussian(self.logits, self.deviation, allowed.any(-1))

    def sample(self, rng: BatchRNG) -> Tensor:
        return self.mode() + self.deviation * rng.normal(self.logits.shape)

    def mode(self) -> Tensor:
        return self.logits.sigmoid()

    def log_prob(self, actions: Tensor) -> Tensor:
        squares = ((actions - self.mode()) / self.deviation).square()
        return self._if_used((-0.5 * squares - math.log(self.deviation * math.sqrt(2 * math.pi))).sum(-1))

    def entropy(self) -> Tensor:
        each = math.log(self.deviation * math.sqrt(2 * math.pi * math.e))
        return self._if_used(torch.full_like(self.logits[..., 0], each * self.logits.shape[-1]))

    def distance_from_uniform(self) -> Tensor:
        """As if each number were a coin's chance."""
        return self._if_used(
            (torch.nn.functional.softplus(self.logits) - self.logits / 2 - math.log(2)).sum(-1)
        )

    def log_collision(self, others: int, copies: int) -> tuple[Tensor, Tensor]:
        """Up to a constant."""
        means = self.mode().unflatten(-2, (copies, -1))
        squares = (means.unsqueeze(-2) - means[..., None, :others, :]).square().sum(-1).flatten(-3, -2)
        used = self._if_used(torch.ones_like(self.logits[..., 0]))
        return 0 * used, -squares / (4 * self.deviation**2) * used[..., None]

    def example(self, smoothing: float | None = None) -> Tensor:
        return self.mode().lerp(torch.full_like(self.logits, 0.5), smoothing or 0.0)

    def imitation_loss(self, example: Tensor) -> Tensor:
        loss = torch.nn.functional.binary_cross_entropy_with_logits(self.logits, example, reduction="none")
        return self._if_used(loss.sum(-1))

    def _if_used(self, values: Tensor) -> Tensor:
        return values if self._used is None else values * self._used


Head = Categorical | Gaussian


@dataclass(frozen=True)
class ActionFormat:
    """How heads of these `sizes` make an action of `space`.

    Discrete: one number, with the first head changing fastest. MultiDiscrete: a number per head.
    Box, from 0 to 1: the heads' numbers in a row. Its first `choices` heads may each be a choice instead.
    """

    space: spaces.Space
    sizes: tuple[int, ...]
    deviation: float = 0.1  # of Gaussian heads
    choices: int = 0

    @classmethod
    def choice(cls, counts: int | list[int]) -> "ActionFormat":
        if isinstance(counts, list):
            return cls(spaces.MultiDiscrete(counts), tuple(counts))
        return cls(spaces.Discrete(counts), (counts,))

    @cached_property
    def continuous(self) -> bool:
        return isinstance(self.space, spaces.Box)

    def is_gaussian(self, head: int) -> bool:
        return self.continuous and head >= self.choices

    def head(self, logits: Tensor, index: int = 0) -> Head:
        return Gaussian(logits, self.deviation) if self.is_gaussian(index) else Categorical(logits)

    def heads(self, logits: Sequence[Tensor]) -> list[Head]:
        return [self.head(each, index) for index, each in enumerate(logits)]

    def choose(self, logits: Sequence[Tensor], rng: BatchRNG | None) -> list[Tensor]:
        return choose(self.heads(logits), rng)

    def encode(self, parts: Sequence[Tensor]) -> Tensor:
        """The heads' choices as the world takes them."""
        if self.continuous:
            numbers = torch.cat(list(parts[self.choices :]), -1).clamp(0, 1)
            return torch.column_stack([*parts[: self.choices], numbers]) if self.choices else numbers
        if isinstance(self.space, spaces.MultiDiscrete):
            return torch.stack(list(parts), -1)
        action = parts[0]
        for index in range(1, len(parts)):
            action = action + math.prod(self.sizes[:index]) * parts[index]
        return action


def choose(heads: Sequence[Head], rng: BatchRNG | None) -> list[Tensor]:
    """A choice from each head: the most probable if there is no `rng`."""
    return [head.mode() if rng is None else head.sample(rng) for head in heads]


def grouped(heads: Sequence[Head]) -> Iterator[tuple[list[int], Head]]:
    """Choices of one shape as one head over [heads, steps, rows], with their places among the `heads`.

    In a small batch, a call costs more than its arithmetic. A Gaussian head is a group by itself.
    """
    groups: dict[Any, dict[int, Any]] = defaultdict(dict)
    for place, head in enumerate(heads):
        if isinstance(head, Gaussian):
            yield [place], Gaussian(head.logits[None], head.deviation, head._used)
        else:
            groups[head._unmasked.shape, head._allowed is None][place] = head._unmasked, head._allowed
    for (_, is_free), group in groups.items():
        logits, allowed = zip(*group.values(), strict=True)
        yield list(group), Categorical(stacked(logits), None if is_free else stacked(allowed))


def stacked(tensors: Sequence[Tensor]) -> Tensor:
    """As torch.stack, but a lone tensor is not copied."""
    return torch.stack(list(tensors)) if len(tensors) > 1 else tensors[0][None]


def masked(heads: Sequence[Head], masks: Tensor | None) -> list[Head]:
    """`masks` [steps or rows, ..., sum of head sizes] are true for what a world allows."""
    if masks is None:
        return list(heads)
    parts = masks.split([head.logits.shape[-1] for head in heads], -1)
    return [head.masked(part[: len(head.logits)]) for head, part in zip(heads, parts, strict=True)]
