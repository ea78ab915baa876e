"""Figures of a study's last generation, in the form that fits its design. `analysis.figures` exports them."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from analysis.core.errors import InputError, check_choice
from analysis.figures.drawing import (
    LABEL_LENGTH,
    lay_out,
    legend_columns,
    line_look,
    new_axes,
    printable,
    with_room_for_ticks,
)
from analysis.metrics.baselines import STRUCTURE_SCORES
from analysis.runs.study import Study, check_column, final_values, main_measure, reference_levels
from analysis.runs.sweeps import curve_setting, series_along, swept_settings

_AXIS_LETTERS = 38  # that fit along an axis
_NUMBERED = 9  # With more columns than this, a heat map's cells have no room for their numbers.
_NAME_LETTERS = 22  # on a line, beside a dot plot


def dose_response(
    study: Study, measure: str | None = None, setting: str | None = None, names: Sequence[str] | None = None
) -> Figure:
    """A measure in the last generation against a numeric `setting`: means, 95% intervals and every seed.

    Conditions that differ only in that setting make a curve. It is by default the setting of a claimed trend,
    or else the grid's with most values.
    """
    measure, names = chosen(study, measure, names)
    setting = setting or curve_setting(study, measure) or _swept(study, 1)[0]
    series, doses = series_along(study, [setting], names), study.varied[setting]
    summary, seeds = study.summary([measure]).set_index("condition"), _seeds(study, measure)
    reference, levels = reference_levels(study, measure)
    axes = new_axes("", "")
    axes.set_ylabel(_wrapped(measure_label(measure), 30, 1), parse_math=False)
    axes.set_xlabel(_wrapped(setting, 45, 1), parse_math=False)
    _dose_axis(axes, np.unique(doses).astype(float))
    legend: dict[Artist, str] = {}
    for style, (label, group) in enumerate(series.items()):
        look, rows, across = line_look(style), summary.loc[group], doses[group].to_numpy(float)
        colour = look["color"]
        axes.fill_between(across, rows["low"], rows["high"], color=colour, alpha=0.15, lw=0)
        axes.vlines(across, rows["low"], rows["high"], color=colour, lw=1.2)
        own = seeds[seeds.index.isin(group)]
        beside = offset_copy(
            axes.transData, axes.get_figure(root=True), min(5, 50 / len(group)), units="points"
        )  # its bar
        axes.plot(doses[own.index], own, ".", color=colour, ms=5, alpha=0.5, mew=0, transform=beside)
        axes.plot(across, levels.reindex(group), color=colour, linestyle=":", linewidth=1.4)
        (mean,) = axes.plot(
            across, rows["mean"], **look, lw=1.8, markeredgecolor="white", markeredgewidth=0.5
        )
        legend[mean] = label or "mean of seeds"
    if levels.filter(names).notna().any():
        legend[axes.plot([], [], "k:", linewidth=1.4)[0]] = reference
    axes.set_ylim(_extent(study, measure))
    labels = [_wrapped(label, LABEL_LENGTH) for label in legend.values()]
    figure = lay_out(axes, list(legend), labels, legend_columns(labels))
    return with_room_for_ticks(figure)


def heat_map(
    study: Study,
    measure: str | None = None,
    settings: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
) -> Figure:
    """The last generation's mean over seeds, against two numeric `settings`: across and up.

    They are by default the grid's two with most values. Conditions that differ otherwise get a panel each.
    """
    measure, names = chosen(study, measure, names)
    settings = _swept(study, 2) if settings is None else settings
    if isinstance(settings, str) or len(settings) != 2 or settings[0] == settings[1]:
        raise InputError(f"A heat map needs two different settings, not {settings!r}. Give a list of two.")
    panels, (across, up) = series_along(study, settings, names), settings
    means = study.summary([measure]).set_index("condition")["mean"]
    columns, rows = (np.unique(study.varied[setting]) for setting in settings)
    low, high = (means.min(), means.max()) if means.notna().any() else (0, 1)
    if round(high - low, 9) == 0:
        low, high = low - 0.5, high + 0.5
    height = float(np.clip(1.2 + 0.42 * len(rows), 2.2, 4.5))
    figure = Figure((4.6, height * len(panels)), layout="constrained")
    for axes, (label, group) in zip(
        figure.subplots(len(panels), squeeze=False).flat, panels.items(), strict=True
    ):
        grid = means[group].set_axis(pd.MultiIndex.from_frame(study.varied.loc[group, [up, across]]))
        cells = grid.unstack().reindex(index=rows, columns=columns).to_numpy()
        edges = (np.arange(len(each) + 1) - 0.5 for each in (columns, rows))
        mesh = axes.pcolormesh(*edges, cells, cmap="viridis", vmin=low, vmax=high)
        for (row, column), mean in np.ndenumerate(cells) if max(cells.shape) <= _NUMBERED else ():
            text = "\N{EN DASH}" if math.isnan(mean) else f"{mean:z.2f}" if abs(mean) < 10 else f"{mean:.3g}"
            colour = "white" if mean < (low + high) / 2 else "black"
            axes.text(
                column, row, text, color=colour, ha="center", va="center", size=min(10, 60 / len(columns))
            )
        for axis, values, setting in (axes.xaxis, columns, across), (axes.yaxis, rows, up):
            texts = list(map(_dose_text, values))
            room = 12 if axis is axes.yaxis else (_AXIS_LETTERS - 6) // (1 + max(map(len, texts)))
            step = math.ceil(len(values) / room)
            axis.set_ticks(range(0, len(values), step), texts[::step])
            axis.set_label_text(_wrapped(setting, 30, 2), parse_math=False)
        axes.set_title(_wrapped(label, LABEL_LENGTH), size=10, parse_math=False)
        figure.colorbar(mesh, ax=axes).set_label(_wrapped(measure_label(measure), 24, 2))
    return figure


def dot_plot(study: Study, measure: str | None = None, names: Sequence[str] | None = None) -> Figure:
    """A row for each condition: every seed in the last generation, and their mean with its 95% interval."""
    measure, names = chosen(study, measure, names)
    summary, seeds = study.summary([measure]).set_index("condition").loc[names], _seeds(study, measure)
    reference, levels = reference_levels(study, measure)
    labels = [_wrapped(name, _NAME_LETTERS) for name in names]
    axes, rows, colour = (
        new_axes(_wrapped(measure_label(measure), 30, 1), ""),
        np.arange(len(names)),
        "#0072b2",
    )
    groups = [seeds[seeds.index == name].to_numpy() for name in names]
    # Seeds are spread in height, so that equal scores do not hide each other.
    heights = [
        row + np.linspace(-0.3, 0.3, len(own) + 2)[1:-1] for row, own in zip(rows, groups, strict=True)
    ]
    look: dict[str, Any] = {"color": colour, "markersize": 4.5, "alpha": 0.5, "markeredgewidth": 0}
    legend: dict[Artist, str] = {
        axes.plot(np.concatenate(groups), np.concatenate(heights), "o", **look)[0]: "seed"
    }
    axes.hlines(rows, summary["low"], summary["high"], color="black", lw=1.2)
    legend[axes.plot(summary["mean"], rows, "kD", markersize=4.5)[0]] = "mean"
    legend[axes.plot([], [], "k-", lw=1.2)[0]] = "95% interval"
    if (levels := levels.reindex(names)).notna().any():
        legend[axes.vlines(levels, rows - 0.5, rows + 0.5, "dimgrey", ":", lw=1.4)] = reference
    for row in rows[summary["mean"].isna()]:
        axes.text(
            0.5,
            row,
            "no result",
            color="dimgrey",
            ha="center",
            va="center",
            transform=axes.get_yaxis_transform(),
        )
    axes.set_yticks(rows, labels, parse_math=False, size=9)
    axes.set(xlim=_extent(study, measure), ylim=(len(names) - 0.5, -0.5))
    axes.grid(False, axis="y")
    axes.grid(axis="x", color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.locator_params("x", nbins=4, steps=[1, 2, 2.5, 5, 10])
    lines = [label.split("\n") for label in labels]
    letters = max(len(line) + 0.5 * sum(map(str.isupper, line)) for each in lines for line in each)
    row_height = max(0.3 if len(names) > 8 else 0.45, 0.08 + 0.15 * max(map(len, lines)))
    figure = lay_out(axes, list(legend), list(legend.values()), 2, height=row_height * len(names))
    figure.subplots_adjust(left=(0.25 + 0.082 * letters) / 4.6)
    return figure


def chosen(study: Study, measure: str | None, names: Sequence[str] | None) -> tuple[str, list[str]]:
    """The checked `measure` and `names` of a figure, by default the main measure and all conditions."""
    if not isinstance(study, Study):
        raise InputError(f"{study!r} is not a study. Give one from analysis.load_study.")
    check_column(study, measure := measure or main_measure(study))
    listed = study.conditions if names is None else [names] if isinstance(names, str) else names
    for name in listed or [""]:
        check_choice("condition", name, study.conditions)
    return measure, list(dict.fromkeys(listed))


def measure_label(measure: str) -> str:
    return measure.replace("held_out", "held-out").replace("never_seen", "never-seen").replace("_", " ")


def _swept(study: Study, count: int) -> list[str]:
    if len(settings := swept_settings(study)) < count:
        lacks = "no numeric setting" if count == 1 else "fewer than two numeric settings"
        raise InputError(f"This study sweeps {lacks}. Name what to draw it against, or use figures.dot_plot.")
    return settings[:count]


def _seeds(study: Study, measure: str) -> pd.Series:
    return final_values(study, measure).set_index("condition")[measure].dropna()


def _extent(study: Study, measure: str) -> tuple[float, float]:
    """The ends of a measure's axis, which are the same whichever conditions are drawn."""
    intervals = study.summary([measure])[["low", "high"]].stack()
    is_share = measure in STRUCTURE_SCORES or measure.endswith(("success", "decoded", "hamming"))
    bounds = [0, 1] if is_share and measure not in study.measures else []
    values = pd.Series([*_seeds(study, measure), *reference_levels(study, measure)[1], *bounds], dtype=float)
    # The interval of a few seeds can be so wide that it would flatten the rest.
    span = values.max() - values.min()
    values = pd.Series(
        [*values, *([] if bounds else intervals.clip(values.min() - span, values.max() + span))]
    )
    if values.dropna().empty:
        return 0, 1
    margin = 0.04 * (values.max() - values.min()) or 0.5
    return values.min() - margin, values.max() + margin


