"""Settings of the exploration bonuses. This module does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from learners.core.settings import Decay, Positive, Share, Weight, Width

Counting = tuple[Weight, Weight, Weight]


@dataclass(frozen=True)
class BonusSettings:
    """Exploration bonuses. They are added to the reward for learning, and never to a score."""

    bonuses: tuple[Literal["cell", "grid", "rnd", "ride"], ...] = ()
    """cell, grid: counts of cells and whole views in an episode. rnd, ride: novelty and change of view."""
    clip_rewards: bool = False
    """Hold the sum of the reward and the bonuses between -1 and 1."""
    bonuses_by_episode: bool = False
    """Also log what each bonus pays in an episode, as its mean, deviation, least and most."""
    cell_bonus: Counting = (0.05, 50.0, 0.6)
    """C M S: each kind of cell in view adds C / sightings ** M, and the sum b pays S * tanh(b). S = 0: b."""
    grid_bonus: Counting = (0.01, 50.0, 0.0)
    """Likewise for the whole view."""
    rnd_standardised: bool = True
    """Standardise rnd's views and errors, and pay a view once an episode. Off: raw errors, at each step."""
    rnd_bonus: Weight = 0.1
    """What 50 new views of average error pay together. Not standardised: what a unit of error pays."""
    rnd_loss_weight: Weight = 0.1
    """Weight of that error in the predictor's loss."""
    ride_bonus: Weight = 0.1
    """Pays for each unit of change in the view's code."""
    ride_loss_weights: tuple[Weight, Weight] = (10.0, 0.1)
    """Weights of the forward and the inverse model's loss."""
    curiosity_rate: Positive = 1e-4
    """The size of rnd's and ride's RMSprop steps: one a rollout, or if standardised, one in 256 frames."""
    curiosity_alpha: Share = 0.99
    """Its smoothing of squared gradients."""
    curiosity_epsilon: Positive = 0.01
    """Added to its denominator."""
    curiosity_momentum: Decay = 0.0
    """Its momentum."""
    curiosity_grad_norm: Weight = 40.0
    """Its longest gradient. 0: no limit."""


@dataclass(frozen=True)
class SocialBonusSettings(BonusSettings):
    """Exploration bonuses. They are added to the reward for learning, and never to a score."""

    bonuses: tuple[Literal["lang", "cell", "grid", "rnd", "ride", "influence"], ...] = ()  # type: ignore[assignment]
    """Counts of the peer's words, cells and views; novelty and change of view; influence on the peer."""
    lang_bonus: Counting = (0.25, 50.0, 0.6)
    """Like --cell-bonus, for what the peer says."""
    influence_bonus: Weight = 0.1
    """Pays for each nat by which an action changes what the peer is expected to do."""
    influence_width: Width = 128
    """Width of the model of the peer."""
    influence_rate: Positive = 1e-3
    """That model takes one Adam step of this size on each rollout."""
    influence_balance: bool = False
    """Give each of the peer's actions and words an equal share in that model's loss."""


def idle_fields(settings: BonusSettings) -> set[str]:
    """Those of the bonuses that are off."""
    used = {"clip", *settings.bonuses, *["bonuses"] * bool(settings.bonuses)}
    if used & {"rnd", "ride"}:
        used.add("curiosity")
    return {field.name for field in fields(settings) if field.name.partition("_")[0] not in used} - {
        "bonuses"
    }


def before_stored(stored: Mapping[str, Any]) -> dict[str, Any]:
    """What a run did that was `stored` without these settings."""
    return {"rnd_standardised": "rnd" not in str(stored.get("bonuses"))}
