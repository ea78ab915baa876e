"""`python -m analysis.report RUN...`: write the report of a run or a study, or compare several runs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from analysis.errors import InputError
from analysis.report import write_report, write_study
from analysis.study_files import is_study


@dataclass(frozen=True)
class Settings:
    """Write one self-contained HTML page about a run or a study. Given several runs, compare them."""

    runs: tyro.conf.Positional[tuple[Path, ...]]
    """Run folders, or one study folder, which also gets results.csv and figures/."""
    out: Path | None = None
    """The file to write. By default RUN/report.html, or comparison.html here for several runs."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    settings = tyro.cli(Settings, args=argv, prog="python -m analysis.report")
    try:
        if len(settings.runs) == 1 and is_study(settings.runs[0]):
            page = write_study(settings.runs[0], settings.out)
        else:
            page = write_report(settings.runs, settings.out)
        print(f"Wrote {page}")
    except InputError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"Cannot open {error.filename}: {error.strerror}. Check the path.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
