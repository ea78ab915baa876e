"""`python -m analysis.paper STUDY`: write a paper's methods, tables and figures."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from analysis.core.command import command_name, run_command


@dataclass(frozen=True)
class Settings:
    """Write the methods, the results as LaTeX, Markdown and CSV, and vector figures."""

    folder: tyro.conf.Positional[Path]
    """A study, or the run of a lineage or a single agent."""
    out: Path | None = None
    """A new or empty folder to write into. By default FOLDER/paper."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    return run_command(lambda: _write(argv), "Use a machine with more memory.")


def _write(argv: Sequence[str] | None) -> str:
    settings = tyro.cli(Settings, args=argv, prog=command_name("analysis.paper"))

    from analysis.report import write_paper

    return f"Wrote {write_paper(settings.folder, settings.out)}"


if __name__ == "__main__":
    sys.exit(main())
