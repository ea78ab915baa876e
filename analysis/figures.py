"""Figures of a run, sized to be read on a phone. They need neither pyplot nor a display.

Lines differ in marker and dashes as well as in colour.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CSS4_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from analysis.baselines import STRUCTURE_SCORES
from analysis.errors import InputError
from analysis.run import Run, kind_names
from analysis.run_files import CONDITIONS, MEASURES
from analysis.spacing import evenly_spaced

__all__ = ["compare", "features", "scores", "structure", "training"]

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b88400", "#3a9ad0", "#333333")
_MARKERS = "os^DvPX*<>"
_DASHES = ("-", "--", "-.", (0, (4, 1, 1, 1, 1, 1)), (0, (6, 2)))
_CURVE_POINTS = 400
_LABEL_LENGTH = 38


def scores(run: Run, measure: str | None = None) -> Figure:
    """A column of `run.scores` by generation, a line per condition. By default success, if there is any."""
    measure = measure or _main_measure(run)
    _check_choice("measure", measure, list(run.scores.columns[2:]))
    by_condition = run.scores.pivot(index="generation", columns="condition", values=measure)
    axes = _generation_axes(measure, len(run.generations))
    for style, condition in enumerate(CONDITIONS):
        if condition in by_condition:
            _line(axes, by_condition[condition], condition.replace("_", " "), style)
    if measure == "success":
        _chance(axes, run.chance)
    return _with_legend(axes, columns=3)


def training(run: Run) -> Figure:
    """The return of the training episodes against world steps. Long runs are averaged in blocks."""
    updates = run.training.reindex(columns=["step", "generation", "charts/episodic_return"]).dropna()
    blocks = np.arange(len(updates)) // max(1, math.ceil(len(updates) / _CURVE_POINTS))
    curve = updates.groupby(blocks).mean()
    axes = _axes("world steps", "return in training")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.plot(
        curve["step"],
        curve["charts/episodic_return"],
        color=_COLOURS[0],
        linewidth=1.2,
        marker="o" if len(curve) < 20 else "",
        markersize=4,
        label="return",
    )
    starts = updates.groupby("generation")["step"].max().iloc[:-1]
    if 0 < len(starts) < 30:
        across = axes.get_xaxis_transform()
        axes.vlines(starts, 0, 1, "grey", ":", label="new generation", linewidth=1, transform=across)
    return _with_legend(axes, columns=2)


def structure(run: Run, score: str = "topsim", baselines: Sequence[int] | None = None) -> Figure:
    """Topsim, posdis or bosdis by generation, beside the score of shuffled words.

    `baselines` are the generations to shuffle: by default at most ten, evenly spaced.
    """
    _check_choice("score", score, STRUCTURE_SCORES)
    numbers = evenly_spaced(run.generations.index, 10) if baselines is None else baselines
    axes = _generation_axes(score, len(run.generations))
    _line(axes, run.generations[score], score, style=0)
    tests = [run.structure(number).loc[score] for number in numbers]
    for column, label, marker, dashes in (
        ("shuffled_p95", "shuffled, 95th percentile", "v", "--"),
        ("shuffled_mean", "shuffled, mean", "x", ":"),
    ):
        heights = [test[column] for test in tests]
        axes.plot(numbers, heights, color="dimgrey", marker=marker, markersize=4, ls=dashes, label=label)
    axes.set_ylim(min(-0.05, axes.get_ylim()[0]), 1.05)
    return _with_legend(axes, columns=2)


def features(run: Run, generation: int | None = None) -> Figure:
    """The listener's features on their first two principal components, marked by the target's kind."""
    table = run.features(generation)
    if table.empty:
        raise InputError(f"{run.path} has no features of that generation. Try the first or the last.")
    points, shares = _principal_components(table.drop(columns="target").to_numpy())
    axes = _axes(*(f"component {n} ({share:.0%} of variance)" for n, share in enumerate(shares, 1)))
    first_attribute = run.kinds.iloc[:, 0].to_numpy()
    # With more kinds than markers, only the first attribute is marked.
    groups = np.array(kind_names(run)) if len(run.kinds) <= len(_MARKERS) else first_attribute
    for style, group in enumerate(dict.fromkeys(groups)):
        look = _look(style)
        look.update(linestyle="", alpha=0.65, markersize=6, markeredgecolor="black", markeredgewidth=0.5)
        value = first_attribute[groups == group][0]
        if value in CSS4_COLORS:
            look["color"] = value  # A legend that showed "red" in blue would mislead.
        axes.plot(*points[groups[table["target"]] == group].T, **look, label=group)
    return _with_legend(axes, columns=3)


def compare(runs: Mapping[str, Run], what: str = "seen") -> Figure:
    """A line per run, by generation. `runs` maps labels to runs.

    `what` is a measure of `run.generations`, such as topsim, or a condition. A condition is shown as
    success, or as return if some run has no success.
    """
    _check_choice("measure or condition", what, [*CONDITIONS, *MEASURES])
    measure = "success" if all(_main_measure(run) == "success" for run in runs.values()) else "return"
    longest = max((len(run.generations) for run in runs.values()), default=1)
    axes = _generation_axes(f"{measure}, {what}" if what in CONDITIONS else what, longest)
    for style, (label, run) in enumerate(runs.items()):
        if what in CONDITIONS:
            values = run.scores[run.scores["condition"] == what].set_index("generation")[measure]
        else:
            values = run.generations[what]
        _line(axes, values, label, style)
    if what in CONDITIONS and measure == "success":
        chances = {run.chance for run in runs.values()}
        _chance(axes, chances.pop() if len(chances) == 1 else None)
    return _with_legend(axes, columns=2 if all(len(label) < _LABEL_LENGTH / 2 for label in runs) else 1)


def _main_measure(run: Run) -> str:
    return "return" if run.chance is None else "success"


def _check_choice(noun: str, choice: str, choices: Sequence[str]) -> None:
    if choice not in choices:
        raise InputError(f"There is no {noun} {choice!r}. Choose from {', '.join(choices)}.")


def _principal_components(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows as points [rows, 2], and the share of variance along each axis."""
    centred = np.pad(rows - rows.mean(axis=0), ((0, 0), (0, 1)))  # so that one feature still gives two axes
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return (left * sizes)[:, :2], sizes[:2] ** 2 / ((sizes**2).sum() or 1)


