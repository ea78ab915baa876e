"""The settings of a language model that plays BabyAI-Text. This module does not import torch."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from experiment.core.settings import Arguments, MachineSettings, RunSettings, WandbSettings
from experiment.single.settings import Frames, ScoringSettings, SingleAgentPPO, StartSettings
from learners.core.settings import Count, Passes, Positive, PPOSettings, SegmentSettings, Weight
from learners.llm.settings import PolicySettings

BUILT_IN_MODELS = ("tiny", "drrn")  # any other comes from Hugging Face


@dataclass(frozen=True)
class TaskSettings:
    """The task."""

    env: str = "BabyAI-GoToLocalS6N2-v0"
    """The BabyAI level, such as BabyAI-MixedTrainLocal-v0, or module:id."""
    env_args: Arguments = field(default_factory=dict)
    """Arguments for the level."""
    frames: Frames = 1536
    """Steps of learning from reward in the run's whole life, rounded up to whole updates."""
    actions: tuple[str, ...] = ("restricted",)
    """The actions: restricted (3), canonical (6), augmented (9), synonyms, or a list of their names."""
    history: Count = 1
    """Observations in a prompt."""
    language: Literal["english", "french"] = "english"
    """The prompts' language. french is for go-to levels."""
    shaping: Weight = 0.0
    """The weight of a penalty on an action's gain in log-probability since PPO began."""
    probes: Literal["all", "two", "none"] = "all"
    """Fixed prompts whose probabilities are logged at each update, if the actions include their answer."""


@dataclass(frozen=True)
class CloningSettings:
    """Behaviour cloning, which comes before PPO."""

    cloning_frames: Frames = 5120
    """Examples to clone, rounded up to whole updates, in PPO's minibatches. 0: none, and PPO runs longer."""
    cloning_rate: Positive = 1e-3
    """The learning rate of cloning, at the peak of its cosine schedule."""
    cloning_rounds: Passes = 1
    """Rounds to divide the cloning into. Each ends in a score and a checkpoint."""
    teacher: Path | None = None
    """A run whose agent gives the examples. None: BabyAI's bot."""


_PPO = partial(SingleAgentPPO, learning_rate=5e-5, epochs=1, discount=0.9)


@dataclass(frozen=True)
class Settings:
    """Ground a language model in BabyAI: score it untrained, clone the bot, then learn by PPO.

    --model tiny --out runs/tiny
    --model google/flan-t5-small --env BabyAI-GoToLocal-v0
    --model drrn --help
    """

    main = (
        "env",
        "model",
        "frames",
        "cloning_frames",
        "lora_rank",
        "actions",
        "learning_rate",
        "seed",
        "out",
    )

    task: TaskSettings = field(default_factory=TaskSettings)
    run: RunSettings = field(default_factory=RunSettings)
    start: StartSettings = field(default_factory=StartSettings)
    policy: PolicySettings = field(default_factory=PolicySettings)
    cloning: CloningSettings = field(default_factory=CloningSettings)
    segments: SegmentSettings = field(default_factory=partial(SegmentSettings, worlds=16, rollout_steps=8))
    ppo: PPOSettings = field(default_factory=_PPO)
    scoring: ScoringSettings = field(default_factory=ScoringSettings)
    machine: MachineSettings = field(default_factory=MachineSettings)
    logging: WandbSettings = field(default_factory=WandbSettings)
