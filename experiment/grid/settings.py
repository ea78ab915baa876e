"""The settings of a gridworld agent. This module does not import torch."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from experiment.core.settings import Arguments, MachineSettings, RunSettings, WandbSettings
from experiment.single.settings import Frames, ScoringSettings, SingleAgentPPO, StartSettings
from learners.bonuses.settings import BonusSettings
from learners.core.settings import PPOSettings, RecurrentSegmentSettings
from learners.grid.settings import GoalSettings, NetworkSettings


@dataclass(frozen=True)
class TaskSettings:
    """The task."""

    env: str = "MiniGrid-DoorKey-5x5-v0"
    """The environment: a MiniGrid, BabyAI or other Gymnasium id with discrete actions, or module:id."""
    env_args: Arguments = field(default_factory=dict)
    """Arguments for the environment."""
    frames: Frames = 500_000
    """Steps to train for in the run's whole life, rounded up to whole updates."""
    algorithm: Literal["ppo", "a2c"] = "ppo"
    """The learning algorithm. a2c takes one unclipped RMSprop step on each short rollout."""
    text: bool = False
    """Read the mission. It is on by default where the mission changes between episodes."""
    reshape_reward: str | None = None
    """A module:function from tensors of observations, actions, rewards and ends to the rewards to learn."""


@dataclass(frozen=True)
class LogicSettings:
    """Tasks in temporal logic."""

    sampler: str | None = None
    """The family of formulas, such as Until_1_3_1_2 or Eventually_1_5_1_4. None: the world's own."""
    formula: str | None = None
    """One formula for every episode, such as "!a U (b & F c)"."""
    progression: Literal["full", "partial", "none", "hidden"] | None = None
    """What is seen of the formula: its rest (as with None), each letter's effect, its start, or nothing."""
    pretrained_formula: Path | None = None
    """Another run, such as one on LTL-Bootcamp-v0, whose formula encoder this one starts from."""
    freeze_formula: bool = False
    """Keep the formula encoder of --pretrained-formula as it is."""
    evaluation_samplers: tuple[str, ...] = ()
    """Other families of formulas to score on too."""


_PPO = partial(SingleAgentPPO, learning_rate=2e-3, epochs=4, discount=0.99)


@dataclass(frozen=True)
class Settings:
    """Train an agent in a gridworld.

    --env MiniGrid-DoorKey-5x5-v0 --out runs/doorkey
    --env MiniGrid-MemoryS7-v0 --memory rim --help
    --preset published --dry-run
    """

    main = ("env", "frames", "algorithm", "network", "memory", "bonuses", "learning_rate", "seed", "out")

    task: TaskSettings = field(default_factory=TaskSettings)
    run: RunSettings = field(default_factory=RunSettings)
    start: StartSettings = field(default_factory=StartSettings)
    segments: RecurrentSegmentSettings = field(default_factory=RecurrentSegmentSettings)
    ppo: PPOSettings = field(default_factory=_PPO)
    model: NetworkSettings = field(default_factory=NetworkSettings)
    exploration: BonusSettings = field(default_factory=BonusSettings)
    stored_goals: GoalSettings = field(default_factory=GoalSettings)
    logic: LogicSettings = field(default_factory=LogicSettings)
    scoring: ScoringSettings = field(default_factory=ScoringSettings)
    machine: MachineSettings = field(default_factory=MachineSettings)
    logging: WandbSettings = field(default_factory=WandbSettings)
