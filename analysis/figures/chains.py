"""The figure of a table's chains."""

import pandas as pd
from matplotlib.figure import Figure

from analysis.core.spacing import evenly_spaced
from analysis.figures.drawing import draw_line, legend_columns, new_axes, printable, with_legend


def chains_figure(table: pd.DataFrame, measure: str, across: str) -> Figure:
    """A line for each column of `table`, whose rows are the generations in order."""
    axes = new_axes("", measure.lower())
    axes.set_xlabel(printable(across), parse_math=False)
    for style, (label, values) in enumerate(table.reset_index(drop=True).items()):
        draw_line(axes, values.dropna(), label, style)
    ticks = evenly_spaced(range(len(table)), 11 if max(map(len, table.index)) < 4 else 4)
    axes.set_xticks(ticks, [printable(table.index[tick])[:12] for tick in ticks], parse_math=False)
    return with_legend(axes, legend_columns(table.columns))
