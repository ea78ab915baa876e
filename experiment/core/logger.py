"""The one logger: every row goes to metrics.jsonl, metrics.csv, TensorBoard and, on request, wandb."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from experiment.core.log_files import LogFiles


class Dashboard(Protocol):
    def scalars(self, values: Mapping[str, float], step: int, stage: int, final: bool) -> None: ...
    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None: ...
    def picture(self, name: str, path: Path, step: int) -> None: ...


class Logger:
    """`unit` names the second axis, such as "generation"."""

    def __init__(self, files: LogFiles, unit: str, dashboards: Sequence[Dashboard]) -> None:
        self.files, self._unit, self._dashboards = files, unit, dashboards

    def scalars(self, values: Mapping[str, float | None], step: int, stage: int, final: bool = False) -> None:
        """`final` marks the row that ends a stage, which can also be drawn against the stage's number."""
        defined = _defined(values)
        self.files.append({"step": step, self._unit: stage, **defined})
        for dashboard in self._dashboards:
            dashboard.scalars(defined, step, stage, final)

    def amend(self, values: Mapping[str, float | None], step: int, stage: int) -> None:
        """Replace the row that ended a stage. A dashboard cannot take one back, and keeps the old one."""
        self.files.amend({"step": step, self._unit: stage, **_defined(values)})

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None:
        for dashboard in self._dashboards:
            dashboard.table(name, columns, rows, step)

    def picture(self, name: str, path: Path, step: int) -> None:
        """A PNG, or an animated GIF."""
        for dashboard in self._dashboards:
            dashboard.picture(name, path, step)


def _defined(values: Mapping[str, float | None]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None and math.isfinite(value)}


def as_scalars(scores: Mapping[str, Any]) -> dict[str, float | None]:
    """Grouped by measure, so that a dashboard shows success/seen beside success/held_out."""
    scalars: dict[str, float | None] = {}
    for name, score in scores.items():
        if name == "tests":
            scalars |= as_scalars(score)
        elif isinstance(score, dict):
            scalars |= {
                f"{measure}/{name}": value for measure, value in score.items() if measure != "episodes"
            }
        else:
            scalars[f"measures/{name}"] = score
    return scalars
