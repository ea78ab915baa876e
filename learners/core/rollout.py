"""Playing whole episodes in a vector environment that restarts its worlds in the same step.

Its infos are arrays over rows. Those of a step are `final_obs`, what the step led to before any restart,
and `success`, which is NaN where it is unknown.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from learners.core.joint_policy import JointPolicy
from learners.core.randomness import BatchRNG


@dataclass
class Rollout:
    """One whole episode per row. A row's steps after its episode ends are not `active`."""

    observations: Tensor  # [steps + 1, rows, size]; an episode's last step is followed by its final one
    actions: list[Tensor]  # per head, [steps, rows, ...]
    log_probs: list[Tensor]  # per head, [steps, rows]
    rewards: Tensor  # [steps, rows]
    terminated: Tensor  # [steps, rows]
    truncated: Tensor  # [steps, rows]
    active: Tensor  # [steps, rows]
    successes: Tensor  # [rows]; NaN where unknown
    first_infos: dict[str, Tensor]  # each [rows]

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
def collect(envs: VectorEnv, team: JointPolicy, seeds: Sequence[int], rng: BatchRNG | None) -> Rollout:
    """Play the first episode of each world, from a seed per copy; greedily if there is no `rng`.

    Waiting for every world's first episode, not for the first ones to end, gives short ones no favour.
    Worlds that answer with tensors get tensors, and nothing is read back from their device.
    """

    def tensor(array: Any) -> Tensor:
        return torch.as_tensor(array, device=team.device)

    observation, first_infos = envs.reset(seed=seeds[0] if len(seeds) == 1 else np.array(seeds))  # type: ignore[arg-type]
    observations, memory = [tensor(observation)], team.fresh_memory()
    active = np.ones(envs.num_envs, dtype=bool)
    choices, head_logits, earned, flags = [], [], [], []
    while active.any():
        with torch.inference_mode():
            logits, memory = team.logits(observations[-1], memory)
            parts = team.actions.choose(logits, rng)
            action = team.actions.encode(parts)
        _, reward, terminated, truncated, infos = envs.step(
            action if isinstance(observation, Tensor) else action.cpu().numpy()
        )
        observations.append(tensor(infos["final_obs"]))
        choices.append(parts)
        head_logits.append([each.T for each in logits])
        earned.append((tensor(reward), tensor(infos["success"])))
        flags.append((terminated, truncated, active))
        active = active & ~(terminated | truncated)

    actions = [torch.stack(parts) for parts in zip(*choices, strict=True)]
    acted = [
        team.actions.head(torch.stack(parts, 1).movedim(0, -1)) for parts in zip(*head_logits, strict=True)
    ]
    rewards, successes = map(torch.stack, zip(*earned, strict=True))
    terminations, truncations, actives = (tensor(np.stack(each)) for each in zip(*flags, strict=True))
    return Rollout(
        observations=torch.stack(observations),
        actions=actions,
        log_probs=[head.log_prob(action) for head, action in zip(acted, actions, strict=True)],
        rewards=rewards * actives,
        terminated=terminations,
        truncated=truncations,
        active=actives,
        successes=successes.gather(0, actives.sum(0, keepdim=True) - 1)[0],
        first_infos={name: tensor(values) for name, values in first_infos.items()},
    )
