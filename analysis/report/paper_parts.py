"""A paper's parts, from a study or a run: its methods, its results and its figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import pandas as pd
from matplotlib.figure import Figure

from analysis import figures
from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from analysis.core.stored import CONDITIONS, EFFORT, MEASURES
from analysis.metrics.baselines import STRUCTURE_SCORES
from analysis.report import markup
from analysis.report.agent_tables import final_table, tests_table
from analysis.report.caveats import BASELINE, agent_caveats
from analysis.report.embedding import figure_file
from analysis.report.findings import caveats_of
from analysis.report.gaps import Gaps
from analysis.report.manipulations import channel_sentences, run_channel_sentences
from analysis.report.methods import run_methods, study_methods
from analysis.report.robustness import robustness_figures, robustness_methods
from analysis.report.spreadsheet import results_csv
from analysis.report.study_figures import exported_figures
from analysis.report.study_findings import (
    claim_method,
    claim_power,
    claim_reasons,
    interval_name,
    measure_heading,
    study_caveats,
)
from analysis.report.tables import number_text
from analysis.runs.agent_files import OWN_TEST
from analysis.runs.agent_run import AgentRun
from analysis.runs.run import Run, main_score, own_measures
from analysis.runs.study import Study, measure_columns, of_lineages, unit
from analysis.runs.word_measures import MEASURERS

_GENERATIONS = 6  # in a lineage's table


@dataclass(frozen=True)
class _Table:
    cells: pd.DataFrame  # text
    corner: str
    caption: str
    data: pd.DataFrame  # every digit, for the CSV file
    columns: int = markup.COLUMNS


def paper_files(source: Run | AgentRun | Study) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content."""
    if (source.generations if isinstance(source, Run) else source.final).empty:
        raise InputError(f"{source.path} has no finished results yet. Continue it with --resume.")
    if isinstance(source, Study):
        methods, tables, drawn = study_methods(source), _study_tables(source), _study_figures(source)
        methods, drawn = methods + robustness_methods(source), chain(drawn, robustness_figures(source))
    elif isinstance(source, AgentRun):
        methods, tables, drawn = (
            run_methods(source),
            {"results": _agent_table(source)},
            _agent_figures(source),
        )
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
    if not chances.empty:
        heading = "Chance level on seen kinds" if of_lineages(study) else "A random policy's success"
        cells.loc[heading] = [f"{chances[name]:.2g}" if name in chances else "-" for name in cells]
    said = " ".join([*channel_sentences(study), *study_caveats(study, Gaps())])
    over = f"means over {most} seeds{', or n' * bool(summary['seeds'].between(1, most - 1).any())}"
    caption = f"The last {unit(study)}" + (f": {over}, with 95% intervals." if most > 1 else " of one seed.")
    has_baseline = any(name.endswith("_baseline") for name in summary["measure"])
    caption = " ".join([caption, *[BASELINE] * has_baseline, said]).strip()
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
                row.verdict.replace("_", " "),
            )
            for row in claims.itertuples()
        }
        cells = pd.DataFrame(rows.values(), list(rows), ["Difference", "Seeds", "Verdict"])
        reasons = dict.fromkeys(each for row in claims.itertuples() for each in claim_reasons(study, row))
        reasons |= {
            f"Of the claim that {row.statement}: {each}": None
            for row in claims.itertuples()
            for each in claim_power(row)
        }
        caption = " ".join([f"Claims, with {interval_name(study)}s.", claim_method(study), *reasons, said])
        tables["claims"] = _Table(cells, "Claim", caption, claims.drop(columns=["series", "same"]))
    return tables


def _study_figures(study: Study) -> Iterator[tuple[str, Figure]]:
    def is_drawn(name: str) -> bool:
        return (
            name.endswith(("success", "decoded", "seen_return"))
            or (not of_lineages(study) and name.endswith("return") and name != "discounted_return")
            or (name in MEASURES and "untrained" not in name)
            or name in study.measures
        )

    return exported_figures(
        study, list(dict.fromkeys([*study.claims["measure"], *filter(is_drawn, _study_measures(study))]))
    )


def _run_table(run: Run) -> _Table:
    scores = run.scores.drop(columns="episodes").pivot(index="generation", columns="condition")
    scores.columns = [f"{condition}_{score}" for score, condition in scores.columns]
    data = scores.join(run.generations[[*MEASURES, *own_measures(run)]])
    for measurer in MEASURERS if not run.kinds.empty else ():
        found = pd.DataFrame.from_dict(measurer(run), orient="index", dtype=float)
        data = data.join(found.drop(columns=own_measures(run), errors="ignore"))
    data = data.dropna(axis=1, how="all").rename_axis("generation")
    cells = data.loc[evenly_spaced(data.index, _GENERATIONS)].T.map(_number).rename(measure_heading)
    chance = [f"Chance success on the last seen kinds is {run.chance:.2g}."] if run.chance else []
    channel = [] if run.kinds.empty else [BASELINE, *run_channel_sentences(run)]
    caption = " ".join(["One run, by generation.", *channel, *chance, *caveats_of(run)])
    return _Table(cells, "Generation", caption, data.reset_index(), _GENERATIONS)


def _run_figures(run: Run) -> Iterator[tuple[str, Figure]]:
    if run.scores[main_score(run)].notna().any():  # as it is unless links do not listen
        yield main_score(run), figures.scores(run)
    if run.settings.get("language"):
        yield "language_score", figures.drift(run)
    if not (run.training.empty or run.settings.get("has_links")):
        yield "training", figures.training(run)
    for score in STRUCTURE_SCORES:
        if run.generations[score].notna().any():
            yield score, figures.structure(run, score)
    yield from ((name.strip("<>"), figures.compare({name: run}, name)) for name in own_measures(run))
    if run.population > 1 and not run.kinds.empty:
        yield from ((f"pairs-{each}", figures.pairs(run, each)) for each in ("success", "synchrony"))
        yield "dialects", figures.dialects(run)


def _agent_table(run: AgentRun) -> _Table:
    cells = pd.concat([final_table(run), tests_table(run)]).map(number_text)
    caption = "One agent after its last round, and scripted policies. Intervals are 95%, over episodes."
    caption = " ".join([caption, *agent_caveats(run.settings)])
    return _Table(cells, "Scored", caption, run.scores.dropna(axis=1, how="all"))


def _agent_figures(run: AgentRun) -> Iterator[tuple[str, Figure]]:
    own = run.final.loc[OWN_TEST]
    yield from ((name, figures.learning(run, name)) for name in ("success", "return") if pd.notna(own[name]))


def _estimate(mean: float, low: float, high: float, digits: int = 2) -> str:
    ends = "" if pd.isna(low) else f" ({_number(low, digits)}, {_number(high, digits)})"
    return _number(mean, digits) + ends


def _number(value: float, digits: int = 2) -> str:
    return "-" if pd.isna(value) else f"{value:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
