"""Settings of the learner core. This module does not import torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from learners.core.schedules import Progress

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
class Needs:
    """What a setting needs to have an effect. Without that it is refused, and left out of the help.

    Annotate a setting's type with it, or make it the `needs` of a whole group of settings.
    """

    what: str  # ends the sentence "It needs ..."
    is_met: Callable[[Any], object]  # by a run, whose attributes are its settings and its game's facts
    shareable: bool = False  # harmless when idle, so a study's control may share it with other conditions


TALK = Needs('a game that talks: one with metadata["talk"]', lambda run: run.talks)
STEPPED = Needs("a game that is played step by step", lambda run: run.game != "batched")
PAIR = Needs(
    "a built-in game, and a learner with a speaker and a listener", lambda run: run.learner_kind == "pair"
)
_DISCRETE = Needs(
    "discrete actions, since --action-noise fixes the entropy of others", lambda run: run.discrete, True
)
_SCHEDULE = Needs("--rate-schedule linear or cosine", lambda run: run.rate_schedule != "constant")
_STEPS = Needs("more --epochs or --minibatches", lambda run: run.epochs * run.minibatches > 1, True)


@dataclass(frozen=True)
class PPOSettings:
    """The optimiser, and proximal policy optimisation (PPO)."""

    learning_rate: Rate = 0.01
    """The optimiser's step size."""
    optimiser: Literal["adam", "rmsprop"] = "adam"
    """The optimiser that updates the weights."""
    optimiser_epsilon: Positive = 1e-5
    """A small number that is added to the denominator of the optimiser's step."""
    adam_betas: Annotated[
        tuple[Decay, Decay], Needs("--optimiser adam", lambda run: run.optimiser == "adam")
    ] = (0.9, 0.999)
    """Adam's smoothing of gradients and of their squares."""
    rmsprop_alpha: Annotated[Share, Needs("--optimiser rmsprop", lambda run: run.optimiser == "rmsprop")] = (
        0.99
    )
    """RMSprop's smoothing of squared gradients."""
    rate_schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the learning rate falls over a generation, or a single agent's run. cosine has a 1% warm-up."""
    final_rate: Annotated[Weight, _SCHEDULE] = 0.0
    """The learning rate at the end of its schedule."""
    decay_share: Annotated[Positive, _SCHEDULE] = 1.0
    """The share of training over which the learning rate falls. Above 1, the schedule is cut short."""
    epochs: Passes = 2
    """Passes over each batch of experience."""
    minibatches: Annotated[Passes, STEPPED] = 1
    """Gradient steps in each pass over a batch of experience."""
    discount: Annotated[Share, STEPPED] = 0.9
    """The discount on later rewards (gamma)."""
    gae_lambda: Annotated[Share, STEPPED] = 0.9
    """The lambda of generalised advantage estimation."""
    clip: Annotated[Positive, _STEPS] = 0.2
    """PPO's clipping coefficient: how far a probability ratio may move from 1."""
    clip_value: Annotated[bool, STEPPED, _STEPS] = False
    """Also hold the critic's predictions within --clip of the old ones."""
    entropy: Annotated[Weight, STEPPED, _DISCRETE] = 0.01
    """The weight of the entropy bonus on actions."""
    value_weight: Annotated[Weight, STEPPED] = 0.1
    """The weight of the critic's squared error."""
    reward_scale: Annotated[Positive, STEPPED] = 1.0
    """A factor on rewards in learning. Logs and scores show rewards without it."""
    normalise_advantages: Annotated[
        bool, Needs("--feedback reward or target", lambda run: run.feedback != "gumbel")
    ] = True
    """Give each network's advantages mean 0 and deviation 1."""
    max_grad_norm: Weight = 0.0
    """The norm to which a longer gradient is cut. 0: no limit."""
    target_kl: Annotated[Weight, STEPPED] = 0.0
    """The approximate KL divergence at which an update stops early. 0: it never does."""


@dataclass(frozen=True)
class SpeechSettings:
    """Learning to speak."""

    needs = Needs(
        "a speaker and a listener, or --learner recurrent with --credit-apart",
        lambda run: run.learner_kind == "pair" or (run.learner == "recurrent" and run.credit_apart),
    )

    symbol_entropy: Annotated[Weight, _DISCRETE] = 0.1
    """The weight of the entropy bonus on symbols and answers. It fades out within each generation."""
    leave_one_out: Annotated[bool, STEPPED] = True
    """In a walking game, leave a symbol's own episode out of the baseline that it is credited against."""
    ramp_again: Annotated[bool, Needs("a built-in game", lambda run: run.game != "outside")] = False
    """Let speech be free at the start of every generation, and not only of the first."""

    def entropy_weight(self, progress: Progress) -> float:
        return self.symbol_entropy * progress.fall(end=0.8)


@dataclass(frozen=True)
class SegmentSettings:
    """How a single agent's experience is gathered."""

    worlds: Annotated[Count, Field(le=4096)] = 16
    """Copies of the environment that are played at once."""
    rollout_steps: Annotated[Count, Field(le=65_536)] = 128
    """Steps that each world plays between two updates."""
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
