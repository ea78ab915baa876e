"""Settings of the learner core. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

# The limits are far above real use. They turn a slip into a message, in place of a hang.
Count = Annotated[int, Field(ge=1, le=10**9)]
CountOrZero = Annotated[int, Field(ge=0, le=10**9)]
Width = Annotated[int, Field(ge=1, le=8192)]
WidthOrZero = Annotated[int, Field(ge=0, le=8192)]
Depth = Annotated[int, Field(ge=1, le=64)]  # also of heads and units, which multiply a width
Passes = Annotated[int, Field(ge=1, le=10_000)]
Positive = Annotated[float, Field(gt=0)]
Rate = Annotated[float, Field(gt=0, le=1e30)]  # a larger step would not fit a 32-bit number
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class PPOSettings:
    """Proximal policy optimisation."""

    learning_rate: Rate = 0.01
    """The optimiser's step size."""
    optimiser: Literal["adam", "rmsprop"] = "adam"
    """The optimiser."""
    optimiser_epsilon: Positive = 1e-5
    """Added to the denominator of the optimiser's step."""
    adam_betas: tuple[Decay, Decay] = (0.9, 0.999)
    """Adam's smoothing of gradients and of their squares."""
    rmsprop_alpha: Share = 0.99
    """RMSprop's smoothing of squared gradients."""
    rate_schedule: Literal["constant", "linear", "cosine"] = "constant"
    """linear: to zero over a generation, or a single agent's run. cosine: likewise, after a 1% warm-up."""
    final_rate: Weight = 0.0
    """Where that schedule ends, in place of zero."""
    decay_share: Positive = 1.0
    """The share of the training after which it has ended. Above 1, it is cut short."""
    epochs: Passes = 2
    """Passes over each rollout."""
    minibatches: Passes = 1
    """Gradient steps per pass."""
    discount: Share = 0.9
    """Discount on rewards."""
    gae_lambda: Share = 0.9
    """Lambda of generalised advantage estimation."""
    clip: Positive = 0.2
    """How far a probability ratio may move from 1."""
    clip_value: bool = False
    """Also hold value predictions within --clip of the old ones."""
    entropy: Weight = 0.01
    """Weight of the entropy bonus."""
    value_weight: Weight = 0.1
    """Weight of the critic's squared error."""
    reward_scale: Positive = 1.0
    """Rewards are multiplied by this for learning. Logs and scores are not."""
    normalise_advantages: bool = True
    """Give each network's advantages mean 0 and deviation 1."""
    max_grad_norm: Weight = 0.0
    """Longest gradient allowed. 0: no limit."""
    target_kl: Weight = 0.0
    """Stop an update when its approximate KL passes this. 0: never."""


@dataclass(frozen=True)
class SpeechSettings:
    """Learning to speak, in a learner that credits symbols apart from other actions."""

    symbol_entropy: Weight = 0.1
    """Entropy bonus on symbols and answers. It fades out within each generation."""
    leave_one_out: bool = True
    """A symbol's baseline in a walking game leaves out its own episode. Format 1 counted it in."""
    ramp_again: bool = False
    """In a built-in game, speech is free at the start of every generation, not only of the first."""


@dataclass(frozen=True)
class SegmentSettings:
    """How a single agent's experience is gathered."""

    worlds: Annotated[Count, Field(le=4096)] = 16
    """Copies of the environment that are played at once."""
    rollout_steps: Annotated[Count, Field(le=65_536)] = 128
    """Steps in each world between updates."""
    bootstrap_time_limits: bool = True
    """A step limit only interrupts an episode, whose future is estimated. Off: the limit is an ending."""

    @property
    def chunk_steps(self) -> int:
        return 1


@dataclass(frozen=True)
class RecurrentSegmentSettings(SegmentSettings):
    """How a single agent's experience is gathered."""

    recurrence: Count = 1
    """Steps through which a memory is trained. It must divide --rollout-steps."""

    @property
    def chunk_steps(self) -> int:
        return self.recurrence
