"""The figures of a table's chains and languages."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.core.errors import check_choice
from analysis.core.spacing import evenly_spaced
from analysis.figures.drawing import (
    UNLISTED,
    draw_line,
    legend_columns,
    line_look,
    new_axes,
    printable,
    with_legend,
)

_LISTED = 24  # in a legend


def chains_figure(table: pd.DataFrame, measure: str, across: str) -> Figure:
    """A line for each column of `table`, whose rows are the generations in order."""
    axes = new_axes("", measure.lower())
    axes.set_xlabel(printable(across), parse_math=False)
    for style, (label, values) in enumerate(table.reset_index(drop=True).items()):
        draw_line(axes, values.dropna(), label, style)
    ticks = evenly_spaced(range(len(table)), 11 if max(map(len, table.index)) < 4 else 4)
    axes.set_xticks(ticks, [printable(table.index[tick])[:12] for tick in ticks], parse_math=False)
    return with_legend(axes, legend_columns(table.columns))


def sources(chains: pd.DataFrame, measure: str = "topsim") -> Figure:
    """A `measure` of what `analysis.load_chains` gives: each source's mean, over a thin line per chain."""
    check_choice("measure", measure, list(chains.columns[3:]))
    axes = new_axes("generation", measure)
    for style, (source, own) in enumerate(chains.groupby("source", sort=False)):
        by_chain = own.pivot_table(measure, "generation", "chain", dropna=False)
        if by_chain.shape[1] > 1:
            axes.plot(by_chain, color=line_look(style)["color"], lw=0.5, alpha=0.3, label=UNLISTED)
        draw_line(axes, by_chain.mean(axis=1), str(source), style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=8))
    return with_legend(axes, legend_columns(chains["source"].unique()))


def curves_figure(curves: pd.DataFrame, topsims: pd.Series) -> Figure:
    """A learning curve for each column of `curves`. The lighter it is, the higher its language's topsim."""
    axes, ranks = new_axes("gradient step", "likeness to the taught words"), topsims.rank(pct=True).fillna(0)
    for style, name in enumerate(topsims.sort_values(ascending=False).index):
        look = {
            "color": colormaps["viridis"](0.85 * ranks[name]),
            "ls": line_look(style)["linestyle"],
            "lw": 1.3,
        }
        axes.plot(
            curves[name],
            **look,
            label=f"{name}, topsim {topsims[name]:z.2f}" if style < _LISTED else UNLISTED,
        )
    return with_legend(axes, legend_columns(f"{name}, topsim 0.00" for name in curves))
