"""metrics.jsonl and metrics.csv. They hold the same rows, so either can mend the other."""

import csv
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from analysis.core import checksums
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
        self._sums: dict[str, list[int]] = {}  # of all that was written to each
        listed = checksums.read_list(folder.path)
        is_whole = {
            name: not checksums.fault(folder.path, name, listed) for name in checksums.LOGS if name in listed
        }
        if is_whole.get(_JSONL) and is_whole.get(_CSV) is False:
            folder.keep_damaged(_CSV)  # a spreadsheet may have saved notes in it
        self._replace(
            [row for row in self._best_rows(is_whole) if row["step"] <= step and row[unit] <= stage]
        )

    def append(self, row: Row) -> None:
        if has_new_columns := not row.keys() <= self._columns.keys():
            self._mend()
        self._add(_JSONL, to_json(row) + "\n")
        if has_new_columns:
            self._rewrite_csv(list(self._jsonl_rows()))
        elif not self._csv_is_behind:
            csv.DictWriter(text := io.StringIO(), self._columns).writerow(row)
            with self._unless_held():
                self._add(_CSV, text.getvalue())

    def amend(self, last: Row) -> None:
        """Put `last` in place of the latest row that has its step and stage."""
        rows = list(self._jsonl_rows())
        places = [at for at, row in enumerate(rows) if all(row[k] == last[k] for k in ("step", self._unit))]
        if places:
            rows[places[-1]] = last
            self._replace(rows)

    def seal(self) -> None:
        """The rows so far are to last, so they get their checksums."""
        self._mend()
        self._folder.record_checksums(self._sums)

    def _mend(self) -> None:
        """Either file may be changed or deleted while the run goes on."""
        is_whole = {
            name: bool(checksums.matching_checksums(self._folder.path, name, [own]))
            for name, own in self._sums.items()
        }
        if self._csv_is_behind:
            is_whole[_CSV] = False
        if not is_whole[_JSONL]:
            self._replace(self._best_rows(is_whole))
        elif not is_whole[_CSV]:
            self._rewrite_csv(list(self._jsonl_rows()))

    def _add(self, name: str, text: str) -> None:
        with (self._folder.path / name).open("ab") as file:
            file.write(content := text.encode())
        size, crc = self._sums[name]
        self._sums[name] = [size + len(content), zlib.crc32(content, crc)]

    def _write(self, name: str, text: str) -> None:
        self._folder.write(name, content := text.encode())
        self._sums[name] = checksums.checksum(name, content)

    def _replace(self, rows: list[Row]) -> None:
        self._write(_JSONL, "".join(to_json(row) + "\n" for row in rows))
        self._rewrite_csv(rows)

    def _rewrite_csv(self, rows: list[Row]) -> None:
        self._columns = dict.fromkeys(["step", self._unit, *(name for row in rows for name in row)])
        writer = csv.DictWriter(text := io.StringIO(), self._columns)
        writer.writeheader()
        writer.writerows(rows)
        with self._unless_held():
            self._write(_CSV, text.getvalue())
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

    def _best_rows(self, is_whole: dict[str, bool]) -> list[Row]:
        """The rows of metrics.jsonl, or those of metrics.csv if that file is less damaged."""
        rows = list(self._jsonl_rows())
        if is_whole.get(_JSONL):
            return rows
        # Of a file without a checksum, only a loss of rows shows.
        spare = self._csv_rows()
        if is_whole.get(_JSONL, len(rows) >= len(spare)):
            return rows
        self._folder.keep_damaged(_JSONL)
        if is_whole.get(_CSV, len(spare) >= len(rows)):
            tell(f"{self._jsonl} is damaged or missing, so it is made again from {_CSV}.")
            return spare
        self._folder.keep_damaged(_CSV)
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