def _dose_axis(axes: Axes, doses: np.ndarray) -> None:
    """Tick the `doses`, in order, on a logarithmic scale if that spaces them much more evenly."""
    positive = doses[doses > 0]
    if doses[0] >= 0 and len(positive) > 2 and positive[-1] >= 8 * positive[0]:
        steps, ratios = np.diff(positive), np.diff(np.log(positive))
        if 2 * ratios.max() / ratios.min() < steps.max() / steps.min() + 1e-9:
            if doses[0]:
                axes.set_xscale("log")
            else:  # which stands one step before the least positive dose
                axes.set_xscale(
                    "symlog", linthresh=positive[0], linscale=math.log10(positive[1] / positive[0])
                )
            axes.minorticks_off()
    places = axes.xaxis.get_transform().transform(doses)
    ticks, texts = [0], list(map(_dose_text, doses))
    for at, place in enumerate(places):
        letters = 1.5 + (len(texts[at]) + len(texts[ticks[-1]])) / 2
        if place - places[ticks[-1]] > (places[-1] - places[0]) * letters / _AXIS_LETTERS:
            ticks.append(at)
    axes.set_xticks(doses[ticks], [texts[at] for at in ticks])
    if len(doses) > 1:
        margin = 0.05 * (places[-1] - places[0])
        axes.set_xlim(*axes.xaxis.get_transform().inverted().transform(places[[0, -1]] + [-margin, margin]))


def _dose_text(value: float) -> str:
    return (
        f"{value / 1e6:g}M"
        if abs(value) >= 1e6
        else f"{value / 1e3:g}k"
        if abs(value) >= 1e4
        else f"{value:g}"
    )


def _wrapped(label: str, letters: int, lines: int = 4) -> str:
    """Names from a grid differ anywhere along their length, so they are wrapped before they are cut."""
    wrapped = textwrap.wrap(printable(label), letters)
    if len(wrapped) > lines:
        half = (letters * lines - 1) // 2
        text = (
            f"{printable(label)[:half]}…{printable(label)[-half:]}"
            if len(label) > 2 * half
            else printable(label)
        )
        wrapped = [text[start : start + letters] for start in range(0, len(text), letters)]
    return "\n".join(wrapped)
