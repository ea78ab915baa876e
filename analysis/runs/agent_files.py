"""Read the summary of a single agent's run, and check it against format 1."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, model_validator

from analysis.core.stored import require
from analysis.runs.run_files import Count, Number, Stored, require_counting, unchecked_config

OWN_TEST = "eval"  # the test set of the environment that the agent trained in
_OTHER_MODULES = ("experiment.iterated", "experiment.study")


class Score(Stored):
    success: float | None = Field(ge=0, le=1)
    return_: Number = Field(alias="return")
    return_std: Number = Field(ge=0)
    return_min: Number
    return_max: Number
    length: Number
    length_std: Number = Field(ge=0)
    length_min: Number
    length_max: Number
    discounted_return: Number
    episodes: Count = Field(gt=0)


class Round(Stored):
    round: PositiveInt
    env: str
    phase: str
    step: Count
    episodes: Count
    seconds: Number
    eval: Score
    tests: dict[str, Score]
    test_set: dict[str, Number] | None = None  # a social one's mean


class Summary(Stored):
    status: str
    random: Score
    bot: Score | None = None
    solver: Score | None = None
    blind: Score | None = None
    rounds: list[Round]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        require_counting([record.round for record in self.rounds])
        require(all(OWN_TEST not in record.tests for record in self.rounds))
        return self


BASELINES = {"random": "Random policy", "bot": "BabyAI's bot", "solver": "Solver", "blind": "Blind solver"}
SCORES = tuple(field.alias or name for name, field in Score.model_fields.items() if name != "episodes")


def is_agent_run(folder: Path) -> bool:
    """Any command may train a single agent. Its run has no `game`, not even a null one."""
    config = unchecked_config(folder)
    return "module" in config and config["module"] not in _OTHER_MODULES and "game" not in config
