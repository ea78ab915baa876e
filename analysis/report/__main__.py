"""`python -m analysis.report RUN...`: write the report of a run or a study, or compare several runs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from analysis.core.command import command_name, run_command
from analysis.core.errors import InputError
from analysis.tables.options import TableOptions, gathered


@dataclass(frozen=True)
class Settings(TableOptions):
    """Write one self-contained HTML page about a run or a study. Given several runs, compare them.

    Given a table of anybody's languages, draw its chains, beside those of any runs or studies that are given
    with it. The flags other than --out say how to read it.
    """

    runs: tyro.conf.Positional[tuple[Path, ...]]
    """Run folders, or one study folder, which also gets results.csv and figures/. Or tables."""
    out: Path | None = None
    """The file to write. By default RUN/report.html, or else comparison.html or languages.html here."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    return run_command(lambda: _write(argv), "Give fewer runs at once, or use a machine with more memory.")


def _write(argv: Sequence[str] | None) -> str:
    settings = tyro.cli(Settings, args=gathered(argv), prog=command_name("analysis.report"))

    from analysis.report import write_report, write_study
    from analysis.report.writing import write_chains
    from analysis.runs.study_files import is_study

    if any(path.is_file() for path in settings.runs):
        return f"Wrote {write_chains(settings.runs, settings, settings.out)}"
    for name, default in vars(TableOptions()).items():
        if getattr(settings, name) != default:
            raise InputError(
                f"--{name.replace('_', '-')} is for tables. Give files that exist, or leave it out."
            )
    if len(settings.runs) == 1 and is_study(settings.runs[0]):
        return f"Wrote {write_study(settings.runs[0], settings.out)}"
    return f"Wrote {write_report(settings.runs, settings.out)}"


if __name__ == "__main__":
    sys.exit(main())
