"""Playing whole episodes in a vector environment, or through a `Wire` around one.

Its infos are arrays over rows. Those of a step are `final_obs`, what the step led to before any restart,
and `success`, which is NaN where it is unknown. A reset and a step may also give an `action_mask`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from learners.core.heads import choose, masked
from learners.core.joint_policy import JointPolicy
from learners.core.numpy_play import act_in_numpy
from learners.core.randomness import BatchRNG

MASK = "action_mask"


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
    masks: Tensor | None = None  # [steps + 1, rows, sum of head sizes]: true for the choices allowed
    speech_costs: Tensor | None = None  # [speech steps, rows]: what each paid, already taken from the rewards

    @property
    def returns(self) -> Tensor:
        """[rows]: the sum of each episode's rewards."""
        return self.rewards.sum(0)

    @property
    def lengths(self) -> Tensor:
        """[rows]: each episode's number of steps."""
        return self.active.sum(0)

    @property
    def last_rewards(self) -> Tensor:
        """[rows]: the reward of each episode's last step."""
        return self.rewards.gather(0, self.lengths[None] - 1)[0]


@dataclass
class Turn:
    """One step of all rows, just after the worlds have taken it."""

    observations: Tensor  # [rows, size]: what was acted on
    memory: list[Any]
    logits: list[Tensor]  # per head, [rows, size], with the masks applied
    actions: list[Tensor]  # per head, [rows, ...]
    active: np.ndarray  # [rows]: whose episode had not ended before this step
    rewards: Any
    terminated: np.ndarray
    truncated: np.ndarray
    infos: dict[str, Any]


def turns(
    envs: Any,
    players: JointPolicy,
    opening: tuple[Any, dict[str, Any]],
    rng: BatchRNG | None = None,
    shows_memory: bool = False,
) -> Iterator[Turn]:
    """Play each world's first episode, from what its reset returned; greedily if there is no `rng`.

    Waiting for every world's first episode, not for the first ones to end, gives short ones no favour.
    Worlds that answer with tensors get tensors, and nothing is read back from their device.
    Unless it `shows_memory`, a turn holds none, and play may be faster.
    """
    (seen, infos), memory = opening, players.fresh_memory()
    active, inference = np.ones(envs.num_envs, dtype=bool), torch.inference_mode()
    action: Any
    act = act_in_numpy(players, seen, rng) if not shows_memory and MASK not in infos else None
    while active.any():
        observations = players.as_input(seen)
        if act:
            logits, actions, action = act(seen)
        else:
            with inference:
                logits, memory = players.logits(observations, memory)
                masks = _masks([infos], players)[0] if MASK in infos else None
                heads = masked(players.actions.heads(logits), masks)
                logits, actions = [head.logits for head in heads], choose(heads, rng)
                encoded, memory = players.actions.encode(actions), players.remember(memory, actions)
            action = encoded if isinstance(seen, Tensor) else encoded.cpu().numpy()
        _, rewards, terminated, truncated, infos = envs.step(action)
        shown = memory if shows_memory else []
        yield Turn(observations, shown, logits, actions, active, rewards, terminated, truncated, infos)
        seen, active = infos["final_obs"], active & ~(terminated | truncated)


@torch.no_grad()
def collect(envs: Any, players: JointPolicy, seeds: Sequence[int], rng: BatchRNG | None) -> Rollout:
    """The first episode of each world, from a seed per run."""
    stacked = partial(by_step, device=players.device)
    opening = envs.reset(seed=seeds[0] if len(seeds) == 1 else np.array(seeds))
    played = list(turns(envs, players, opening, rng))
    infos = [opening[1], *(turn.infos for turn in played)]
    masks = _masks(infos, players) if MASK in infos[0] else None
    seen = [*(turn.observations for turn in played), players.as_input(infos[-1]["final_obs"])]
    actions = [torch.stack(parts) for parts in zip(*(turn.actions for turn in played), strict=True)]
    logits = list(map(_rows_last, zip(*(turn.logits for turn in played), strict=True)))
    heads = masked(players.actions.heads(logits), masks)
    active = stacked([turn.active for turn in played])
    return Rollout(
        observations=_rows_last(seen) if players.reads_columns else torch.stack(seen),
        actions=actions,
        log_probs=[head.log_prob(action) for head, action in zip(heads, actions, strict=True)],
        rewards=stacked([turn.rewards for turn in played]) * active,
        terminated=stacked([turn.terminated for turn in played]),
        truncated=stacked([turn.truncated for turn in played]),
        active=active,
        successes=stacked([each["success"] for each in infos[1:]]).gather(0, active.sum(0)[None] - 1)[0],
        first_infos={name: torch.as_tensor(each, device=players.device) for name, each in infos[0].items()},
        masks=masks,
    )


def by_step(steps: Sequence[Any], device: torch.device | str) -> Tensor:
    """An array or a tensor [rows, ...] for each step -> [steps, rows, ...]"""
    whole = torch.stack(list(steps)) if isinstance(steps[0], Tensor) else np.array(steps)
    return torch.as_tensor(whole, device=device)


def _rows_last(steps: Sequence[Tensor]) -> Tensor:
    """Each [rows, size] -> [steps, rows, size], with the rows last in memory."""
    return torch.stack([each.T for each in steps]).mT


def _masks(infos: Sequence[dict[str, Any]], players: JointPolicy) -> Tensor:
    return torch.as_tensor(np.stack([each[MASK] for each in infos]), device=players.device)
