"""The options of the commands that open a stored run: `experiment.evaluate` and `experiment.play`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import tyro

from analysis.core.errors import InputError
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Arguments, flag

_LAST_SEED = 7_000_000  # so that a million episodes from there stay below those of validation


@dataclass(frozen=True)
class StoredRun:
    run: tyro.conf.Positional[Path]
    """The run folder."""
    generations: Annotated[tuple[int, ...], tyro.conf.arg(aliases=["--generation"])] = ()
    """A lineage: those to score (default: all), or one or two that play together (default: the last)."""
    round: int | None = None
    """A single agent: the round to take its weights from. Default: the last."""
    best: bool = False
    """A single agent: take the round that did best on its validation episodes."""
    env: str | None = None
    """A single agent: another environment, with the same view and actions."""
    env_args: Arguments = field(default_factory=dict)
    """A single agent: arguments for the environment."""
    sampler: str | None = None
    """An agent of temporal logic: another family of formulas."""
    formula: str | None = None
    """An agent of temporal logic: a formula of your own, such as "!a U (b & F c)"."""
    greedy: bool = False
    """Take the most probable actions, as a lineage does by default."""
    sampled: bool = False
    """Sample the actions, as a single agent does by default."""
    seed: int = 0
    """The seed of the first episode. A lineage's scores always use their own."""
    device: str | None = None
    """cpu, cuda, cuda:N, mps or auto. Default: cpu for a lineage, and auto for a single agent."""
    allow_import: bool = False
    """Let the run name Python code (module:function) to run."""
    parts: Arguments = field(default_factory=dict)
    """A lineage: where to find code that the run cannot import by itself, such as channel=module:name."""
    allow_changed_code: bool = False
    """A lineage: go on although the source of one of its parts has changed since training."""

    def check(self) -> None:
        if self.sampled and self.greedy:
            raise InputError("--sampled and --greedy contradict each other. Give one.")
        if not 0 <= self.seed <= _LAST_SEED:
            raise InputError(f"--seed must be from 0 to {_LAST_SEED}.")

    def refuse(self, names: Collection[str]) -> None:
        """Fail if any of these options, which do not apply to this kind of run, was given."""
        untouched = type(self)(self.run)
        for name in names:
            if getattr(self, name, None) != getattr(untouched, name, None):
                raise InputError(
                    f"{flag(name)} does not apply to {self.run}, a run of {self.module}. Leave it out."
                )

    @property
    def module(self) -> str:
        """The command that made the run."""
        return str(RunFolder(self.run).read_json("config.json", "module")["module"])


@dataclass(frozen=True)
class EvaluateOptions(StoredRun):
    """Score a stored run again. The run is not changed."""

    evaluation_episodes: int | None = None
    """Episodes behind each score. None: as many as in the run."""
    ease_of_teaching: bool = False
    """A lineage: also measure how fast new listeners learn each language."""
    channel_noise: float | None = None
    """A lineage: score with this noise on the symbols, in place of the run's."""
    against: Path | None = None
    """A lineage: another run, whose last words to set beside this one's, and to play with."""
    generalisation: bool = False
    """A language model: a table of success with other words, levels and languages."""
    worst: int = 10
    """A single agent: how many of the worst episodes to list."""
    json: bool = False
    """Print JSON in the shape of summary.json."""


@dataclass(frozen=True)
class PlayOptions(StoredRun):
    """Record or show episodes of a stored run, or take the guide's place."""

    out: Path | None = None
    """A new .gif or .mp4 file, or .jsonl for a single agent's steps. None: a GIF in the run's media."""
    episodes: int = 3
    """Episodes to record. A clip shows a single agent's first 200 steps of each."""
    condition: Literal["all", "seen", "held_out", "held_out_hard", "never_seen"] = "all"
    """A lineage: which kinds appear, by the split of the last generation named."""
    interactive: bool = False
    """Type symbols as a lineage's guide, or take the agent's place in a social world."""
    show: bool = False
    """Play the episodes in a window."""
    pause: float = 0.125
    """Seconds for which the window shows each step."""
