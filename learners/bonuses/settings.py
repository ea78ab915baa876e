"""Settings of the exploration bonuses. This module does not import torch."""

from dataclasses import dataclass, fields
from typing import Literal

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
    """C M S: each whole view adds C / sightings ** M, and that b pays S * tanh(b). S = 0: b."""
    rnd_standardised: bool = True
    """Standardise rnd's views and errors, and pay a view once an episode. Off: raw errors, at each step."""
    rnd_bonus: Weight = 0.1
    """What rnd pays for 50 new views of average error or, if not standardised, for a unit of error."""
    rnd_loss_weight: Weight = 0.1
    """The weight of the prediction error in the loss of rnd's predictor."""
    ride_bonus: Weight = 0.1
    """What ride pays for each unit of change in the view's code."""
    ride_loss_weights: tuple[Weight, Weight] = (10.0, 0.1)
    """The weights of the losses of ride's forward model and inverse model."""
    curiosity_rate: Positive = 1e-4
    """The size of rnd's and ride's RMSprop steps: one a rollout, or if standardised, one in 256 frames."""
    curiosity_alpha: Share = 0.99
    """The smoothing of squared gradients in rnd's and ride's RMSprop."""
    curiosity_epsilon: Positive = 0.01
    """A small number that is added to the denominator in rnd's and ride's RMSprop."""
    curiosity_momentum: Decay = 0.0
    """The momentum of rnd's and ride's RMSprop."""
    curiosity_grad_norm: Weight = 40.0
    """The norm to which a longer gradient of rnd or ride is cut. 0: no limit."""


@dataclass(frozen=True)
class SocialBonusSettings(BonusSettings):
    """Exploration bonuses. They are added to the reward for learning, and never to a score."""

    bonuses: tuple[Literal["lang", "cell", "grid", "rnd", "ride", "influence"], ...] = ()  # type: ignore[assignment]
    """Counts of the peer's words, cells and views; novelty and change of view; influence on the peer."""
    lang_bonus: Counting = (0.25, 50.0, 0.6)
    """C M S: each utterance of the peer adds C / hearings ** M, and that b pays S * tanh(b). S = 0: b."""
    influence_bonus: Weight = 0.1
    """What influence pays for each nat by which an action changes what the peer is expected to do."""
    influence_width: Width = 128
    """Width of the model of the peer."""
    influence_rate: Positive = 1e-3
    """The size of the one Adam step that the model of the peer takes on each rollout."""
    influence_balance: bool = False
    """Give each of the peer's actions and words an equal share in the loss of the model of the peer."""


def idle_fields(settings: BonusSettings) -> set[str]:
    """The names of the settings of the bonuses that are off."""
    used = {"clip", *settings.bonuses, *["bonuses"] * bool(settings.bonuses)}
    if used & {"rnd", "ride"}:
        used.add("curiosity")
    return {field.name for field in fields(settings) if field.name.partition("_")[0] not in used} - {
        "bonuses"
    }
