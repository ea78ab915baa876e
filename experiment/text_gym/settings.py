"""The settings of an agent that reads a Gym task as text. This module does not import torch."""

from dataclasses import dataclass, field
from functools import partial

from experiment.core.settings import Arguments, MachineSettings, RunSettings, WandbSettings
from experiment.single.settings import Frames, ScoringSettings, StartSettings
from learners.core.settings import Count, PPOSettings, SegmentSettings, Weight
from learners.text.settings import EncoderSettings


@dataclass(frozen=True)
class TaskSettings:
    """The task. The environment may change any default; config.json holds what was used."""

    env: str = "CartPole-v1"
    """A Gymnasium id with discrete actions, or module:id."""
    env_args: Arguments = field(default_factory=dict)
    """Arguments for the environment."""
    frames: Frames = 200_000
    """Steps to train for in the run's whole life, rounded up to whole updates."""
    max_steps: Count = 200
    """Episodes are truncated after so many steps."""
    translator: str | None = None
    """module:Class, to put the task into words. Default: the task's own."""
    raw_state: bool = False
    """Read the state's bare numbers, in place of sentences."""
    novelty_bonus: Weight = 0.0
    """Added to the reward that is learnt from, when a step leads to a text that is new in its episode."""
    clip_rewards: bool = False
    """Hold the reward that is learnt from, after scaling, between -1 and 1."""


_PPO = partial(
    PPOSettings,
    learning_rate=3e-3,
    rate_schedule="linear",
    epochs=4,
    minibatches=4,
    discount=0.99,
    gae_lambda=0.95,
    value_weight=0.5,
    max_grad_norm=0.5,
)


@dataclass(frozen=True)
class Settings:
    """Train an agent on a Gym task that is told in words."""

    task: TaskSettings = field(default_factory=TaskSettings)
    run: RunSettings = field(default_factory=RunSettings)
    start: StartSettings = field(default_factory=StartSettings)
    segments: SegmentSettings = field(default_factory=partial(SegmentSettings, worlds=32, rollout_steps=32))
    ppo: PPOSettings = field(default_factory=_PPO)
    text: EncoderSettings = field(default_factory=EncoderSettings)
    scoring: ScoringSettings = field(default_factory=partial(ScoringSettings, validation_episodes=50))
    machine: MachineSettings = field(default_factory=MachineSettings)
    logging: WandbSettings = field(default_factory=WandbSettings)
