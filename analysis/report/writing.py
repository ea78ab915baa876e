"""Fill in a page's template, and put the file in place."""

import os
from collections.abc import Sequence
from pathlib import Path

import jinja2

from analysis.errors import InputError
from analysis.report.comparison import comparison_page
from analysis.report.lineage import lineage_page
from analysis.report.tables import number_text
from analysis.run import load_run

_SIGNATURE = b'<meta name="generator" content="Glossogeny report">'


def write_report(runs: Sequence[Path], out: Path | None = None) -> Path:
    """Write the report of one run folder, or a comparison of several, and return its path.

    By default that is RUN/report.html, or comparison.html in the working folder. An earlier report is
    replaced; any other file is left alone, with an InputError.
    """
    if isinstance(runs, str | Path) or not runs:
        raise InputError("Give one run folder or more. In Python, give them as a list.")
    # Keyed by real path, so that a run named twice counts once.
    loaded = list({Path(path).resolve(): load_run(path) for path in runs}.values())
    alone = len(loaded) == 1
    out = Path(out or (loaded[0].path / "report.html" if alone else "comparison.html"))
    _check_replaceable(out)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = number_text
    if alone:
        page = templates.get_template("lineage.html.jinja").render(lineage_page(loaded[0]))
    else:
        page = templates.get_template("comparison.html.jinja").render(comparison_page(loaded))
    try:
        _write_atomically(out, page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another file with --out.") from None
    return out


def _check_replaceable(out: Path) -> None:
    if out.is_file():
        with out.open("rb") as file:
            if _SIGNATURE in file.read(500):
                return
    if out.exists():
        raise InputError(f"{out} exists and is not a Glossogeny report. Move it, or choose another --out.")


def _write_atomically(out: Path, content: bytes) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f"{out.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
