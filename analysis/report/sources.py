"""Gather what the page shows that sets the chains of runs and studies beside those of tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.figures.chains import sources
from analysis.metrics.intervals import estimate
from analysis.report.embedding import figure_address
from analysis.report.given import link_cautions
from analysis.report.tables import counted, listed
from analysis.runs.chains import MEASURES, load_chains
from analysis.runs.run import Run
from analysis.runs.study import load_study
from analysis.runs.study_files import is_study
from analysis.tables.options import TableOptions


def sources_page(paths: Sequence[Path], options: TableOptions) -> dict[str, Any]:
    chains = load_chains(paths, **{name: getattr(options, name) for name in vars(TableOptions())})
    counts = chains.groupby("source", sort=False)["chain"].nunique()
    headings = {name: name.replace("_", " ").capitalize() for name in MEASURES if chains[name].notna().any()}
    first = chains.groupby("source")["generation"].min().max()  # a table may begin with a generation 0
    rows = {
        f"Generation {first:g}": chains[chains["generation"] == first],
        "Last generation": chains.drop_duplicates(["source", "chain"], keep="last"),
    }
    ends = {title: _means(own, headings) for title, own in rows.items()}
    named = [f"{counted(count, 'chain')} of {source}" for source, count in counts.items()]
    folders = [path for path in paths if path.is_dir()]
    return {
        "title": "Chains side by side",
        "findings": [f"This page compares {listed(named)}."],
        "cautions": [
            f"{path.name}: {sentence}"
            for path in folders
            for sentence in link_cautions(load_study(path) if is_study(path) else Run(path))
        ],
        "figures": {heading: figure_address(sources(chains, name)) for name, heading in headings.items()},
        "ends": ends,
        "files": [path.name for path in paths if path.is_file()],
    }


def _means(chains: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
    """A row for each measure, and a column for each source."""
    by_source = chains.groupby("source", sort=False)
    cells = {
        source: {title: _mean(own[name], name) for name, title in headings.items()}
        for source, own in by_source
    }
    return pd.DataFrame(cells).dropna(how="all")


def _mean(values: pd.Series, measure: str) -> str | None:
    found = estimate(values, measure)
    interval = f" ({found.low:z.2f} to {found.high:z.2f})" * (found.defined > 1)
    return f"{found.mean:z.2f}{interval}" if found.defined else None
