"""Playing episodes in a vector environment that restarts its worlds in the same step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from learners.team import Team


@dataclass
class Rollout:
    """One whole episode per row. A row's steps after its episode ends are not `active`."""

    observations: Tensor  # [steps + 1, rows, size]; an episode's last step is followed by its final one
    actions: list[Tensor]  # per head, [steps, rows, ...]
    log_probs: Tensor  # [steps, rows, heads]
    rewards: Tensor  # [steps, rows]
    terminated: Tensor  # [steps, rows]
    truncated: Tensor  # [steps, rows]
    active: Tensor  # [steps, rows]
    first_infos: list[dict[str, Any]]  # per row
    last_infos: list[dict[str, Any]]  # per row

    @property
    def returns(self) -> Tensor:
        """[rows]"""
        return self.rewards.sum(0)

    @property
    def lengths(self) -> Tensor:
        """[rows]"""
        return self.active.sum(0)

    @property
    def last_rewards(self) -> Tensor:
        """[rows]"""
        return self.rewards.gather(0, self.lengths[None] - 1)[0]


@torch.no_grad()
def collect(envs: VectorEnv, team: Team, seed: int, generator: torch.Generator | None) -> Rollout:
    """Play the first episode of each world seeded from `seed`; greedily if there is no `generator`.

    Waiting for every world's first episode, not for the first ones to end, gives short ones no favour.
    """
    observation, first_infos = envs.reset(seed=seed)
    observations, memory = [observation], team.fresh_memory()
    active = np.ones(envs.num_envs, dtype=bool)
    last_infos: list[dict[str, Any]] = [{}] * envs.num_envs
    choices, head_logits, outcomes = [], [], []
    while active.any():
        with torch.inference_mode():
            logits, memory = team.logits(torch.as_tensor(observation, device=team.device), memory)
            parts = team.actions.choose(logits, generator)
            action = team.actions.encode(parts).cpu().numpy()
        infos: Any
        observation, reward, terminated, truncated, infos = envs.step(action)
        ended = active & (terminated | truncated)
        outcome = observation
        if ended.any():
            # For every row, since a critic may read the observation of an agent that left earlier.
            outcome = np.array(
                [i.get("terminal_observation", row) for i, row in zip(infos, observation, strict=True)]
            )
            for row in np.flatnonzero(ended).tolist():
                last_infos[row] = infos[row]
        observations.append(outcome)
        choices.append(parts)
        head_logits.append(logits)
        outcomes.append((reward * active, terminated, truncated, active))
        active = active & ~ended

    def stacked(arrays: Any) -> Tensor:
        return torch.as_tensor(np.stack(arrays), device=team.device)

    actions = [torch.stack(parts) for parts in zip(*choices, strict=True)]
    acted = [team.actions.head(torch.stack(parts)) for parts in zip(*head_logits, strict=True)]
    log_probs = torch.stack([head.log_prob(action) for head, action in zip(acted, actions, strict=True)], -1)
    rewards, terminations, truncations, actives = map(stacked, zip(*outcomes, strict=True))
    return Rollout(
        observations=stacked(observations),
        actions=actions,
        log_probs=log_probs,
        rewards=rewards,
        terminated=terminations,
        truncated=truncations,
        active=actives,
        first_infos=list(first_infos),  # type: ignore[arg-type]
        last_infos=last_infos,
    )
