"""What the commands that open a stored run share: their common options, and finding the run's pipeline."""

import pkgutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from experiment.errors import UserError
from experiment.run_folder import RunFolder
from experiment.settings import Arguments, flag

if TYPE_CHECKING:
    from experiment.journal import Record
    from experiment.single.environment import Environment
    from experiment.single.model import Model

SINGLE_AGENT_OPTIONS = ("round", "best", "env", "env_args")
# Those that only some single agents have. A model's `own_options` are the ones that it takes.
_SPECIAL_OPTIONS = ("sampler", "formula", "generalisation", "interactive")
_MODELS = {
    "experiment.grid": "experiment.gridworld.model:GridModel",
    "experiment.llm": "experiment.grounding.model:LanguageModel",
    "experiment.social": "experiment.socialising.model:SocialModel",
    "experiment.text_gym": "experiment.text_tasks.model:TextModel",
}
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
    allow_import: bool = False
    """Let the run name Python code (module:function) to run."""

    def check(self) -> None:
        if self.sampled and self.greedy:
            raise UserError("--sampled and --greedy contradict each other. Give one.")
        if not 0 <= self.seed <= _LAST_SEED:
            raise UserError(f"--seed must be from 0 to {_LAST_SEED}.")

    @property
    def is_single_agent(self) -> bool:
        return self._module in _MODELS

    def refuse(self, names: Collection[str]) -> None:
        """Fail if any of these options, which do not apply to this kind of run, was given."""
        untouched = type(self)(self.run)
        for name in names:
            if getattr(self, name, None) != getattr(untouched, name, None):
                raise UserError(
                    f"{flag(name)} does not apply to {self.run}, a run of {self._module}. Leave it out."
                )

    def open_agent(self) -> tuple["Model", "Record", "Environment"]:
        """The single agent's model, round and environment that the options choose."""
        from experiment.machine import configure_torch

        kind = pkgutil.resolve_name(_MODELS[self._module])
        self.refuse(["generations", *(name for name in _SPECIAL_OPTIONS if name not in kind.own_options)])
        model, record = kind.open(
            self.run, self.round, self.best, allow_import=self.allow_import, device="auto"
        )
        configure_torch(model.settings.machine)
        task = {name: value for name in ("sampler", "formula") if (value := getattr(self, name)) is not None}
        return model, record, model.environment(self.env, self.env_args, **task)

    @property
    def _module(self) -> str:
        return str(RunFolder(self.run).read_json("config.json", "module")["module"])
