"""A learner: which network to build, what its critic may know, and who is credited for a reward."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

import torch
from torch import Tensor

from learners.core.advantages import estimate_advantages
from learners.core.heads import RULED_OUT, ActionFormat, Head
from learners.core.layout import Layout
from learners.core.policy import Policy
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings
from learners.core.stacking import Means

# The loss of one step of imitation, given which heads are still being taught.
Lesson = Callable[[list[bool]], Tensor]


@dataclass(frozen=True)
class Task:
    """All that a learner knows of an environment."""

    agents: int
    observation_size: int
    actions: ActionFormat
    horizon: int | None = None  # set where the time limit is part of the task
    # Each seat's own head sizes, where they differ. Observations then end in the seat, one-hot.
    choices: tuple[tuple[int, ...], ...] = ()
    symbols: tuple[int, ...] = ()  # the heads that speak, in a game that talks
    answers: tuple[int, ...] = ()  # the heads that name what was meant
    # The parts of an observation, in order, with their shapes; where the game names any.
    layout: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    @cached_property
    def parts(self) -> Layout:
        return Layout(self.layout)

    @cached_property
    def discrete_symbols(self) -> tuple[int, ...]:
        """The heads that speak by a choice, and not in real numbers."""
        return tuple(head for head in self.symbols if not self.actions.is_gaussian(head))

    def part(self, observations: Tensor, name: str) -> Tensor:
        """[..., size] -> [..., *layout[name]]"""
        return self.parts.part(observations, name)

    def heads(self, logits: Tensor, observations: Tensor) -> list[Head]:
        """Heads from `logits` [..., sum of head sizes], without the choices that an agent does not have."""
        if self.choices:
            logits = logits + observations[..., -self.agents :] @ self._penalties.to(logits.device)
        return self.actions.heads(logits.split(list(self.actions.sizes), -1))

    @cached_property
    def _penalties(self) -> Tensor:
        """[agents, sum of head sizes]. A head that an agent lacks has one choice."""
        rows = [
            [
                0.0 if choice < own else RULED_OUT
                for size, own in zip_longest(self.actions.sizes, choices, fillvalue=1)
                for choice in range(size)
            ]
            for choices in self.choices
        ]
        with torch.inference_mode(False):  # it may first be needed while acting, and later in training
            return torch.tensor(rows)


@dataclass
class Credit:
    advantages: list[Tensor]  # one for all heads, or one per head; each [credited first steps, rows]
    value_targets: Tensor  # [steps, rows]


class Learner:
    """Plain PPO on each agent's own reward. A subclass supplies `make_policy`, and may replace the rest."""

    def __init__(self, task: Task, ppo: PPOSettings) -> None:
        self.task, self.ppo = task, ppo

    def make_policy(self) -> Policy:
        raise NotImplementedError

    def hindsight(self, rollout: Rollout) -> Tensor:
        """Every agent's observation, the row's own first: [steps + 1, rows, agents, size]."""
        (steps, rows, size), agents = rollout.observations.shape, self.task.agents
        own = torch.arange(steps * rows, device=rollout.observations.device)[:, None]
        in_turn = own - own % agents + (own + torch.arange(agents, device=own.device)) % agents
        return (
            rollout.observations.flatten(0, 1).index_select(0, in_turn.flatten()).view(steps, rows, -1, size)
        )

    def credit(
        self,
        rollout: Rollout,
        values: Tensor,
        signals: dict[str, Tensor],
        seating: Tensor,
        progress: Progress,
    ) -> Credit:
        """`values` and `signals` are [steps + 1, rows]; `seating` [rows] tells networks apart."""
        advantages = self.advantages(rollout, self.ppo.reward_scale * rollout.rewards, values)
        return Credit([advantages], advantages + values[:-1])

    def advantages(
        self, rollout: Rollout, rewards: Tensor, values: Tensor, gae_lambda: float | None = None
    ) -> Tensor:
        """Over as many first steps as `rewards` has."""
        return estimate_advantages(
            rewards,
            values[:-1],
            values[1:],
            rollout.terminated[: len(rewards)],
            rollout.truncated[: len(rewards)],
            discount=self.ppo.discount,
            gae_lambda=self.ppo.gae_lambda if gae_lambda is None else gae_lambda,
            bootstrap_time_limits=self.task.horizon is None,
        )

    def entropy_weights(self, progress: Progress) -> list[float]:
        return [self.ppo.entropy] * len(self.task.actions.sizes)

    def message_entropy_weight(self, progress: Progress) -> float:
        """The weight of the bonus on `message_entropy`, in a game that talks."""
        return 0.0

    def biases(self, heads: list[Head], progress: Progress) -> dict[str, Tensor]:
        """Losses on the heads as the worlds' masks leave them, each [steps, rows]. Imitation has none."""
        return {}

    def stack_biases(self, heads: list[Head], progress: Progress, copies: int) -> dict[str, Tensor]:
        """The `biases` of so many networks in a stack. Define this instead if they compare rows."""
        return self.biases(heads, progress)

    def lesson(
        self,
        pupil: Policy,
        teacher: Policy,
        observations: Tensor,
        hindsight: Tensor,
        active: Tensor,
        smoothing: list[float | None],
    ) -> Lesson:
        """The loss by which `pupil` copies `teacher` on the teacher's own episodes.

        `observations` are [steps + 1, rows, size] and `active` [steps, rows]. `smoothing` is per head.
        """
        with torch.no_grad():
            shown = teacher.assess(observations, hindsight)
            examples = [head.example(soft) for head, soft in zip(shown.heads, smoothing, strict=True)]

        def loss(wanted: list[bool]) -> Tensor:
            view = pupil.assess(observations, hindsight)
            pairs = zip(view.heads, examples, wanted, strict=True)
            parts = [head.imitation_loss(example)[: len(active)] for head, example, on in pairs if on]
            # Left untrained, the critic and the other losses would undo the copy in the first updates.
            parts += [(view.values - shown.values).square()[:-1], *view.losses.values()]
            return Means(active, pupil)(torch.stack(parts).sum(0)).sum()

        return loss
