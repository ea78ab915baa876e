"""The list by which a run knows whether its files are as it wrote them. Older runs have none."""

import json
import warnings
import zlib
from functools import lru_cache
from pathlib import Path

from analysis.core import limits

LIST = "checksums.json"
LOGS = ("metrics.jsonl", "metrics.csv")  # They grow by rows, so only their start is checked.
# By path within the run: the size and CRC-32 of its content, and while it is being replaced, of the last too.
Listed = dict[str, list[list[int]]]


class DamageWarning(UserWarning):
    """A stored file is not as it was written."""


def checksum(name: str, content: bytes) -> list[int]:
    if name.endswith(".json"):
        content = content.replace(b"\r\n", b"\n")  # as git may leave it on Windows
    return [len(content), zlib.crc32(content)]


def encode(listed: Listed, version: int) -> bytes:
    return json.dumps({"format": version, "files": listed, "checksum": _of_list(listed)}).encode() + b"\n"


def read_list(folder: Path) -> Listed:
    """The checksums of a run's files. If the list itself is damaged, warn and give none."""
    path = folder / LIST
    try:
        if not path.is_file() or path.stat().st_size > limits.DOCUMENT_BYTES:
            return {}
        return dict(_parsed_list(path.read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        pass
    warnings.warn(f"{path} is damaged, so the files written so far cannot be checked.", DamageWarning, 1)
    return {}


@lru_cache(maxsize=4)  # The list grows with the run, and is read again with every file.
def _parsed_list(content: bytes) -> Listed:
    document = json.loads(content)
    if document["checksum"] != _of_list(document["files"]):
        raise ValueError("the list differs from its own checksum")
    return {
        name: [[int(size), int(crc)] for size, crc in sums]
        for name, sums in document["files"].items()
        if _is_inside(name)
    }


@lru_cache(maxsize=2**14)
def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def fault(folder: Path, name: str, listed: Listed | None = None) -> str | None:
    """Describe how a run's file is missing or differs from its checksum. None if it is intact."""
    listed = read_list(folder) if listed is None else listed
    # A run that is going on may have replaced it since the list was read.
    if _matches(folder, name, listed) or _matches(folder, name, read_list(folder)):
        return None
    path = folder / name
    if not path.exists():
        return f"{path} is missing. Restore it from a copy of the run."
    return (
        f"{path} is damaged, or was edited. Restore it from a copy of the run. "
        f"To accept it as it is, delete {folder / LIST}."
    )


def faults(folder: Path) -> dict[str, str]:
    """What has happened to each listed file that is no longer as it was written, by name."""
    listed = read_list(folder)
    return {name: found for name in listed if (found := fault(folder, name, listed))}


def find_corrupt_file(folder: Path) -> str | None:
    """Describe the first damaged or missing file that holds results and cannot be made again."""
    listed = read_list(folder)
    names = (name for name in listed if "/" not in name and name not in LOGS)
    return next(filter(None, (fault(folder, name, listed) for name in names)), None)


def warn_if_changed(path: Path) -> None:
    """Warn if a run's file differs from its checksum. It may be in the run's transcripts or media."""
    folder = path.parent.parent if path.parent.name in ("transcripts", "media") else path.parent
    if found := fault(folder, path.relative_to(folder).as_posix()):
        warnings.warn(found, DamageWarning, 1)


def matching_checksums(folder: Path, name: str, sums: list[list[int]]) -> list[list[int]]:
    """The checksums among `sums` that match the file as it is now."""
    path = folder / name
    if not path.is_file() or path.stat().st_size > max(
        [limits.RUN_FILE_BYTES, *(2 * size for size, _ in sums)]
    ):
        return []
    try:
        content = path.read_bytes()
    except PermissionError:
        return sums  # whoever needs the file will say so
    return [each for each in sums if each == checksum(name, content[: each[0]] if name in LOGS else content)]


def _matches(folder: Path, name: str, listed: Listed) -> bool:
    return not listed.get(name) or bool(matching_checksums(folder, name, listed[name]))


def _of_list(listed: Listed) -> int:
    return zlib.crc32(json.dumps(listed, sort_keys=True).encode())
