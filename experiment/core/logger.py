"""The one logger: every row goes to metrics.jsonl, metrics.csv, TensorBoard and, on request, wandb."""

import csv
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from analysis.core.stored import write_atomically
from experiment.core.run_folder import to_json

Row = dict[str, Any]


class Dashboard(Protocol):
    def scalars(self, values: Mapping[str, float], step: int, stage: int, final: bool) -> None: ...
    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None: ...
    def picture(self, name: str, path: Path, step: int) -> None: ...


class Logger:
    """Rows past `step` or `stage` are dropped on opening: that work was lost, and will be done again.

    `unit` names the second axis, such as "generation".
    """

    def __init__(
        self, folder: Path, unit: str, step: int, stage: int, dashboards: Sequence[Dashboard]
    ) -> None:
        self._unit, self._dashboards = unit, dashboards
        self._jsonl, self._csv = folder / "metrics.jsonl", folder / "metrics.csv"
        kept = [row for row in self._stored_rows() if row["step"] <= step and row[unit] <= stage]
        write_atomically(self._jsonl, "".join(to_json(row) + "\n" for row in kept).encode())
        self._columns = dict.fromkeys(["step", unit, *(name for row in kept for name in row)])
        self._rewrite_csv()

    def scalars(self, values: Mapping[str, float | None], step: int, stage: int, final: bool = False) -> None:
        """`final` marks the row that ends a stage, which can also be drawn against the stage's number."""
        defined = {
            name: value for name, value in values.items() if value is not None and math.isfinite(value)
        }
        row = {"step": step, self._unit: stage, **defined}
        with self._jsonl.open("a", encoding="utf-8") as file:
            file.write(to_json(row) + "\n")
        if row.keys() <= self._columns.keys():
            with self._csv.open("a", encoding="utf-8", newline="") as file:
                csv.DictWriter(file, self._columns).writerow(row)
        else:
            self._columns |= dict.fromkeys(row)
            self._rewrite_csv()
        for dashboard in self._dashboards:
            dashboard.scalars(defined, step, stage, final)

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None:
        for dashboard in self._dashboards:
            dashboard.table(name, columns, rows, step)

    def picture(self, name: str, path: Path, step: int) -> None:
        """A PNG, or an animated GIF."""
        for dashboard in self._dashboards:
            dashboard.picture(name, path, step)

    def _stored_rows(self) -> Iterator[Row]:
        if self._jsonl.exists():
            with self._jsonl.open("rb") as file:
                for line in file:
                    try:
                        yield json.loads(line)
                    except ValueError:
                        continue  # a kill can cut a line short

    def _rewrite_csv(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(self._stored_rows())
        write_atomically(self._csv, text.getvalue().encode())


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
