"""Fill in a page's template, and put the files in place."""

import os
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2

from analysis.core import checksums
from analysis.core.errors import InputError
from analysis.core.stored import write_atomically
from analysis.report.agent import agent_comparison_page, agent_page
from analysis.report.chains import chains_page
from analysis.report.comparison import comparison_page
from analysis.report.embedding import figure_file
from analysis.report.lineage import lineage_page
from analysis.report.paper_parts import paper_files
from analysis.report.robustness import robustness_figures
from analysis.report.sources import sources_page
from analysis.report.spreadsheet import cells_in, results_csv
from analysis.report.study import study_figures, study_page
from analysis.report.tables import number_text
from analysis.runs.agent_run import AgentRun
from analysis.runs.run import Run, load_run
from analysis.runs.study import load_study, unread_files
from analysis.runs.study_files import is_study
from analysis.tables.options import TableOptions

_SIGNATURE = b'<meta name="generator" content="Glossogeny report">'
_GAPS = b'<section class="gaps">'


def write_report(runs: Sequence[str | os.PathLike[str]], out: str | os.PathLike[str] | None = None) -> Path:
    """Write the report of one run folder, or a comparison of several of one kind, and return its path.

    By default that is RUN/report.html, or comparison.html in the working folder. An earlier report is
    replaced; any other file is left alone, with an InputError. If files have been damaged since a whole
    report was written there, it stays, and the new one is report-with-gaps.html.
    """
    if isinstance(runs, str | Path) or not runs:
        raise InputError("Give one run folder or more. In Python, give them as a list.")
    # Keyed by real path, so that a run named twice counts once.
    loaded = list({run.path.resolve(): run for run in map(load_run, runs)}.values())
    alone = len(loaded) == 1
    target = Path(out or (loaded[0].path / "report.html" if alone else "comparison.html"))
    _check_replaceable(target)
    template, page = _page(loaded)
    content = _render(template, _with_damage(page, [run.path for run in loaded]))
    return _write_page(target, content, aside=out is None and _GAPS in content and _is_whole(target))


def write_study(path: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write a study's results.csv, figures/ and report.html into its folder, and return the page's path.

    `out` puts the page elsewhere. As in `write_report`, it replaces only an earlier report, and results
    that damage has made worse go beside the earlier ones, with -with-gaps in their names.
    """
    study = load_study(path)
    target, table = Path(out or study.path / "report.html"), study.path / "results.csv"
    _check_replaceable(target)
    finished = study.cells.loc[study.cells["status"] == "finished", "path"]
    results, page = results_csv(study.results), _with_damage(study_page(study), [study.path, *finished])
    aside = table.is_file() and bool(
        cells_in(table.read_bytes())
        & cells_in(results_csv(study.cells[["condition", "seed"]])) - cells_in(results)
        or checksums.fault(study.path, "config.json")
        or unread_files(study)
    )
    try:
        _write(_aside(table) if aside else table, results)
    except InputError as error:
        if not (isinstance(error.__context__, PermissionError) and table.is_file()):
            raise
        warnings.warn(
            f"{table} is out of date. Close it, and run analysis.report on the study.", stacklevel=1
        )
    for stem, figure in () if aside else chain(study_figures(study), robustness_figures(study)):
        for ending in ("pdf", "svg"):
            _write(study.path / "figures" / f"{stem}.{ending}", figure_file(figure, ending))
    is_worse = aside or (bool(page["gaps"]) and _is_whole(target))
    return _write_page(target, _render("study.html.jinja", page), is_worse and out is None)


def write_chains(files: Sequence[Path], options: TableOptions, out: Path | None) -> Path:
    """The report of a table's languages, or of its chains beside any runs and studies among the `files`.

    By default it is languages.html, here.
    """
    out = out or Path("languages.html")
    _check_replaceable(out)
    if all(path.is_file() for path in files):
        _write(out, _render("chains.html.jinja", chains_page(files, options)))
    else:
        _write(out, _render("sources.html.jinja", sources_page(files, options)))
    return out


def write_paper(path: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write the methods, tables and figures of a study or a run, and return their folder.

    By default that is PATH/paper. It must be new or empty, since you may have edited an earlier one.
    """
    source = load_study(path) if is_study(Path(path)) else load_run(path)
    out = Path(out or source.path / "paper")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists, and may hold your edits. Move it, or choose another --out.")
    for name, content in list(paper_files(source)):
        _write(out / name, content)
    return out


def _page(runs: Sequence[Run | AgentRun]) -> tuple[str, dict[str, Any]]:
    """A template, and what fills it."""
    lineages = [run for run in runs if isinstance(run, Run)]
    agents = [run for run in runs if isinstance(run, AgentRun)]
    if lineages and agents:
        raise InputError(
            f"{lineages[0].path} is a lineage and {agents[0].path} is a single agent's run, "
            "so they cannot be compared. Give runs of one kind."
        )
    if len(agents) == 1:
        return "agent.html.jinja", agent_page(agents[0])
    if agents:
        return "agent_comparison.html.jinja", agent_comparison_page(agents)
    if len(lineages) == 1:
        return "lineage.html.jinja", lineage_page(lineages[0])
    return "comparison.html.jinja", comparison_page(lineages)


def _with_damage(page: dict[str, Any], folders: list[Path]) -> dict[str, Any]:
    """The `page`, with any other damaged files among its gaps. No page reads the CSV log."""
    gaps = page.get("gaps", [])
    for folder in folders:
        faults = checksums.faults(folder)
        known = {name for name in faults if any(str(folder / name) in gap for gap in gaps)}
        gaps = gaps + [fault for name, fault in faults.items() if name not in (*known, "metrics.csv")]
    return page | {"gaps": gaps}


def _is_whole(report: Path) -> bool:
    return report.is_file() and _GAPS not in report.read_bytes()


def _aside(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-with-gaps")


def _write_page(target: Path, content: bytes, aside: bool) -> Path:
    if aside:
        _check_replaceable(target := _aside(target))
    _write(target, content)
    return target


def _render(template: str, page: dict[str, Any]) -> bytes:
    return _templates().get_template(template).render(page).encode(errors="replace")


@cache  # and with it the templates that it has compiled
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = number_text
    return templates


def _write(out: Path, content: bytes) -> None:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, content)
    except OSError as error:
        raise InputError(
            f"Cannot write {out}: {error.strerror}. Check the path, its permissions and the free disk space."
        ) from None


def _check_replaceable(out: Path) -> None:
    if out.is_file():
        with out.open("rb") as file:
            if _SIGNATURE in file.read(500):
                return
    if out.exists():
        raise InputError(f"{out} exists and is not a Glossogeny report. Move it, or choose another --out.")
