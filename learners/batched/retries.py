"""Training again on the scenes that greedy play fails, as Kottur et al. (2017) do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# Updates for which a trial's failures are retried. If each is dropped as soon as it is mended, agents dither
# between a few scenes and never leave a poor protocol.
UPDATES = 20


@dataclass
class Trial:
    """Some scenes, which a `seed` deals again, and which of them greedy play has `failed`."""

    seed: Sequence[int]
    failed: np.ndarray  # [scenes]
    uses: int = 0

    def draw(self, seed: Sequence[int], count: int, share: float) -> np.ndarray:
        """The places of `count` scenes for one update, of which this `share` are any failures."""
        self.uses += 1
        weights = np.full(len(self.failed), 1 / len(self.failed))
        if self.failed.any():
            weights = (1 - share) * weights + share * self.failed / self.failed.sum()
        return np.random.default_rng(seed).choice(len(weights), count, p=weights)

    def state(self) -> dict[str, Tensor]:
        """For a checkpoint."""
        return {name: torch.tensor(np.array(value, np.int64)) for name, value in vars(self).items()}

    @classmethod
    def restored(cls, state: dict[str, Tensor]) -> "Trial":
        return cls(state["seed"].tolist(), state["failed"].bool().numpy(force=True), int(state["uses"]))
