"""The recurrent learner: one whole policy, which is told only which of its heads speak and answer."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from learners.core.heads import Head, grouped
from learners.core.learner import Credit, Learner, Task
from learners.core.policy import Policy
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SpeechSettings
from learners.recurrent.network import RecurrentPolicy
from learners.recurrent.settings import RecurrentSettings

_FADED = 0.8  # the share of a generation after which only the reward is left
_COMPARED = 64  # rows that each row's speech is set against
# Both keep a speaker from growing sure so early that two meanings stay on one word.
_SURENESS, _PULL = 0.7, 1 / 15


class RecurrentLearner(Learner):
    def __init__(
        self, task: Task, ppo: PPOSettings, speech: SpeechSettings, settings: RecurrentSettings, width: int
    ) -> None:
        super().__init__(task, ppo)
        self.speech, self.settings, self.width = speech, settings, width

    def make_policy(self) -> Policy:
        return RecurrentPolicy(self.task, self.settings, self.width)

    def hindsight(self, rollout: Rollout) -> Tensor:
        """For a critic per world, [steps + 1, rows, agents x size + 2]: all in seat order, world and seat."""
        if not self.settings.critic_per_world:
            return super().hindsight(rollout)
        (steps, rows, _), agents = rollout.observations.shape, self.task.agents
        row = torch.arange(rows, device=rollout.observations.device).view(-1, agents)
        # Once shuffled, rows would share a pass by chance, and a batch would round unlike a run alone.
        world = row // agents if self.ppo.minibatches == 1 else row
        place = torch.stack([world, row % agents], -1).float().expand(steps, -1, -1, -1)
        seen = rollout.observations.view(steps, rows // agents, 1, -1).expand(-1, -1, agents, -1)
        return torch.cat([seen, place], -1).flatten(1, 2)

    def credit(
        self,
        rollout: Rollout,
        values: Tensor,
        signals: dict[str, Tensor],
        seating: Tensor,
        progress: Progress,
    ) -> Credit:
        """A symbol pays only once its listener has acted on it, so it gets all of the return that follows."""
        if self.settings.team_reward:
            rollout = replace(rollout, rewards=_team_means(rollout.rewards, self.task.agents))
        credit = super().credit(rollout, values, signals, seating, progress)
        if not self.settings.credit_apart:
            return credit
        symbols = self.advantages(rollout, self.ppo.reward_scale * rollout.rewards, values, gae_lambda=1.0)
        heads = range(len(self.task.actions.sizes))
        by_head = [symbols if head in self.task.symbols else credit.advantages[0] for head in heads]
        return Credit(by_head, credit.value_targets)

    def entropy_weights(self, progress: Progress) -> list[float]:
        weights = super().entropy_weights(progress)
        if self.settings.credit_apart:
            for head in self.task.symbols + self.task.answers:
                weights[head] = self.speech.entropy_weight(progress) if head in self.task.answers else 0.0
        return weights

    def message_entropy_weight(self, progress: Progress) -> float:
        return self.speech.entropy_weight(progress) if self.settings.credit_apart else 0.0

    def stack_biases(self, heads: list[Head], progress: Progress, copies: int) -> dict[str, Tensor]:
        speaking = self.task.symbols
        answering = self.task.answers or [index for index in range(len(heads)) if index not in speaking]
        losses, left = {}, progress.fall(_FADED)
        if weight := left * self.settings.signalling_bias:
            symbols = _groups(heads, speaking)
            losses["signalling_loss"] = weight * (overlap(symbols, copies) + _PULL * _from_uniform(symbols))
        if answering and (weight := left * self.settings.answer_pull):
            losses["answer_pull_loss"] = weight * _from_uniform(_groups(heads, answering))
        return losses


def _team_means(rewards: Tensor, agents: int) -> Tensor:
    """`rewards` [steps, rows], each replaced by the mean over the agents of its world."""
    return rewards.unflatten(1, (-1, agents)).mean(2).repeat_interleave(agents, 1)


def _groups(heads: list[Head], places: Sequence[int]) -> list[Head]:
    return [group for _, group in grouped([heads[place] for place in places])]


def _from_uniform(groups: Sequence[Head]) -> Tensor:
    return torch.cat([group.distance_from_uniform() for group in groups]).sum(0)


def overlap(groups: Sequence[Head], copies: int) -> Tensor:
    """Low where a row is sure of its speech so far, and its network's other rows would say something else.

    Returns [steps, rows]. This is the bias for positive signalling of Eccles et al. (2019), with collision
    entropy in place of Shannon's. That adds up over heads and steps, so it tells whole words apart.
    """
    own, across = zip(*(group.log_collision(_COMPARED, copies) for group in groups), strict=True)
    with_itself, with_others = (torch.cat(each).sum(0).cumsum(0) for each in (own, across))
    return with_others.logsumexp(-1) - math.log(with_others.shape[-1]) - _SURENESS * with_itself
