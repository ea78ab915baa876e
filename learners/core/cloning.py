"""Behaviour cloning for a policy without memory. Each example is new, and is used once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from learners.core.minibatches import Data, minibatches
from learners.core.optimiser import Optimiser
from learners.core.policy import SegmentPolicy
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.trainer import RolloutStats

# An episode's observations, actions and rewards, each with a first axis of steps.
Demonstration = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass
class Examples(Data):
    """All are [1, examples, ...]."""

    observations: Tensor
    actions: Tensor
    value_targets: Tensor


class CloningTrainer:
    """`demonstrate(seed)` gives episodes without end. An update takes `count` examples from them.

    The critic learns the demonstrations' returns, or PPO's first updates would undo the copy.
    """

    def __init__(
        self, optimiser: Optimiser, demonstrate: Callable[[int], Iterator[Demonstration]], count: int
    ) -> None:
        self._optimiser, self._demonstrate, self._count = optimiser, demonstrate, count
        self.device = next(optimiser.policy.parameters()).device

    def collect(self, rng: BatchRNG) -> list[Demonstration]:
        episodes: list[Demonstration] = []
        source = self._demonstrate(rng.seeds[0])
        while sum(len(actions) for _, actions, _ in episodes) < self._count:
            episodes.append(next(source))
        return episodes

    def update(
        self, episodes: list[Demonstration], progress: Progress, rng: BatchRNG
    ) -> list[dict[str, float]]:
        settings = self._optimiser.settings
        steps = [(seen, actions, self._returns(rewards)) for seen, actions, rewards in episodes]
        tensors = [
            torch.as_tensor(np.concatenate(each)[None, : self._count], device=self.device)
            for each in zip(*steps, strict=True)
        ]
        parts = minibatches(Examples(torch.ones_like(tensors[1]).bool(), *tensors), settings.minibatches, rng)
        return [
            self._optimiser.minimise(
                partial(_loss, value_weight=settings.value_weight), parts, progress.fall()
            )
        ]

    def statistics(self, episodes: list[Demonstration]) -> list[RolloutStats]:
        return [RolloutStats(self._count, len(episodes), {})]

    def state(self, run: int) -> dict[str, Tensor]:
        return self._optimiser.state(run)

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        self._optimiser.load_state(states)

    def _returns(self, rewards: np.ndarray) -> np.ndarray:
        settings, steps = self._optimiser.settings, np.arange(len(rewards))
        discounts = np.triu(settings.discount ** np.abs(steps - steps[:, None]))
        return (settings.reward_scale * discounts @ rewards).astype(np.float32)


def _loss(policy: SegmentPolicy, examples: Examples, value_weight: float) -> tuple[Tensor, dict[str, Tensor]]:
    view = policy.afresh(examples.observations)
    parts = {
        "cloning_loss": -view.heads[0].log_prob(examples.actions).mean(1),
        "value_loss": (view.values - examples.value_targets).square().mean(1),
        "cloning_accuracy": (view.heads[0].mode() == examples.actions).float().mean(1),
    }
    loss = parts["cloning_loss"] + value_weight * parts["value_loss"]
    return loss, {name: part.detach() for name, part in parts.items()}
