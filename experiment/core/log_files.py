"""metrics.jsonl and metrics.csv. They hold the same rows, so either can mend the other."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from analysis.core import checksums
from analysis.core.stored import write_atomically
from experiment.core.run_folder import RunFolder, to_json
from experiment.core.terminal import tell

Row = dict[str, Any]
_JSONL, _CSV = checksums.LOGS


class LogFiles:
    """Rows past `step` or `stage` are dropped on opening: that work was lost, and will be done again."""

    def __init__(self, folder: RunFolder, unit: str, step: int, stage: int) -> None:
        self._folder, self._unit = folder, unit
        self._jsonl, self._csv = folder.path / _JSONL, folder.path / _CSV
        self._csv_is_behind = False
        self._replace([row for row in self._best_rows() if row["step"] <= step and row[unit] <= stage])

    def append(self, row: Row) -> None:
        with self._jsonl.open("a", encoding="utf-8") as file:
            file.write(to_json(row) + "\n")
        has_columns = row.keys() <= self._columns.keys()
        self._columns |= dict.fromkeys(row)
        if self._csv_is_behind:
            return
        if not has_columns:
            return self._rewrite_csv()
        with self._unless_held(), self._csv.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self._columns).writerow(row)

    def amend(self, last: Row) -> None:
        """Put `last` in place of the latest row that has its step and stage."""
        rows = list(self._jsonl_rows())
        places = [at for at, row in enumerate(rows) if all(row[k] == last[k] for k in ("step", self._unit))]
        if places:
            rows[places[-1]] = last
            self._replace(rows)

    def seal(self) -> None:
        """The rows so far are to last, so they get their checksums."""
        if self._csv_is_behind:
            self._rewrite_csv()
        self._folder.vouch({name: (self._folder.path / name).read_bytes() for name in self._current()})

    def _current(self) -> list[str]:
        return [_JSONL] if self._csv_is_behind else [_JSONL, _CSV]

    def _replace(self, rows: list[Row]) -> None:
        self._folder.vouch({_JSONL: None})
        write_atomically(self._jsonl, "".join(to_json(row) + "\n" for row in rows).encode())
        self._columns = dict.fromkeys(["step", self._unit, *(name for row in rows for name in row)])
        self._rewrite_csv()
        self.seal()

    def _rewrite_csv(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(self._jsonl_rows())
        self._folder.vouch({_CSV: None})
        with self._unless_held():
            write_atomically(self._csv, text.getvalue().encode())
            self._csv_is_behind = False

    @contextmanager
    def _unless_held(self) -> Iterator[None]:
        """On Windows, a spreadsheet lets nobody write to a file that it has open."""
        try:
            yield
        except PermissionError:
            if not self._csv_is_behind:
                tell(
                    f"{self._csv} cannot be written, perhaps because it is open elsewhere. The rows go to "
                    f"{_JSONL}, and it catches up at the first checkpoint or --resume after it is free."
                )
            self._csv_is_behind = True

    def _best_rows(self) -> list[Row]:
        """Those of the JSON lines, unless the CSV file is in better shape."""
        listed = checksums.read_list(self._folder.path)
        is_bad = {name: bool(checksums.fault(self._folder.path, name, listed)) for name in checksums.LOGS}
        rows, spare = list(self._jsonl_rows()), self._csv_rows()
        # Without checksums, only a loss of rows shows.
        if not is_bad[_JSONL] and (_JSONL in listed or len(rows) >= len(spare)):
            return rows
        suspects = [_JSONL, *[_CSV] * is_bad[_CSV]]
        for path in (self._folder.path / name for name in suspects):
            copies = (path.with_name(f"{path.name}.damaged-{number}") for number in itertools.count(1))
            if path.exists():
                write_atomically(next(copy for copy in copies if not copy.exists()), path.read_bytes())
        if not is_bad[_CSV] and (_CSV in listed or len(spare) >= len(rows)):
            tell(f"{self._jsonl} is damaged or missing, so it is made again from {_CSV}.")
            return spare
        tell(f"{self._jsonl} is damaged or missing, and so is {_CSV}. The logs may be wrong, or have gaps.")
        return max(rows, spare, key=len)

    def _jsonl_rows(self) -> Iterator[Row]:
        if self._jsonl.exists():
            with self._jsonl.open("rb") as file:
                yield from self._parsed(file)

    def _csv_rows(self) -> list[Row]:
        with suppress(OSError, csv.Error):
            # Whatever follows the last line end is a row that a kill cut short.
            text = self._csv.read_text("utf-8-sig", errors="replace").rpartition("\n")[0]
            filled = (
                {name: cell for name, cell in row.items() if cell}
                for row in csv.DictReader(io.StringIO(text))
            )
            objects = (
                ", ".join(f"{json.dumps(name)}: {cell}" for name, cell in row.items()) for row in filled
            )
            return list(self._parsed(f"{{{each}}}" for each in objects))
        return []

    def _parsed(self, lines: Iterable[str | bytes]) -> Iterator[Row]:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError):  # a kill can cut a line short
                row = json.loads(line)
                if row["step"] >= 0 and row[self._unit] >= 0:
                    yield row
