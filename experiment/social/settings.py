"""The settings of an agent in a social world. This module does not import torch."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from experiment.core.settings import Arguments, MachineSettings, RunSettings, WandbSettings
from experiment.single.settings import Frames, ScoringSettings, SingleAgentPPO, StartSettings
from learners.bonuses.settings import SocialBonusSettings
from learners.core.settings import Count, CountOrZero, PPOSettings, RecurrentSegmentSettings, Share
from learners.grid.settings import NetworkSettings


@dataclass(frozen=True)
class TaskSettings:
    """The task."""

    env: str = "SocialAI-AsocialBoxInformationSeekingParamEnv-v1"
    """The social world. `glossogeny social_worlds` lists them."""
    env_args: Arguments = field(default_factory=dict)
    """Arguments for the world, such as size=7 max_steps=50."""
    frames: Frames = 3_000_000
    """Steps to train for in the run's whole life, rounded up to whole updates."""
    dialogue: Literal["history", "current", "none"] = "history"
    """What the agent reads of the peer's words: all so far, or this step's."""
    speech: Literal["beside", "instead", "never"] = "beside"
    """Whether the agent speaks beside a move, instead of one, or never."""
    quitting_bias: Annotated[float, Field(ge=-100, le=100)] = -5.0
    """The first logit of done, the move that gives up. At 0, a new agent lasts about six steps."""
    end_when_lost: bool = True
    """In training, end an episode once its one try has gone to the wrong object."""


@dataclass(frozen=True)
class TestSetSettings:
    """A set of worlds to test in at the end of each round."""

    test_set: str | None = None
    """The set of worlds to test in, such as SocialAITestSet. `glossogeny social_worlds` lists them."""
    test_env_args: Arguments = field(default_factory=dict)
    """Arguments for the test set's worlds, on top of --env-args."""
    test_episodes: Annotated[Count, Field(le=1_000_000)] = 50
    """Episodes in each world of the test set."""
    test_seed: Annotated[int, Field(ge=0, le=7_000_000)] = 0
    """The seed of the first episode in each world of the test set."""


@dataclass(frozen=True)
class CurriculumSettings:
    """An easier first phase. After it, the agent must always ask with eye contact, and work by itself."""

    curriculum: Literal["none", "introductions", "scaffolding"] = "none"
    """The first phase. introductions: any introduction is drawn. scaffolding: the peer may also help."""
    curriculum_threshold: Share = 0.75
    """The success at which the curriculum's first phase ends."""
    curriculum_window: Annotated[Count, Field(le=1_000_000)] = 500
    """The latest episodes, over which the curriculum measures success."""
    curriculum_episodes: CountOrZero = 1000
    """The episodes that must pass before the curriculum's first phase can end."""
    curriculum_resets: bool = False
    """Make the networks of rnd and ride afresh when the curriculum's first phase ends."""


_PPO = partial(SingleAgentPPO, learning_rate=2e-3, epochs=2, discount=0.95, gae_lambda=0.8)


@dataclass(frozen=True)
class Settings:
    """Train an agent in a world with a scripted peer.

    --out runs/social
    --env SocialAI-AsocialBoxInformationSeekingParamEnv-v1 --bonuses rnd --help
    --preset published --dry-run
    """

    main = ("env", "frames", "dialogue", "memory", "bonuses", "curriculum", "test_set", "seed", "out")

    task: TaskSettings = field(default_factory=TaskSettings)
    run: RunSettings = field(default_factory=RunSettings)
    start: StartSettings = field(default_factory=StartSettings)
    segments: RecurrentSegmentSettings = field(
        default_factory=partial(RecurrentSegmentSettings, worlds=256, rollout_steps=16)
    )
    ppo: PPOSettings = field(default_factory=_PPO)
    model: NetworkSettings = field(default_factory=partial(NetworkSettings, network="narrow", text_width=32))
    exploration: SocialBonusSettings = field(default_factory=SocialBonusSettings)
    phases: CurriculumSettings = field(default_factory=CurriculumSettings)
    tests: TestSetSettings = field(default_factory=TestSetSettings)
    scoring: ScoringSettings = field(default_factory=ScoringSettings)
    machine: MachineSettings = field(default_factory=MachineSettings)
    logging: WandbSettings = field(default_factory=WandbSettings)
