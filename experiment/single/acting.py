"""A network that acts outside training."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from learners.core.heads import ActionFormat
from learners.core.policy import SegmentPolicy
from learners.core.randomness import BatchRNG


class NetworkActor:
    """Keeps a memory for each world. `to_row` flattens an observation. Without a `seed`, it is greedy."""

    def __init__(
        self,
        policy: SegmentPolicy,
        actions: ActionFormat,
        to_row: Callable[[Any], np.ndarray],
        seed: int | None,
    ) -> None:
        self._policy, self._actions, self._to_row = policy, actions, to_row
        self._device = next(policy.parameters()).device
        self._streams = None if seed is None else BatchRNG([seed], self._device)
        self.memory = torch.zeros(0, policy.memory_size, device=self._device)

    def act(self, observations: list[Any], worlds: np.ndarray, starts: np.ndarray) -> np.ndarray:
        if (missing := worlds.max() + 1 - len(self.memory)) > 0:
            self.memory = torch.nn.functional.pad(self.memory, (0, 0, 0, missing))
        actions, self.memory[worlds] = self.step(observations, self.memory[worlds], starts)
        return actions

    @torch.no_grad()
    def step(
        self, observations: list[Any], memory: Tensor, starts: np.ndarray, greedy: bool = False
    ) -> tuple[np.ndarray, Tensor]:
        """Actions [rows] and the next `memory` [rows, memory size]. The actor's own is left alone."""
        rows = torch.as_tensor(np.stack([self._to_row(each) for each in observations]), device=self._device)
        view, memory = self._policy(rows[None], memory, torch.as_tensor(starts, device=self._device)[None])
        parts = self._actions.choose(
            [head.logits[0] for head in view.heads], None if greedy else self._streams
        )
        return self._actions.encode(parts).cpu().numpy(), memory
