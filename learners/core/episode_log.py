"""Statistics of the episodes that end within segments."""

import math

import numpy as np


class EpisodeLog:
    """Figures cover a segment's episodes, topped up with earlier ones to as many as there are worlds."""

    def __init__(self, worlds: int, discount: float) -> None:
        self._worlds, self._discount = worlds, discount
        self._running = np.zeros((4, worlds))  # return, shaped return, discounted return, length
        self._recent = np.zeros((5, 0))  # the same of ended episodes, and success

    def add(
        self,
        rewards: np.ndarray,
        shaped: np.ndarray,
        starts: np.ndarray,
        ended: np.ndarray,
        successes: np.ndarray,
    ) -> dict[str, float]:
        """All are [steps, worlds]. Returns the figures to log."""
        running, new = self._running, []
        for step, (reward, end) in enumerate(zip(rewards, ended, strict=True)):
            running[:, starts[step]] = 0
            running += (reward, shaped[step], reward * self._discount ** running[3], np.ones(self._worlds))
            if end.any():
                new.append(np.vstack([running[:, end], successes[step, end]]))
        self._recent = np.hstack([self._recent, *new])[:, -max(self._worlds, int(ended.sum())) :]
        if not self._recent.size:
            return {"episodic_return": math.nan}
        returns, shaped_returns, discounted, lengths, success = self._recent
        spreads = {
            f"{name}_{statistic}": getattr(values, statistic)()
            for name, values in (("return", returns), ("rreturn", shaped_returns), ("num_frames", lengths))
            for statistic in ("mean", "std", "min", "max")
        }
        means = {
            "episodic_return": returns.mean(),
            "episodic_length": lengths.mean(),
            "success": success.mean(),
            "discounted_return": discounted.mean(),
            "reward_per_step": (returns / lengths).mean(),
        }
        return {name: float(value) for name, value in (means | spreads).items()}
