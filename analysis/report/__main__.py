"""`python -m analysis.report RUN...`: write the report of a run, or compare several."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from analysis.errors import InputError
from analysis.report import write_report


@dataclass(frozen=True)
class Settings:
    """Write one self-contained HTML page about a run. Given several runs, compare them."""

    runs: tyro.conf.Positional[tuple[Path, ...]]
    """Run folders."""
    out: Path | None = None
    """The file to write. By default RUN/report.html, or comparison.html here for several runs."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    settings = tyro.cli(Settings, args=argv, prog="python -m analysis.report")
    try:
        print(f"Wrote {write_report(settings.runs, settings.out)}")
    except InputError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"Cannot open {error.filename}: {error.strerror}. Check the path.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
