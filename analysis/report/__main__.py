"""`python -m analysis.report RUN...`: write the report of a run or a study, or compare several runs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from analysis.core.command import run_command


@dataclass(frozen=True)
class Settings:
    """Write one self-contained HTML page about a run or a study. Given several runs, compare them."""

    runs: tyro.conf.Positional[tuple[Path, ...]]
    """Run folders, or one study folder, which also gets results.csv and figures/."""
    out: Path | None = None
    """The file to write. By default RUN/report.html, or comparison.html here for several runs."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    return run_command(lambda: _write(argv), "Give fewer runs at once, or use a machine with more memory.")


def _write(argv: Sequence[str] | None) -> str:
    settings = tyro.cli(Settings, args=argv, prog="python -m analysis.report")

    from analysis.report import write_report, write_study
    from analysis.runs.study_files import is_study

    if len(settings.runs) == 1 and is_study(settings.runs[0]):
        return f"Wrote {write_study(settings.runs[0], settings.out)}"
    return f"Wrote {write_report(settings.runs, settings.out)}"


if __name__ == "__main__":
    sys.exit(main())
