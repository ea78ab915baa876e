"""A single agent's stored run as pandas tables. docs/analysis.md lists their columns."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.core.errors import InputError
from analysis.core.stored import EFFORT
from analysis.runs import agent_files, run_files
from analysis.runs.agent_files import OWN_TEST, SCORES


class AgentRun:
    """A single agent's settings and results. Each file is read when first needed.

    A file that is damaged raises an InputError naming it, and leaves the other tables usable. To follow a
    run that is still training, load it again.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path: Path = Path(path)
        if not agent_files.is_agent_run(self.path):
            raise InputError(f"{path} is not a single agent's run. Open it with analysis.load_run.")
        config = run_files.read_document(self.path / "config.json", run_files.Config)
        self.settings: dict[str, Any] = config.settings
        self.command: str = config.command
        self.versions: dict[str, str] = config.versions

    def __repr__(self) -> str:
        return f"AgentRun({str(self.path)!r})"

    @property
    def status(self) -> str:
        """The status: running, interrupted, failed or finished. A run that was killed stays running."""
        return self._summary.status

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """A row per finished round: its environment, its phase of training, and its effort."""
        columns = ["round", "env", "phase", *EFFORT]
        rows = [[getattr(record, name) for name in columns] for record in self._summary.rounds]
        return pd.DataFrame(rows, columns=columns).set_index("round")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each round and each test set. The agent's own environment is the test set "eval"."""
        rows = [
            {"round": record.round, "step": record.step, "test": test, **score.model_dump(by_alias=True)}
            for record in self._summary.rounds
            for test, score in [(OWN_TEST, record.eval), *record.tests.items()]
        ]
        table = pd.DataFrame(rows, columns=["round", "step", "test", *SCORES, "episodes"])
        return table.astype(dict.fromkeys(SCORES, float))

    @property
    def final(self) -> pd.DataFrame:
        """The scores of the last finished round, with a row per test set. Empty before the first."""
        return self.scores[self.scores["round"] == len(self.rounds)].set_index("test")

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """A row for each scripted policy, scored on the episodes of "eval". There is always "random"."""
        scores = {name: getattr(self._summary, name) for name in agent_files.BASELINES}
        rows = {name: score.model_dump(by_alias=True) for name, score in scores.items() if score}
        return pd.DataFrame.from_dict(rows, orient="index", dtype=float)

    @property
    def random(self) -> pd.Series:
        """The row of `baselines` for a policy that picks actions at random."""
        return self.baselines.loc["random"]

    @cached_property
    def training(self) -> pd.DataFrame:
        """Everything logged: a row per update, and a row of scores at the end of each round."""
        return run_files.read_training(self.path / "metrics.jsonl", "round")

    @cached_property
    def _summary(self) -> agent_files.Summary:
        return run_files.read_document(self.path / "summary.json", agent_files.Summary)
