"""PPO on the task's reward plus any bonuses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from learners.bonuses.bonus import Bonus
from learners.bonuses.counts import EpisodicCount, distinct_cells, whole_view
from learners.bonuses.curiosity import RIDE, RND, StandardisedRND
from learners.bonuses.settings import BonusSettings
from learners.core.episode_log import EpisodeLog
from learners.core.layout import Layout
from learners.core.optimiser import Optimiser, under
from learners.core.randomness import BatchRNG, seeded
from learners.core.schedules import Progress
from learners.core.segments import Segment, SegmentTrainer
from learners.core.trainer import RolloutStats

Makers = dict[str, Callable[[], Bonus]]


def view_bonuses(layout: Layout, moves: int, settings: BonusSettings, device: torch.device) -> Makers:
    """Those that need only an image."""
    return {
        "cell": lambda: EpisodicCount(distinct_cells(layout), *settings.cell_bonus),
        "grid": lambda: EpisodicCount(whole_view(layout), *settings.grid_bonus),
        "rnd": partial(StandardisedRND if settings.rnd_standardised else RND, layout, settings, device),
        "ride": partial(RIDE, layout, moves, settings, device),
    }


class Explorer(SegmentTrainer):
    """`makers` are those of the bonuses that are on, and `seed` fixes their networks' first weights.

    With `clips`, the sum of the reward and the bonuses is held between -1 and 1.
    With `by_episode`, each bonus is also logged as its sum over an episode.
    """

    def __init__(
        self, *arguments: Any, makers: Makers, clips: bool, seed: int, by_episode: bool = False
    ) -> None:
        super().__init__(*arguments)
        self._bonus_logs = {name: EpisodeLog(self._envs.num_envs, 1.0) for name in makers if by_episode}
        self._makers, self._clips, self.bonuses = makers, clips, dict[str, Bonus]()
        self.renew(list(self._makers), seed)

    def renew(self, names: Sequence[str], seed: int) -> None:
        """Make afresh those of these bonuses that are on."""
        with seeded(seed):
            self.bonuses |= {name: self._makers[name]() for name in names if name in self._makers}

    @torch.no_grad()
    def collect(self, rng: BatchRNG) -> Segment:
        segment = super().collect(rng)
        self._paid = {name: bonus.pay(segment) * ~segment.ended for name, bonus in self.bonuses.items()}
        total = sum(self._paid.values(), segment.shaped_rewards)
        segment.shaped_rewards = total.clamp(-1, 1) if self._clips else total
        return segment

    def update(self, segment: Segment, progress: Progress, rng: BatchRNG) -> list[dict[str, float]]:
        (diagnostics,) = super().update(segment, progress, rng)
        if learning := self._optimisers():
            # What the world was given, which may differ from what the heads chose.
            made = self._actions.encode(segment.actions).view(*segment.starts.shape, -1).unbind(-1)
            segment = replace(segment, actions=list(made))
        for name in learning:
            found = self.bonuses[name].learn(segment)
            diagnostics |= {f"{name}_{key}": found[key] for key in found if key != "learning_rate"}
        return [diagnostics]

    def statistics(self, segment: Segment) -> list[RolloutStats]:
        (stats,) = super().statistics(segment)
        stats.charts |= {f"{name}_bonus": paid.mean().item() for name, paid in self._paid.items()}
        for name, log in self._bonus_logs.items():
            tensors = self._paid[name], self._paid[name], segment.starts, segment.ended, segment.successes
            sums = log.add(*(tensor.cpu().numpy() for tensor in tensors))
            stats.charts |= {
                key.replace("return", f"{name}_bonus"): sums[key] for key in sums if key.startswith("return_")
            }
        return [stats]

    def state(self, run: int = 0) -> dict[str, Tensor]:
        state = super().state(run)
        for name, optimiser in self._optimisers().items():
            state |= {f"{name}.{key}": value for key, value in optimiser.state(run).items()}
        return state

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        super().load_state(states)
        for name, optimiser in self._optimisers().items():
            optimiser.load_state([under(name, states[0])])

    def _optimisers(self) -> dict[str, Optimiser]:
        return {name: bonus.optimiser for name, bonus in self.bonuses.items() if bonus.optimiser}
