"""Bonuses from networks that learn to code the view."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from learners.bonuses.bonus import Bonus
from learners.bonuses.counts import FIRST_SIGHTINGS, EpisodicCount, whole_view
from learners.bonuses.settings import BonusSettings
from learners.core.layers import dense, linear
from learners.core.layout import Layout
from learners.core.minibatches import Data
from learners.core.optimiser import Optimiser
from learners.core.policy import Network
from learners.core.repeats import once_each
from learners.core.segments import Segment
from learners.core.settings import PPOSettings
from learners.grid.strided import StridedTrunk

_CODE, _HIDDEN = 128, 256
_FURTHEST = 5.0  # deviations from the mean, where a standardised number is held
_STEP_FRAMES = 256  # for each gradient step of the standardised RND
_PAID_VIEWS = 50  # that share `rnd_bonus`. An episode's views must pay well below the task's reward of 1


@dataclass
class _Steps(Data):
    """All are [steps, rows, ...]."""

    before: Tensor
    moves: Tensor
    after: Tensor  # never the next episode's start


class _Embedding(nn.Module):
    def __init__(self, layout: Layout, scale: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.layout, self.trunk, self._scale = layout, StridedTrunk(layout.shapes["image"], _CODE), scale

    def forward(self, observations: Tensor) -> Tensor:
        """[steps, rows, size] -> [steps, rows, code]"""
        images = self._scale(self.layout.part(observations.flatten(0, 1), "image"))
        return once_each(self.trunk.prepare, images).unflatten(0, observations.shape[:2])


class _Curiosity(Bonus, Network):
    optimiser: Optimiser

    def learn(self, segment: Segment) -> dict[str, float]:
        steps = _Steps(
            torch.ones_like(segment.starts), segment.observations, segment.actions[0], segment.outcomes
        )
        return self.optimiser.minimise(_summed_over_time, self._parts(steps), remaining=1)

    def losses(self, steps: _Steps) -> dict[str, Tensor]:
        """Each [steps, rows], with its weight."""
        raise NotImplementedError

    def _scaled(self, images: Tensor) -> Tensor:
        return images / 255

    def _parts(self, steps: _Steps) -> list[_Steps]:
        """One for each gradient step."""
        return [steps]

    def _start_optimiser(self, settings: BonusSettings, device: torch.device) -> None:
        rmsprop = PPOSettings(
            optimiser="rmsprop",
            learning_rate=settings.curiosity_rate,
            rmsprop_alpha=settings.curiosity_alpha,
            optimiser_epsilon=settings.curiosity_epsilon,
            max_grad_norm=settings.curiosity_grad_norm,
        )
        self.optimiser = Optimiser(self.to(device), rmsprop, momentum=settings.curiosity_momentum)


def _summed_over_time(bonus: _Curiosity, steps: _Steps) -> tuple[Tensor, dict[str, Tensor]]:
    losses = {name: loss.sum(0).mean()[None] for name, loss in bonus.losses(steps).items()}
    return torch.stack(list(losses.values())).sum(0), {name: loss.detach() for name, loss in losses.items()}


class RND(_Curiosity):
    """Random network distillation (Burda et al., 2019): a view pays while its code is mispredicted."""

    def __init__(self, layout: Layout, settings: BonusSettings, device: torch.device) -> None:
        super().__init__()
        self._settings = settings
        self.predictor = _Embedding(layout, self._scaled)
        self.target = _Embedding(layout, self._scaled).requires_grad_(False)
        self._start_optimiser(settings, device)

    def pay(self, segment: Segment) -> Tensor:
        return self._settings.rnd_bonus * self._errors(segment.outcomes)

    def losses(self, steps: _Steps) -> dict[str, Tensor]:
        return {"loss": self._settings.rnd_loss_weight * self._errors(steps.after)}

    def _errors(self, observations: Tensor) -> Tensor:
        return (self.predictor(observations) - self.target(observations)).norm(dim=-1)


class StandardisedRND(RND):
    """A view pays once in an episode, by its error over the segment's mean error.

    A grid's codes over 255 are all nearly 0, so the raw error is much the same in every view. Paid at each
    step, it adds up to more than the task pays for ending the episode. Here views are standardised by all
    those so far. Repeats go unpaid because the predictor learns too late to tire of a view that is stared at.
    """

    count: Tensor
    moments: Tensor  # the mean of each number in a view, and of its square

    def __init__(self, layout: Layout, settings: BonusSettings, device: torch.device) -> None:
        super().__init__(layout, settings, device)
        self._layout, self._first_sight = layout, EpisodicCount(whole_view(layout), 1.0, FIRST_SIGHTINGS)
        self.register_buffer("count", torch.zeros((), device=device))
        self.register_buffer("moments", torch.zeros(2, *layout.shapes["image"], device=device))

    def pay(self, segment: Segment) -> Tensor:
        images = self._layout.part(segment.outcomes.flatten(0, 1), "image")
        self.count += 1
        self.moments.lerp_(torch.stack([images.mean(0), images.square().mean(0)]), 1 / self.count)
        errors = self._errors(segment.outcomes)
        relative = errors / errors.mean().clamp(min=1e-8)
        return self._settings.rnd_bonus / _PAID_VIEWS * relative * self._first_sight.pay(segment)

    def _scaled(self, images: Tensor) -> Tensor:
        mean, square = self.moments
        deviation = (square - mean.square()).clamp(min=1e-4).sqrt()
        return ((images - mean) / deviation).clamp(-_FURTHEST, _FURTHEST)

    def _parts(self, steps: _Steps) -> list[_Steps]:
        count = min(len(steps.active), max(1, steps.active.numel() // _STEP_FRAMES))
        return [steps.map(lambda tensor, first=first: tensor[first::count]) for first in range(count)]


class RIDE(_Curiosity):
    """Impact-driven exploration (Raileanu and Rocktäschel, 2020): changing the view's code pays."""

    def __init__(self, layout: Layout, moves: int, settings: BonusSettings, device: torch.device) -> None:
        super().__init__()
        self._settings, self._moves = settings, moves
        self._rarity = EpisodicCount(whole_view(layout), size=1.0, power=0.5)
        self.embedding = _Embedding(layout, self._scaled)
        code = self.embedding.trunk.size
        self.forward_model = dense(code + moves, [_HIDDEN], nn.ReLU).append(linear(_HIDDEN, code))
        self.inverse_model = dense(2 * code, [_HIDDEN], nn.ReLU).append(linear(_HIDDEN, moves))
        self._start_optimiser(settings, device)

    def pay(self, segment: Segment) -> Tensor:
        change = (self.embedding(segment.outcomes) - self.embedding(segment.observations)).norm(dim=-1)
        return self._settings.ride_bonus * change * self._rarity.pay(segment)

    def losses(self, steps: _Steps) -> dict[str, Tensor]:
        before, after = self.embedding(steps.before), self.embedding(steps.after)
        moves = nn.functional.one_hot(steps.moves, self._moves).float()
        expected = self.forward_model(torch.cat([before, moves], -1))
        inferred = self.inverse_model(torch.cat([before, after], -1)).log_softmax(-1)
        forward_weight, inverse_weight = self._settings.ride_loss_weights
        return {
            "forward_loss": forward_weight * (expected - after).norm(dim=-1),
            "inverse_loss": inverse_weight * -(moves * inferred).sum(-1),
        }
