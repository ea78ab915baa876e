"""What an experiment asks of a trainer, and what the trainers of a lineage share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from torch import Tensor

from learners.core.joint_policy import JointPolicy
from learners.core.learner import Learner, Lesson
from learners.core.objective import Objective
from learners.core.optimiser import under
from learners.core.policy import Policy
from learners.core.ppo import PPO
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.stacking import state_of_stack


@dataclass
class RolloutStats:
    """The size of one rollout, and its figures for the log."""

    steps: int  # world steps
    episodes: int
    charts: dict[str, float]
    others: dict[str, float] = field(default_factory=dict)  # to log under their own names


class Resumable(Protocol):
    """What a checkpoint needs of a way of training. Lists have an entry for each run in a batch."""

    device: torch.device

    def state(self, run: int) -> dict[str, Tensor]: ...

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None: ...


class Trainer(Resumable, Protocol):
    """A single agent's way of training."""

    def collect(self, rng: BatchRNG) -> Any: ...

    def update(self, experience: Any, progress: Progress, rng: BatchRNG) -> list[dict[str, float]]: ...

    def statistics(self, rollout: Any) -> list[RolloutStats]: ...


@dataclass
class Update:
    """The results of one update. Lists have an entry for each run of a batch."""

    statistics: list[RolloutStats]
    losses: list[dict[str, float]]
    successes: Tensor  # [worlds, seats], of the first run; NaN where the game does not say


class LineageTrainer(ABC):
    """Trains the `players` of a generation, for every run of a batch.

    `rate_shares` multiply the learning rate of each of a run's networks. 0 freezes one.
    """

    def __init__(
        self, learner: Learner, players: JointPolicy, rate_shares: Sequence[float], objective: Objective
    ) -> None:
        self.learner, self.players, self.objective, self.device = learner, players, objective, players.device
        self._optimisers = {
            place: PPO(stack.network, learner.ppo, rate_shares[stack.index], one_run=len(stack.indices) > 1)
            for place, stack in enumerate(players.stacks)
            if rate_shares[stack.index]
        }

    @abstractmethod
    def train(self, progress: Progress, rng: BatchRNG) -> Update:
        """Play an episode in every world, and learn from them."""

    @abstractmethod
    def lessons(
        self,
        pupils: JointPolicy,
        seeds: Sequence[int],
        smoothing: Sequence[float | None],
        words: Sequence[Mapping[int, Sequence[int]]] | None = None,
    ) -> list[tuple[Policy, Lesson]]:
        """The players play greedily, for each of `pupils` to copy. `smoothing` is per head.

        With each run's `words`, by kind, the pupils learn to say and to understand those instead.
        """

    def scale_learning_rates(self, factor: Callable[[int, str], float]) -> None:
        """From now on, multiply each weight's rate by the `factor` for its network's index and its name."""
        for place, optimiser in self._optimisers.items():
            stack = self.players.stacks[place]
            names = (name for name, _ in stack.network.named_parameters())
            optimiser.scale_learning_rates(
                {name: [factor(index, name) for index in stack.indices] for name in names}
            )

    def state(self, run: int) -> dict[str, Tensor]:
        """Weights and optimiser moments of a run's networks that learn."""
        return {
            key.replace(".", f".{number}.", 1): value
            for number, runs, ppo in self._numbered()
            if runs.start <= run < runs.stop
            for key, value in ppo.state(run - runs.start).items()
        }

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        def own(state: Mapping[str, Tensor], number: int) -> dict[str, Tensor]:
            parts = {kind: under(f"{kind}.{number}", state) for kind in ("weights", "moments")}
            return {f"{kind}.{key}": value for kind, part in parts.items() for key, value in part.items()}

        everyone = sorted({index for stack in self.players.stacks for index in stack.indices})
        last = max([everyone[0], *(self.players.stacks[place].indices[-1] for place in self._optimisers)])
        # Where an earlier release did not stack a run's networks, it has a number for each of them.
        if len(everyone) > len(self.players.stacks) and under(f"weights.{everyone.index(last)}", states[0]):
            for place, ppo in self._optimisers.items():
                apart = [
                    own(states[0], everyone.index(index)) for index in self.players.stacks[place].indices
                ]
                ppo.load_state([state_of_stack(ppo.policy, apart)])
            return
        for number, runs, ppo in self._numbered():
            ppo.load_state([own(state, number) for state in states[runs]])

    def _numbered(self) -> Iterator[tuple[int, slice, PPO]]:
        """A checkpoint numbers the networks of a run that have a row."""
        seated = sorted({stack.index for stack in self.players.stacks})
        for place, ppo in self._optimisers.items():
            stack = self.players.stacks[place]
            yield seated.index(stack.index), stack.runs, ppo
