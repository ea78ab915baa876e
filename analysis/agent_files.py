"""Read the summary of a single agent's run, and check it against format 1."""

import json
from pathlib import Path

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from analysis.run_files import Stored, read_document, reading, require

_OTHER_MODULES = ("experiment.iterated", "experiment.study")


class Score(Stored):
    success: float | None = Field(ge=0, le=1)
    return_: float = Field(alias="return")
    return_std: NonNegativeFloat
    return_min: float
    return_max: float
    length: float
    length_std: NonNegativeFloat
    length_min: float
    length_max: float
    discounted_return: float
    episodes: PositiveInt


class Round(Stored):
    round: PositiveInt
    env: str
    phase: str
    step: NonNegativeInt
    episodes: NonNegativeInt
    seconds: float
    eval: Score
    tests: dict[str, Score]


class Summary(Stored):
    status: str
    random: Score
    bot: Score | None = None
    solver: Score | None = None
    blind: Score | None = None
    rounds: list[Round]


BASELINES = {"random": "Random policy", "bot": "BabyAI's bot", "solver": "Solver", "blind": "Blind solver"}
SCORES = tuple(field.alias or name for name, field in Score.model_fields.items() if name != "episodes")


def is_agent_run(folder: Path) -> bool:
    """Any command may train a single agent. Its run has no `game`, not even a null one."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        return config["module"] not in _OTHER_MODULES and "game" not in config
    except (OSError, ValueError, LookupError, TypeError):
        return False  # Whoever opens the folder will say what is wrong with it.


def read_summary(path: Path) -> Summary:
    summary = read_document(path, Summary)
    with reading(path):
        numbers = [record.round for record in summary.rounds]
        require(numbers == list(range(1, len(numbers) + 1)))
    return summary
