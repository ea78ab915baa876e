"""The format of stored runs, and the one way to read and write their files. See docs/run-folder.md."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from analysis.core import checksums, limits
from analysis.core.errors import InputError

FORMAT = 3
LINEAGES = "iterated"  # the pipeline of a study that names none
ROBUSTNESS = "robustness"  # the folder of a study's set-ups, and their record in its config.json
READY_MADE = ("regular", "shuffled", "random")  # the languages that are no file
WEAK_LOOK_UP = 0.9  # Below this share of the words in its prompt, a language model is too weak a reader.
WAITING = "waiting"  # the status of a run that has stopped for a person's answers
PARTIAL = ".partial"  # ends the name of a file while it is being written

# The names in a generation's record.
CONDITIONS = ("seen", "held_out", "held_out_hard", "never_seen", "all", "with_teacher", "scrambled")
# Only a run with a given language has the first, and only a chain of links the second.
LANGUAGE_SCORES = (
    *("language_score", "language_score_before_play"),
    *("taught_language_score", "taught_language_score_before_play"),
)
LINK_MEASURES = ("lesson_recall", "unanswered", "unpicked", "look_up", "round_success")
SAMPLED_MEASURES = (
    "entropy_given_meaning",
    "adjusted_mutual_information",
)  # where a word is not all there is
EFFICIENCY_MEASURES = ("complexity", "accuracy", "inefficiency", "gnid_to_optimum", "gnid_to_people")
MEASURES = (
    *("topsim", "posdis", "bosdis", "word_change"),
    *("causal_influence", "causal_influence_uniform", "ease_of_teaching"),
    *("topsim_hamming", "untrained_topsim", "untrained_topsim_p95", "untrained_topsim_hamming"),
    *("expressivity", "abbreviation", "synchrony", "pair_success", "stranger_success"),
    *LANGUAGE_SCORES,
    *LINK_MEASURES,
    *SAMPLED_MEASURES,
    *EFFICIENCY_MEASURES,
)
EFFORT = ("step", "episodes", "seconds")
SCORES = (
    *("success", "baseline", "return", "normalised_return"),
    *("symbols", "distinct_symbols", "last_reward", "decoded"),
)
# Only a walking game has landmarks, moves and reached, and only a signalling game candidates and an answer.
EPISODE_COLUMNS = (
    *("condition", "episode", "mover", "guide", "target", "landmarks", "candidates"),
    *("symbols", "moves", "reached", "answer", "success", "return", "mover_member", "guide_member"),
)
TURN_COLUMNS = ("condition", "episode", "turn", "target", "context", "symbols", "heard")  # of a dialogue
SHEET_COLUMNS = 32  # of media/kinds.png, which has a square picture of each listed kind


@contextmanager
def reading(path: Path, largest: int = limits.RUN_FILE_BYTES) -> Iterator[None]:
    """Check that `path` is a file of at most `largest` bytes, and name it if it is damaged.

    The block shows damage by a ValueError, as `require` and `parsing` raise. An error such as a TypeError
    or a KeyError is a bug, and keeps its traceback.
    """
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):  # Reading a pipe or a device might never end.
            raise InputError(f"{path} is not an ordinary file. Restore it from a copy of the run.")
        limits.check_size(path, found.st_size, largest)
        yield
        checksums.warn_if_changed(path)  # damage that still reads well
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Restore it from a copy of the run.") from None
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Make it a readable file.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged. Restore it from a copy of the run.") from error


def require(holds: object) -> None:
    """Within `reading`, report the file as damaged unless a check of its content `holds`."""
    if not holds:
        raise ValueError("the content does not fit the run")


@contextmanager
def parsing() -> Iterator[None]:
    """Within `reading`, go round a library's parser, which may raise any error on damaged bytes."""
    try:
        yield
    except (OSError, ValueError, MemoryError):
        raise
    except Exception as error:
        raise ValueError("the content cannot be parsed") from error


def json_object(content: bytes) -> dict[str, Any]:
    """Parse one JSON object. Call it within `reading`, which reports damage."""
    with parsing():
        return {**json.loads(content)}


def read_stored_json(path: Path, *keys: str) -> dict[str, Any]:
    """A document in a format that this release reads. It must have these `keys`."""
    with reading(path, limits.DOCUMENT_BYTES):
        document = json_object(path.read_bytes())
        check_format(document.get("format"), path)
        require(document.keys() >= set(keys))
        return document


def read_arrays(path: Path, *names: str) -> dict[str, Any]:
    """The arrays of an .npz file, which must have these `names`. Call it within `reading`."""
    import numpy as np  # late, so that --help need not wait for it

    try:
        with parsing(), path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            unpacked = sum(member.file_size for member in archive.zip.infolist())
            limits.check_size(path, unpacked, limits.RUN_FILE_BYTES)
            arrays = {name: np.asarray(archive[name]) for name in archive}
    except MemoryError as error:
        raise ValueError("an array claims to be larger than its archive") from error
    require(arrays.keys() >= set(names))
    for name, array in arrays.items():
        require(array.dtype.kind in "biuf" and (array.ndim or name == "format"))
    return arrays


def stored_namings(arrays: dict[str, Any]) -> list[Any]:
    """People's languages among the `arrays` of a run's referents. Call it within `reading`."""
    namings = [array for name, array in arrays.items() if name.startswith("naming_")]
    require(all(each.ndim == 2 and len(each) == len(arrays["values"]) for each in namings))
    return namings


def check_format(version: object, path: Path) -> None:
    if isinstance(version, int | float) and version > FORMAT:
        raise InputError(
            f"{path} has format {version}, but this Glossogeny reads up to {FORMAT}. Upgrade it."
        )
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{path} is damaged. Restore it from a copy of the run.")


def set_up_folder(study: Path, number: int) -> Path:
    return study / ROBUSTNESS / f"set-up-{number}"


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a crash, finds either the old file or the new one."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()  # on a full disk, its room is needed
        raise OSError(error.errno, error.strerror, str(path)) from error