def _axes(across: str, up: str) -> Axes:
    axes = Figure().add_subplot(xlabel=across, ylabel=up.replace("_", " "))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    axes.locator_params(nbins=5)
    return axes


def _generation_axes(up: str, generations: int) -> Axes:
    axes = _axes("generation", up)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set_xlim(0.6, max(generations, 1) + 0.4)
    return axes


def _look(style: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[style % len(_COLOURS)],
        "marker": _MARKERS[style % len(_MARKERS)],
        "linestyle": _DASHES[style % len(_DASHES)],
        "markersize": 5,
    }


def _line(axes: Axes, values: pd.Series, label: str, style: int) -> None:
    if values.notna().any():
        every = math.ceil(len(values) / 20)
        # Earlier lines lie on top, because the first is the one to read.
        layer = 2 + 1 / (2 + style)
        axes.plot(values.index, values, **_look(style), markevery=every, lw=1.3, label=label, zorder=layer)


def _chance(axes: Axes, chance: float | None) -> None:
    axes.set_ylim(0, 1.04)
    if chance is not None:
        axes.axhline(chance, color="black", linestyle=":", linewidth=1.2, label="chance")


def _legible(label: str) -> str:
    # A control character would make the figure invalid as SVG.
    label = "".join(letter if letter.isprintable() else "?" for letter in label)
    half = _LABEL_LENGTH // 2
    return label if len(label) <= _LABEL_LENGTH else f"{label[:half]}…{label[-half:]}"


def _with_legend(axes: Axes, columns: int) -> Figure:
    """Lay the figure out in inches by hand, which takes half the time of matplotlib's layout engines."""
    figure, drawn = axes.get_figure(root=True), [*axes.lines, *axes.collections]
    assert figure is not None
    labels = [_legible(str(artist.get_label())) for artist in drawn]
    below = 0.62 + 0.215 * math.ceil(len(drawn) / columns)
    height = below + 2.4
    figure.set_size_inches(4.6, height)
    figure.subplots_adjust(left=0.16, right=0.97, bottom=below / height, top=1 - 0.1 / height)
    if drawn:
        legend = figure.legend(
            drawn, labels, loc="lower center", ncols=columns, frameon=False, columnspacing=1, borderaxespad=0
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure
