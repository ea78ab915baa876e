"""The settings of an agent that reads a Gym task as text. This module does not import torch."""

from dataclasses import dataclass, field
from functools import partial

from experiment.core.settings import Arguments, MachineSettings, RunSettings, WandbSettings
from experiment.single.settings import Frames, ScoringSettings, SingleAgentPPO, StartSettings
from learners.core.settings import Count, PPOSettings, SegmentSettings, Weight
from learners.text.settings import EncoderSettings


@dataclass(frozen=True)
class TaskSettings:
    """The task."""

    env: str = "CartPole-v1"
    """The environment: a Gymnasium id with discrete actions, or module:id."""
    env_args: Arguments = field(default_factory=dict)
    """Arguments for the environment."""
    frames: Frames = 200_000
    """Steps to train for in the run's whole life, rounded up to whole updates."""
    max_steps: Count = 200
    """The step at which an episode is cut."""
    translator: str | None = None
    """The module:Class that puts the task into words. None: the task's own."""
    raw_state: bool = False
    """Read the state's bare numbers, in place of sentences."""
    novelty_bonus: Weight = 0.0
    """A bonus in learning for a step that leads to a text that is new in its episode."""
    clip_rewards: bool = False
    """Hold the reward that is learnt from, after scaling, between -1 and 1."""


_PPO = partial(SingleAgentPPO, learning_rate=3e-3, epochs=4, minibatches=4, discount=0.99)


@dataclass(frozen=True)
class Settings:
    """Train an agent on a Gym task that is told in words.

    --env CartPole-v1 --out runs/cartpole
    --env Blackjack-v1 --text-encoder frozen-cls --help
    --preset published --dry-run
    """

    main = ("env", "frames", "text_encoder", "model", "translator", "learning_rate", "seed", "out")

    task: TaskSettings = field(default_factory=TaskSettings)
    run: RunSettings = field(default_factory=RunSettings)
    start: StartSettings = field(default_factory=StartSettings)
    segments: SegmentSettings = field(default_factory=partial(SegmentSettings, worlds=32, rollout_steps=32))
    ppo: PPOSettings = field(default_factory=_PPO)
    text: EncoderSettings = field(default_factory=EncoderSettings)
    scoring: ScoringSettings = field(default_factory=partial(ScoringSettings, validation_episodes=50))
    machine: MachineSettings = field(default_factory=MachineSettings)
    logging: WandbSettings = field(default_factory=WandbSettings)
