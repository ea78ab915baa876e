"""What tells several runs apart: their labels, their settings and their final scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.report.tables import setting_texts
from analysis.runs.agent_run import AgentRun
from analysis.runs.run import Run

LINES = 12  # More runs than this cannot be told apart in a figure.
# Settings that change no result.
BOOKKEEPING = {
    *(
        "out",
        "seed",
        "resume",
        "report",
        "allow_import",
        "allow_changed_code",
        "checkpoint_seconds",
        "log_every",
        "workers",
    ),
    *("wandb", "wandb_project", "wandb_tags", "wandb_group", "wandb_entity"),
}


def labels(runs: Sequence[Run | AgentRun]) -> list[str]:
    """The shortest ends of the runs' paths that tell them all apart."""
    paths = [run.path.resolve().parts for run in runs]
    for length in range(1, max(map(len, paths)) + 1):
        ends = [Path(*parts[-length:]).as_posix() for parts in paths]
        if len(set(ends)) == len(ends):
            break
    return ends


def contrast_runs(runs: Mapping[str, Run | AgentRun]) -> tuple[pd.DataFrame, dict[str, str]]:
    """`contrast_settings`, for those settings of runs that bear on the experiment."""
    chosen = {
        label: {name: value for name, value in run.settings.items() if name not in ("out", "resume")}
        for label, run in runs.items()
    }
    return contrast_settings(chosen, absent="(not set)")


def contrast_settings(
    labelled: Mapping[str, Mapping[str, Any]], absent: str
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The settings that differ, with a column per label, and those in common."""
    columns = {label: setting_texts(each) for label, each in labelled.items()}
    settings = pd.DataFrame(columns, dtype=object).fillna(absent).sort_index()
    differs = settings.nunique(axis=1) > 1
    return settings[differs], settings[~differs].iloc[:, 0].to_dict()


def differences(names: list[str]) -> list[str]:
    if not names:
        return ["These runs have the same settings."]
    if len(names) > 6:
        return [f"These runs differ in {len(names)} settings, which are listed below."]
    return [f"These runs differ in: {', '.join(names)}."]


def ranges(results: pd.DataFrame, names: Mapping[str, str]) -> list[str]:
    """A sentence for each score that several runs have. `names` maps columns of `results` to words."""
    sentences = []
    for column, name in names.items():
        values = results.reindex(columns=[column])[column].dropna().astype(float)
        if len(values) < 2:
            continue
        low, high = f"{values.min():z.2f}", f"{values.max():z.2f}"
        if low == high:
            sentences.append(f"Final {name} is {low} in each run that has it.")
        else:
            sentences.append(
                f"Final {name} ranges from {low} ({values.idxmin()}) to {high} ({values.idxmax()})."
            )
    return sentences
