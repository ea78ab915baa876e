"""A paper's parts, from a study or a lineage: its methods, its results and its figures."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from analysis import figures
from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from analysis.core.stored import CONDITIONS, EFFORT, MEASURES
from analysis.metrics.baselines import STRUCTURE_SCORES
from analysis.report import markup
from analysis.report.caveats import BASELINE
from analysis.report.embedding import figure_file
from analysis.report.findings import caveats_of
from analysis.report.gaps import Gaps
from analysis.report.methods import run_methods, study_methods
from analysis.report.spreadsheet import results_csv
from analysis.report.study import study_figures
from analysis.report.study_findings import (
    claim_method,
    claim_reasons,
    interval_name,
    measure_heading,
    study_caveats,
)
from analysis.runs.run import Run, main_score, own_measures
from analysis.runs.study import Study, measure_columns

_GENERATIONS = 6  # in a lineage's table


@dataclass(frozen=True)
class _Table:
    cells: pd.DataFrame  # text
    corner: str
    caption: str
    data: pd.DataFrame  # every digit, for the CSV file
    columns: int = markup.COLUMNS


def paper_files(source: Run | Study) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content."""
    if (source.final if isinstance(source, Study) else source.generations).empty:
        raise InputError(f"{source.path} has no finished results yet. Continue it with --resume.")
    if isinstance(source, Study):
        methods, tables, drawn = study_methods(source), _study_tables(source), _study_figures(source)
    else:
        methods, tables, drawn = run_methods(source), {"results": _run_table(source)}, _run_figures(source)
    texts = {
        "methods.md": "\n\n".join(map(markup.markdown, methods)) + "\n",
        "methods.tex": "\n\n".join(map(markup.latex, methods)) + "\n",
    }
    for stem, table in tables.items():
        texts[f"{stem}.md"] = markup.markdown_table(table.cells, table.corner, table.caption)
        texts[f"{stem}.tex"] = markup.latex_table(table.cells, table.corner, table.caption, table.columns)
        yield f"{stem}.csv", results_csv(table.data)
    yield from ((name, text.encode(errors="replace")) for name, text in texts.items())
    for stem, figure in drawn:
        yield from ((f"figures/{stem}.{ending}", figure_file(figure, ending)) for ending in ("pdf", "svg"))


def _study_measures(study: Study) -> list[str]:
    defined = study.final[measure_columns(study)].dropna(axis=1, how="all")
    counts = [*EFFORT, *(f"{condition}_episodes" for condition in CONDITIONS)]
    return [name for name in defined if name not in counts]


def _study_tables(study: Study) -> dict[str, _Table]:
    summary = study.summary(_study_measures(study))
    most = int(summary["seeds"].max())
    text = [
        _estimate(row.mean, row.low, row.high) + f", n = {row.seeds}" * (0 < row.seeds < most)
        for row in summary.itertuples()
    ]
    cells = summary.assign(text=text).pivot(index="measure", columns="condition", values="text")
    cells = cells.loc[summary["measure"].unique(), study.conditions].rename(measure_heading)
    chances = study.cells.dropna(subset="chance").groupby("condition")["chance"].mean()
    cells.loc["Chance level on seen kinds"] = [
        f"{chances[name]:.2g}" if name in chances else "-" for name in cells
    ]
    said = " ".join(study_caveats(study, Gaps()))
    caption = f"The last generation: means over {most} seeds, or n, with 95% Student's t intervals."
    caption = " ".join([caption, BASELINE, said])
    tables = {"results": _Table(cells, "Measure", caption, summary)}
    if not (claims := study.claims).empty:
        rows = {
            (
                f"{measure_heading(row.measure)}: {row.higher} > {row.lower}"
                if pd.notna(row.higher)
                else study.stated_claims[row.Index].statement(measure_heading(row.measure))
            ): (
                _estimate(row.difference, row.low, row.high, 3),
                row.pairs,
                row.verdict,
            )
            for row in claims.itertuples()
        }
        cells = pd.DataFrame(rows.values(), list(rows), ["Difference", "Seeds", "Verdict"])
        reasons = dict.fromkeys(each for row in claims.itertuples() for each in claim_reasons(study, row))
        caption = " ".join([f"Claims, with {interval_name(study)}s.", claim_method(study), *reasons, said])
        tables["claims"] = _Table(cells, "Claim", caption, claims.drop(columns=["series", "same"]))
    return tables


def _study_figures(study: Study) -> Iterator[tuple[str, Figure]]:
    def is_drawn(name: str) -> bool:
        return (
            name.endswith(("success", "decoded", "seen_return"))
            or (name in MEASURES and "untrained" not in name)
            or name in study.measures
        )

    return study_figures(
        study, list(dict.fromkeys([*study.claims["measure"], *filter(is_drawn, _study_measures(study))]))
    )


def _run_table(run: Run) -> _Table:
    scores = run.scores.drop(columns="episodes").pivot(index="generation", columns="condition")
    scores.columns = [f"{condition}_{score}" for score, condition in scores.columns]
    data = scores.join(run.generations[[*MEASURES, *own_measures(run)]]).dropna(axis=1, how="all")
    cells = data.loc[evenly_spaced(data.index, _GENERATIONS)].T.map(_number).rename(measure_heading)
    chance = [f"Chance success on the last seen kinds is {run.chance:.2g}."] if run.chance else []
    caption = " ".join(["One run, by generation.", BASELINE, *chance, *caveats_of(run)])
    return _Table(cells, "Generation", caption, data.reset_index(), _GENERATIONS)


def _run_figures(run: Run) -> Iterator[tuple[str, Figure]]:
    yield main_score(run), figures.scores(run)
    if not run.training.empty:
        yield "training", figures.training(run)
    for score in STRUCTURE_SCORES:
        if run.generations[score].notna().any():
            yield score, figures.structure(run, score)
    yield from ((name.strip("<>"), figures.compare({name: run}, name)) for name in own_measures(run))
    if run.population > 1 and not run.kinds.empty:
        yield from ((f"pairs-{each}", figures.pairs(run, each)) for each in ("success", "synchrony"))
        yield "dialects", figures.dialects(run)


def _estimate(mean: float, low: float, high: float, digits: int = 2) -> str:
    ends = "" if pd.isna(low) else f" ({_number(low, digits)}, {_number(high, digits)})"
    return _number(mean, digits) + ends


def _number(value: float, digits: int = 2) -> str:
    return "-" if pd.isna(value) else f"{value:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
