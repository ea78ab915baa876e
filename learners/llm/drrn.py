"""The deep reinforcement relevance network (He et al., 2016): Q-learning on a prompt and an action's name."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.layers import linear
from learners.core.minibatches import Data
from learners.core.randomness import BatchRNG
from learners.core.reader import Reader
from learners.core.schedules import Progress
from learners.core.segments import Segment, SegmentTrainer
from learners.llm.policy import PromptPolicy
from learners.llm.scoring import Actions
from learners.llm.settings import PolicySettings


class DRRN(PromptPolicy):
    """Its logits are the Q-values over the `temperature`, and its value is the largest Q-value."""

    def __init__(self, vocabulary: int, actions: Actions, width: int, temperature: float) -> None:
        super().__init__(actions, pass_size=0)
        self.temperature = temperature
        embedding = nn.Embedding(vocabulary + 1, width)
        self.prompts, self.names = (Reader(embedding, width, "gru", directions=1) for _ in range(2))
        self.relevance = nn.Sequential(linear(2 * width, width), nn.ReLU(), linear(width, 1))
        # Update gates that start nearly shut let the first words of a prompt reach its end.
        self.prompts.get_parameter("forwards.0.bias_hh_l0").data[width : 2 * width] = torch.linspace(
            0, 4, width
        )
        self.get_parameter("relevance.2.weight").data *= 0.01  # so that it starts by trying every action

    def judge(self, prompts: Tensor, actions: Actions) -> Tensor:
        names = _padded([torch.tensor(action) + 1 for action in actions]).to(prompts.device)
        pairs = torch.broadcast_tensors(self.prompts(prompts).codes()[:, None], self.names(names).codes())
        values = self.relevance(torch.cat(pairs, -1))[..., 0]
        return torch.cat([values / self.temperature, values.amax(1, keepdim=True)], 1)


@dataclass
class _Replayed(Data):
    """All are [1, steps drawn, ...]."""

    observations: Tensor
    actions: Tensor
    targets: Tensor


class DRRNTrainer(SegmentTrainer):
    """One-step targets, with no target network. The replay memory is not stored, so a resume refills it."""

    def __init__(self, *arguments: Any, settings: PolicySettings) -> None:
        super().__init__(*arguments)
        self._replay: deque[tuple[Any, ...]] = deque(maxlen=settings.replay_size)
        self._batch = settings.replay_batch

    def update(self, segment: Segment, progress: Progress, rng: BatchRNG) -> list[dict[str, float]]:
        before, after = (
            [row[row > 0].astype(np.uint16) for row in each.flatten(0, 1).cpu().numpy()]
            for each in (segment.observations, segment.outcomes)
        )
        final = segment.terminated if self._settings.bootstrap_time_limits else segment.ended
        rest = (each.flatten().tolist() for each in (segment.actions[0], segment.shaped_rewards, final))
        self._replay.extend(zip(before, after, *rest, strict=True))
        draws = (self._draw(rng) for _ in range(self._ppo.settings.minibatches))
        return [self._ppo.minimise(_huber_loss, draws, progress.fall())]

    @torch.no_grad()
    def _draw(self, rng: BatchRNG) -> _Replayed:
        chosen = (rng.uniform([self._batch]).cpu().double() * len(self._replay)).long().tolist()
        *texts, actions, rewards, terminated = zip(*(self._replay[index] for index in chosen), strict=True)
        before, after = (
            _padded([torch.from_numpy(row.astype(np.float32)) for row in each]) for each in texts
        )
        future = self.policy.afresh(after[None].to(self.device)).values * ~self._tensor(
            np.array([terminated])
        )
        targets = future.new_tensor([rewards]) + self._ppo.settings.discount * future
        active = torch.ones_like(targets, dtype=torch.bool)
        return _Replayed(active, before[None].to(self.device), self._tensor(np.array([actions])), targets)


def _huber_loss(policy: DRRN, steps: _Replayed) -> tuple[Tensor, dict[str, Tensor]]:
    (head,) = policy.afresh(steps.observations).heads
    values = policy.temperature * head.logits.gather(2, steps.actions[..., None])[..., 0]
    loss = nn.functional.huber_loss(values, steps.targets)[None]
    return loss, {"value_loss": loss.detach(), "entropy": head.entropy().mean().detach()[None]}


def _padded(rows: list[Tensor]) -> Tensor:
    return nn.utils.rnn.pad_sequence(rows, batch_first=True)
