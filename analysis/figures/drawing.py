"""What all figures share: their axes, the look of their lines, and their layout."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b88400", "#3a9ad0", "#333333")
MARKERS = "os^DvPX*<>"
_DASHES = ("-", "--", "-.", (0, (4, 1, 1, 1, 1, 1)), (0, (6, 2)))
_CURVE_POINTS = 400
LABEL_LENGTH = 38
UNLISTED = "_nolegend_"  # the label of what has no entry in a legend


def new_axes(across: str, up: str) -> Axes:
    axes = Figure().add_subplot(xlabel=across)
    axes.set_ylabel(printable(up).replace("_", " "), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    axes.locator_params(nbins=5)
    return axes


def step_axes(across: str, up: str) -> Axes:
    axes = new_axes(across, up)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return axes


def in_blocks(updates: pd.DataFrame) -> pd.DataFrame:
    """Means of neighbouring rows, few enough to draw."""
    blocks = np.arange(len(updates)) // max(1, math.ceil(len(updates) / _CURVE_POINTS))
    return updates.groupby(blocks).mean()


def line_look(style: int) -> dict[str, Any]:
    return {
        "color": COLOURS[style % len(COLOURS)],
        "marker": MARKERS[style % len(MARKERS)],
        "linestyle": _DASHES[style % len(_DASHES)],
        "markersize": 5,
    }


def draw_line(axes: Axes, values: pd.Series, label: str, style: int) -> None:
    if values.notna().any():
        every = math.ceil(len(values) / 20)
        # Earlier lines lie on top, because the first is the one to read.
        layer = 2 + 1 / (2 + style)
        axes.plot(
            values.index, values, **line_look(style), markevery=every, lw=1.3, label=label, zorder=layer
        )


def printable(label: str) -> str:
    # A control character would make the figure invalid as SVG.
    return "".join(letter if letter.isprintable() else "?" for letter in label)


def _legible(label: str) -> str:
    label = printable(label)
    half = LABEL_LENGTH // 2
    return label if len(label) <= LABEL_LENGTH else f"{label[:half]}…{label[-half:]}"


def with_legend(axes: Axes, columns: int) -> Figure:
    drawn: list[Artist] = [*axes.lines, *axes.collections, *axes.patches]
    drawn = [artist for artist in drawn if artist.get_label() != UNLISTED]
    return lay_out(axes, drawn, [_legible(str(artist.get_label())) for artist in drawn], columns)


def lay_out(axes: Axes, drawn: list[Artist], labels: list[str], columns: int, height: float = 2.4) -> Figure:
    """Lay the figure out in inches by hand, which takes half the time of matplotlib's layout engines.

    `height` is that of the axes.
    """
    figure = axes.get_figure(root=True)
    assert figure is not None
    below = 0.62 + 0.215 * math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    height += below
    figure.set_size_inches(4.6, height)
    figure.subplots_adjust(left=0.16, right=0.97, bottom=below / height, top=1 - 0.1 / height)
    if drawn:
        legend = figure.legend(
            drawn, labels, loc="lower center", ncols=columns, frameon=False, columnspacing=1, borderaxespad=0
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def legend_columns(labels: Iterable[str]) -> int:
    return 2 if all(len(label) < LABEL_LENGTH / 2 for label in labels) else 1


def as_panel(figure: Figure) -> Figure:
    """The figure made smaller and without its legend, to stand among many like it."""
    figure.legends.clear()
    figure.set_size_inches(3.3, 2.2)
    figure.subplots_adjust(right=0.95, bottom=0.23, top=0.96)
    figure.axes[0].locator_params(nbins=4)
    return with_room_for_ticks(figure)


def with_room_for_ticks(figure: Figure) -> Figure:
    """Fit the left margin to numbers such as -0.0025, which would push the axis label off the figure."""
    axes = figure.axes[0]
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)  # There is no room above for a factor.
    letters = max(4, *(len(label.get_text()) for label in axes.get_yticklabels()))
    figure.subplots_adjust(left=min(0.5, (0.38 + 0.09 * letters) / figure.get_figwidth()))
    return figure
