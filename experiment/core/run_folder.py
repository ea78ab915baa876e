"""The folder that holds one run. docs/run-folder.md describes its files."""

import itertools
import json
import math
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from analysis.core import checksums
from analysis.core.errors import InputError
from analysis.core.stored import FORMAT, PARTIAL, read_stored_json, write_atomically
from experiment.core.locking import LEASE, LOCK, locked
from experiment.core.terminal import tell

_SUBFOLDERS = ("checkpoints", "media", "tensorboard", "transcripts")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        check_utf8(str(path), "The path")

    @classmethod
    def named(cls, name: str) -> "RunFolder":
        """A new folder under runs/. Its last letters keep apart runs that start in the same second."""
        return cls(Path("runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"))

    @property
    def holds_run(self) -> bool:
        return (self.path / "config.json").is_file()

    def checkpoint(self, name: str) -> Path:
        return self.path / "checkpoints" / f"{name}.safetensors"

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """Hold the folder against other processes."""
        if not (self.path / LOCK).exists():
            self._check_free(resume)
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            self._check_free(resume)
            yield

    def clear_damage(self) -> None:
        """Set aside the damaged transcripts and media. Those that a report needs are then made again."""
        for name, fault in checksums.faults(self.path).items():
            if name.startswith(("transcripts/", "media/")):
                tell(f"{fault.partition('. Restore')[0]}. It is made again if it is needed.")
                self.keep_damaged(name)
                (self.path / name).unlink(missing_ok=True)
                self._write_list(
                    {key: sums for key, sums in checksums.read_list(self.path).items() if key != name}
                )

    def keep_damaged(self, name: str) -> None:
        """A copy of a file that is about to be replaced, in case it was an edit."""
        copies = (self.path / f"{name}.damaged-{number}" for number in itertools.count(1))
        if (self.path / name).is_file():
            write_atomically(
                next(copy for copy in copies if not copy.exists()), (self.path / name).read_bytes()
            )

    def make_subfolders(self) -> None:
        for name in _SUBFOLDERS:
            (self.path / name).mkdir(exist_ok=True)

    def read_json(self, name: str, *keys: str) -> dict[str, Any]:
        """A stored document, which must have these `keys`."""
        if not self.holds_run:
            raise InputError(f"{self.path} is not a run folder: it has no config.json. Check the path.")
        return read_stored_json(self.path / name, *keys)

    def write_json(self, name: str, document: dict[str, Any], indent: int | None = 2) -> None:
        content = {key: value for key, value in document.items() if key != "format"}
        self.write(name, (to_json({"format": FORMAT, **content}, indent) + "\n").encode())

    def write(self, name: str, content: bytes) -> Path:
        """A file and its checksum. Wherever a kill falls, the list allows what is on the disk."""
        path, listed = self.path / name, checksums.read_list(self.path)
        if name in listed:
            present = checksums.matching_checksums(self.path, name, listed[name])[-1:]
            self._write_list(listed | {name: [checksums.checksum(name, content), *present]})
        write_atomically(path, content)
        self.record_checksums({name: checksums.checksum(name, content)})
        return path

    def record_checksums(self, sums: Mapping[str, list[int]]) -> None:
        """Add checksums to the run's list. `sums` has one for each file's name."""
        listed = checksums.read_list(self.path)
        if (after := listed | {name: [own] for name, own in sums.items()}) != listed:
            self._write_list(after)

    def _write_list(self, listed: checksums.Listed) -> None:
        write_atomically(self.path / checksums.LIST, checksums.encode(listed, FORMAT))

    def _check_free(self, resume: bool) -> None:
        if self.holds_run:
            if not resume:
                raise InputError(f"{self.path} already holds a run. Add --resume, or choose another --out.")
        elif self.path.exists() and (
            not self.path.is_dir()
            or {p.name for p in self.path.iterdir()} - {LOCK, LEASE, f"config.json{PARTIAL}"}
        ):
            raise InputError(f"{self.path} exists and is not an empty folder. Choose another --out.")


def check_utf8(text: str, what: str) -> None:
    """Bytes of another encoding reach Python as surrogates, which no stored file can hold."""
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"{what} {text[:200]!a} is not valid UTF-8. Use one that is.")


def to_json(document: Any, indent: int | None = None) -> str:
    """Strict JSON: what is undefined becomes null."""
    return json.dumps(_defined(document), indent=indent, allow_nan=False)


def _defined(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _defined(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_defined(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
