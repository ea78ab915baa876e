"""Training one agent on segments: a fixed number of steps from worlds whose episodes run on between them.

The worlds are a vector environment like that of `learners.core.rollout`, with one row each.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from learners.core.advantages import estimate_advantages
from learners.core.episode_log import EpisodeLog
from learners.core.heads import ActionFormat
from learners.core.minibatches import ChunkBatch
from learners.core.optimiser import Microbatches
from learners.core.policy import SegmentPolicy
from learners.core.ppo import PPO
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SegmentSettings
from learners.core.trainer import RolloutStats


@dataclass
class Segment:
    """All tensors are [steps, rows, ...]."""

    observations: Tensor
    outcomes: Tensor  # what each step led to, before any restart
    starts: Tensor  # where an episode begins
    memories: Tensor  # before each step, and after the last: [steps + 1, rows, memory size]
    actions: list[Tensor]  # per head
    log_probs: list[Tensor]  # per head
    values: Tensor
    rewards: Tensor  # the worlds' own
    shaped_rewards: Tensor  # those that are learnt from
    terminated: Tensor
    truncated: Tensor
    successes: Tensor  # at an episode's last step; NaN where unknown

    @property
    def ended(self) -> Tensor:
        return self.terminated | self.truncated


# New shaped rewards [steps, rows], given a segment with those so far.
Shaping = Callable[[Segment], Tensor]


class SegmentTrainer:
    def __init__(
        self,
        policy: SegmentPolicy,
        actions: ActionFormat,
        envs: VectorEnv,
        ppo: PPOSettings,
        settings: SegmentSettings,
        shapings: Sequence[Shaping] = (),
        microbatches: Microbatches | None = None,
    ) -> None:
        self.policy, self.device = policy, next(policy.parameters()).device
        self._actions, self._envs, self._shapings = actions, envs, shapings
        self._settings, self._ppo = settings, PPO(policy, ppo, microbatches=microbatches)
        self._log = EpisodeLog(envs.num_envs, ppo.discount)
        self.reset_options: dict | None = None
        self.restart()

    def restart(self) -> None:
        """Give up the episodes that are under way. The next segment resets the worlds."""
        self._observation: Tensor | None = None
        self._memory = torch.zeros(self._envs.num_envs, self.policy.memory_size, device=self.device)
        self._starts = torch.ones(self._envs.num_envs, dtype=torch.bool, device=self.device)

    @torch.no_grad()
    def collect(self, rng: BatchRNG) -> Segment:
        """The first call seeds the worlds. Later ones go on where the last stopped."""
        if self._observation is None:
            self._observation = self._tensor(
                self._envs.reset(seed=rng.seeds[0], options=self.reset_options)[0]
            )
        seen, choices, head_logits, answers = [], [], [], []
        for _ in range(self._settings.rollout_steps):
            with torch.inference_mode():
                view, memory = self.policy(self._observation[None], self._memory, self._starts[None])
                logits = [head.logits[0] for head in view.heads]
                parts = self._actions.choose(logits, rng)
                action = self._actions.encode(parts).cpu().numpy()
            observation, reward, terminated, truncated, infos = self._envs.step(action)
            seen.append((self._observation, self._starts, self._memory, view.values[0]))
            choices.append(parts)
            head_logits.append(logits)
            answers.append((infos["final_obs"], reward, terminated, truncated, infos["success"]))
            self._observation, self._memory = self._tensor(observation), memory
            self._starts = self._tensor(terminated | truncated)

        observations, starts, memories, values = map(torch.stack, zip(*seen, strict=True))
        outcomes, rewards, terminations, truncations, successes = (
            self._tensor(np.stack(each)) for each in zip(*answers, strict=True)
        )
        actions = [torch.stack(each) for each in zip(*choices, strict=True)]
        heads = [self._actions.head(torch.stack(each)) for each in zip(*head_logits, strict=True)]
        segment = Segment(
            observations=observations,
            outcomes=outcomes,
            starts=starts,
            memories=torch.cat([memories, self._memory[None]]),
            actions=actions,
            log_probs=[head.log_prob(action) for head, action in zip(heads, actions, strict=True)],
            values=values,
            rewards=rewards,
            shaped_rewards=self._ppo.settings.reward_scale * rewards,
            terminated=terminations,
            truncated=truncations,
            successes=successes,
        )
        for shaping in self._shapings:
            segment.shaped_rewards = shaping(segment)
        return segment

    @torch.no_grad()
    def prepare(self, segment: Segment) -> ChunkBatch:
        """The segment with its advantages, cut into chunks through which a memory is trained."""
        ppo = self._ppo.settings
        advantages = estimate_advantages(
            segment.shaped_rewards,
            segment.values,
            self._next_values(segment),
            segment.terminated,
            segment.truncated,
            discount=ppo.discount,
            gae_lambda=ppo.gae_lambda,
            bootstrap_time_limits=self._settings.bootstrap_time_limits,
        )
        batch = ChunkBatch(
            observations=segment.observations,
            actions=segment.actions,
            log_probs=segment.log_probs,
            active=torch.ones_like(segment.starts),
            values=segment.values,
            value_targets=advantages + segment.values,
            advantages=[advantages],
            memory=segment.memories[:-1],
            starts=segment.starts,
        ).map(self.in_chunks)
        batch.memory = batch.memory[:1]
        return batch

    def in_chunks(self, tensor: Tensor) -> Tensor:
        """[steps, rows, ...] -> [chunk steps, chunks, ...]"""
        length = self._settings.chunk_steps
        return tensor.unflatten(0, (len(tensor) // length, length)).transpose(0, 1).flatten(1, 2)

    def update(self, segment: Segment, progress: Progress, rng: BatchRNG) -> list[dict[str, float]]:
        entropy_weights = [self._ppo.settings.entropy] * len(segment.actions)
        return self._ppo.update(self.prepare(segment), entropy_weights, progress.fall(), rng)

    def statistics(self, segment: Segment) -> list[RolloutStats]:
        tensors = segment.rewards, segment.shaped_rewards, segment.starts, segment.ended, segment.successes
        charts = self._log.add(*(tensor.cpu().numpy() for tensor in tensors))
        return [RolloutStats(segment.rewards.numel(), int(segment.ended.sum()), charts)]

    def state(self, run: int = 0) -> dict[str, Tensor]:
        return self._ppo.state(run)

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        self._ppo.load_state(states)

    def _next_values(self, segment: Segment) -> Tensor:
        """The next step's value, except where that belongs to another episode, or to the next segment."""
        next_values, unknown = segment.values.roll(-1, 0), segment.truncated.clone()
        unknown[-1] = True
        outcomes = segment.outcomes[unknown][None]
        going_on = torch.zeros(outcomes.shape[:2], dtype=torch.bool, device=self.device)
        next_values[unknown] = self.policy(outcomes, segment.memories[1:][unknown], going_on)[0].values[0]
        return next_values

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
