"""An agent that stores the views on which episodes ended, and pursues the one that it values most."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv, VectorWrapper
from torch import Tensor, nn

from learners.core.heads import ActionFormat
from learners.core.minibatches import ChunkBatch
from learners.core.policy import Assessment
from learners.core.segments import Segment, SegmentTrainer, Shaping
from learners.core.settings import PPOSettings, SegmentSettings
from learners.core.trainer import RolloutStats
from learners.grid.goal_network import GoalNetwork
from learners.grid.settings import GoalSettings, NetworkSettings
from learners.grid.task import GridTask


class GoalStore(nn.Module):
    """The first goal is a blank view. A full store drops its least rewarded goal, the stalest of equals."""

    images: Tensor  # [capacity, image size]
    rewards: Tensor  # [capacity]: the best earned on reaching each
    reached: Tensor  # [capacity]: when each last was, counted in endings; 0 for a free place

    def __init__(self, capacity: int, size: int) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(capacity, size))
        self.register_buffer("rewards", torch.zeros(capacity))
        self.register_buffer("reached", torch.zeros(capacity, dtype=torch.long))
        self.reached[0] = 1

    @property
    def goals(self) -> Tensor:
        """[goals, image size]"""
        return self.images[self.reached > 0]

    def add(self, image: Tensor, reward: float) -> None:
        known = ((self.images == image).all(1) & (self.reached > 0)).nonzero()
        if len(known):
            place = int(known[0])
            reward = max(reward, float(self.rewards[place]))
        else:
            worth = list(
                zip((self.reached > 0).tolist(), self.rewards.tolist(), self.reached.tolist(), strict=True)
            )
            place = min(range(1, len(worth)), key=worth.__getitem__)
        self.images[place], self.rewards[place], self.reached[place] = image, reward, self.reached.max() + 1


class GoalSeeker(GoalNetwork):
    """Shown no goal, it takes the stored one of highest value, at every step."""

    def __init__(self, task: GridTask, network: NetworkSettings, settings: GoalSettings) -> None:
        super().__init__(task, network)
        self.view = task.layout.columns["image"]
        self.store = GoalStore(settings.goal_capacity, self.view.stop - self.view.start)

    def forward(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Assessment, Tensor]:
        if observations.shape[-1] > self.task.layout.size:
            return super().forward(observations, memory, starts)
        features, memory = self.perceive(observations, memory, starts)
        codes = self.encode_goals(self.store.goals)
        return self.decide(features * codes[self._best(features, codes)]), memory

    @torch.no_grad()
    def first_choice(self, observations: Tensor) -> Tensor:
        """The best of `store.goals` [rows], for episodes that start with `observations` [rows, size]."""
        rows = len(observations)
        memory, starts = observations.new_zeros(rows, self.memory_size), observations.new_ones(1, rows).bool()
        features = self.perceive(observations[None], memory, starts)[0][0]
        return self._best(features, self.encode_goals(self.store.goals))

    def _best(self, features: Tensor, codes: Tensor) -> Tensor:
        return self.critic(features.unsqueeze(-2) * codes)[..., 0].argmax(-1)


class _WithGoals(VectorWrapper):
    """Ends each observation with a goal, chosen as its episode starts, and stores the views that end one."""

    def __init__(self, envs: VectorEnv, seeker: GoalSeeker, exploration: float) -> None:
        super().__init__(envs)
        self._seeker, self._exploration = seeker, exploration

    def reset(self, *, seed: Any = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        observations, infos = self.env.reset(seed=seed, options=options)
        self._random = np.random.default_rng([seed, 1])  # not the first world's stream
        self._goals = self._choose(observations)
        return np.hstack([observations, self._goals]), infos

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        store, final = self._seeker.store, infos["final_obs"]
        infos = {**infos, "final_obs": np.hstack([final, self._goals])}
        for row in np.flatnonzero(terminated):  # where time merely ran out, nothing was reached
            store.add(store.images.new_tensor(final[row, self._seeker.view]), float(rewards[row]))
        if (ended := terminated | truncated).any():
            self._goals[ended] = self._choose(observations[ended])
        return np.hstack([observations, self._goals]), rewards, terminated, truncated, infos

    def _choose(self, observations: np.ndarray) -> np.ndarray:
        goals, rows = self._seeker.store.goals, len(observations)
        best = self._seeker.first_choice(goals.new_tensor(observations)).cpu().numpy()
        exploring = self._random.random(rows) < self._exploration
        return goals.cpu().numpy()[np.where(exploring, self._random.integers(len(goals), size=rows), best)]


class GoalTrainer(SegmentTrainer):
    """Learns from each episode twice: with the goal that it pursued and, in hindsight, the one it reached."""

    policy: GoalSeeker

    def __init__(
        self,
        policy: GoalSeeker,
        actions: ActionFormat,
        envs: VectorEnv,
        ppo: PPOSettings,
        settings: SegmentSettings,
        shapings: Sequence[Shaping],
        goals: GoalSettings,
    ) -> None:
        super().__init__(
            policy, actions, _WithGoals(envs, policy, goals.goal_exploration), ppo, settings, shapings
        )
        self._goal_settings, self._size = goals, policy.task.layout.size

    @torch.no_grad()
    def prepare(self, segment: Segment) -> ChunkBatch:
        missed = (segment.outcomes[..., self.policy.view] != segment.outcomes[..., self._size :]).any(-1)
        rewards = segment.shaped_rewards.masked_fill(
            segment.terminated & missed, self._goal_settings.wrong_goal_reward
        )
        pursued = super().prepare(replace(segment, shaped_rewards=rewards))
        if not self._goal_settings.hindsight:
            return pursued
        relabelled, known = self.relabel(segment)
        batch = super().prepare(relabelled)
        batch.active = self.in_chunks(known)
        return pursued.joined(batch.map(lambda tensor: tensor[:, batch.active.any(0)]))

    def relabel(self, segment: Segment) -> tuple[Segment, Tensor]:
        """The segment with each episode's final view as its goal, and where [steps, rows] it has one."""
        steps, rows = segment.starts.shape
        step = torch.arange(steps, device=self.device)[:, None]
        ends = torch.where(segment.ended, step, steps - 1).flip(0).cummin(0).values.flip(0)
        ending = ends, torch.arange(rows, device=self.device)
        goals = segment.outcomes[..., self.policy.view][ending]
        observations, outcomes = (
            torch.cat([each[..., : self._size], goals], -1)
            for each in (segment.observations, segment.outcomes)
        )
        view, _ = self.policy(observations, segment.memories[0], segment.starts)
        log_probs = [head.log_prob(action) for head, action in zip(view.heads, segment.actions, strict=True)]
        changed = replace(
            segment, observations=observations, outcomes=outcomes, log_probs=log_probs, values=view.values
        )
        return changed, segment.terminated[ending]

    def statistics(self, segment: Segment) -> list[RolloutStats]:
        (stats,) = super().statistics(segment)
        stats.charts["goals"] = len(self.policy.store.goals)
        return [stats]
