"""Damage each file of a run in turn, then report and extend it: `python -m benchmarks.damage [NAME...]`.

A file is deleted, halved, or has one byte changed. The outcome must be that of a whole run, or a message
must name the file; and no other file may lose anything.
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from analysis import InputError
from analysis.report import write_report
from benchmarks.kills import untimed

_SMOKE = {"preset": "smoke", "evaluation_episodes": 10}
# Name: the command, its settings, and those that extend the run.
RUNS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "walking": ("iterated", {"steps": 4}, {"generations": 3}),
    "population": ("iterated", {"scenario": "signalling", "population": 2}, {"generations": 3}),
    "grid": ("grid", {"frames": 256, "worlds": 2, "rollout_steps": 64}, {"frames": 384}),
}


def changed(content: bytes) -> bytes:
    """Another digit in the second half, if there is one, since that still reads well."""
    digit = re.compile(rb"[1-8]").search(content, len(content) // 2)
    place = digit.start() if digit else len(content) // 2
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


HARMS: dict[str, Callable[[Path], object]] = {
    "deleted": Path.unlink,
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "changed": lambda path: path.write_bytes(changed(path.read_bytes())),
}


def files(run: Path) -> dict[str, bytes]:
    paths = sorted(path for path in run.rglob("*") if path.is_file() and path.stat().st_size)
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}


def outcome(run: Path) -> list[Any]:
    return [
        untimed(run),
        {name: content for name, content in files(run).items() if name.startswith("checkpoints")},
    ]


def said_by(job: Callable[[], object]) -> tuple[bool, str]:
    """Whether it was refused, and all that a user would have read."""
    text = io.StringIO()
    with (
        contextlib.redirect_stdout(text),
        contextlib.redirect_stderr(text),
        warnings.catch_warnings(record=True, action="always") as warned,
    ):
        try:
            job()
        except InputError as error:
            return True, f"{text.getvalue()} {error}"
    return False, " ".join([text.getvalue(), *(str(each.message) for each in warned)])


def trial(whole: Path, name: str, harm: str, extend: Callable[[Path], object], expected: list[Any]) -> str:
    """How it went. A fault is in capitals."""
    with tempfile.TemporaryDirectory() as scratch:
        run, before, base = (
            Path(shutil.copytree(whole, f"{scratch}/{whole.name}")),
            files(whole),
            Path(name).name,
        )
        HARMS[harm](run / name)
        said_by(lambda: write_report([run]))
        if any(
            content != before[other]
            for other, content in files(run).items()
            if other in before.keys() - {name}
        ):
            return "THE REPORT CHANGED A FILE"
        is_refused, said = said_by(lambda: extend(run))
        after = files(run)
        for other in before.keys() - {name, "checksums.json"}:
            # A status may be shorter, and a report or a clip of other generations too.
            is_kept = other in after and (
                len(after[other]) > 0.9 * len(before[other]) or other.endswith("gif")
            )
            if not is_kept or (
                other.startswith("metrics") and after[other].count(b"\n") < before[other].count(b"\n")
            ):
                return f"{other} LOST SOMETHING"
        if is_refused:
            return "refused" if base in said else "REFUSED WITHOUT THE CAUSE"
        found = outcome(run)
        for each in found[1], expected[1]:
            each.pop(name, None)
        if found == expected:
            return "the same, with a message" if base in said else "the same"
        return "different, with a message" if base in said else "SILENTLY DIFFERENT"


def trials(
    kind: str, scratch: Path, chosen: Callable[[str, str], bool] = lambda name, harm: True
) -> Iterator[tuple[str, str, str]]:
    module, settings, longer = RUNS[kind]
    train = import_module(f"experiment.{module}").train

    def extend(run: Path) -> None:
        train(out=run, resume=True, **longer)

    said_by(lambda: train(out=scratch / "whole", **_SMOKE, **settings))
    said_by(lambda: extend(Path(shutil.copytree(scratch / "whole", scratch / "longer"))))
    for name in files(scratch / "whole"):
        for harm in (harm for harm in HARMS if chosen(name, harm)):
            yield name, harm, trial(scratch / "whole", name, harm, extend, outcome(scratch / "longer"))


if __name__ == "__main__":
    has_faults = False
    for kind in sys.argv[1:] or RUNS:
        with tempfile.TemporaryDirectory() as folder:
            found = list(trials(kind, Path(folder)))
        faults = [each for each in found if not each[2].islower()]
        print(f"{kind}: {len(found)} trials. {dict(Counter(each[2] for each in found))}", *faults, sep="\n")
        has_faults |= bool(faults)
    sys.exit(has_faults)
