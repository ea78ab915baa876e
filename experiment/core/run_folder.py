"""The folder that holds one run. docs/run-folder.md describes its files."""

import json
import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import filelock

from analysis.core.errors import InputError
from analysis.core.stored import FORMAT, PARTIAL, read_stored_json, write_atomically

_LOCK = ".lock"
_SUBFOLDERS = ("checkpoints", "media", "tensorboard", "transcripts")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(path)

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
        """Hold the folder against other processes. The system frees the lock if this one dies."""
        if not (self.path / _LOCK).exists():
            self._check_free(resume)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / _LOCK, blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{self.path} is in use by another run. Stop it, or choose another --out."
            ) from None
        try:
            self._check_free(resume)
            yield
        finally:
            lock.release()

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
        write_atomically(self.path / name, (to_json({"format": FORMAT, **content}, indent) + "\n").encode())

    def _check_free(self, resume: bool) -> None:
        if self.holds_run:
            if not resume:
                raise InputError(f"{self.path} already holds a run. Add --resume, or choose another --out.")
        elif self.path.exists() and (
            not self.path.is_dir() or {p.name for p in self.path.iterdir()} - {_LOCK, f"config.json{PARTIAL}"}
        ):
            raise InputError(f"{self.path} exists and is not an empty folder. Choose another --out.")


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
