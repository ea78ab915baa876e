"""Figures of a run or a study, sized to be read on a phone. They need neither pyplot nor a display.

Lines differ in marker and dashes as well as in colour.
"""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import CSS4_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from analysis.baselines import STRUCTURE_SCORES
from analysis.bootstrap import ESTIMATE, estimate
from analysis.errors import InputError, check_choice
from analysis.run import Run, kind_names
from analysis.run_files import CONDITIONS, MEASURES
from analysis.spacing import evenly_spaced
from analysis.study import Study, check_measure

__all__ = ["compare", "conditions", "features", "scores", "structure", "training"]

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b88400", "#3a9ad0", "#333333")
_MARKERS = "os^DvPX*<>"
_DASHES = ("-", "--", "-.", (0, (4, 1, 1, 1, 1, 1)), (0, (6, 2)))
_CURVE_POINTS = 400
_LABEL_LENGTH = 38


def scores(run: Run, measure: str | None = None) -> Figure:
    """A column of `run.scores` by generation, a line per condition. By default success, if there is any."""
    measure = measure or _main_measure(run)
    check_choice("measure", measure, list(run.scores.columns[2:]))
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
    check_choice("score", score, STRUCTURE_SCORES)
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
    check_choice("measure or condition", what, [*CONDITIONS, *MEASURES])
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


def conditions(
    study: Study, measure: str = "topsim", names: Sequence[str] | None = None, seed_lines: bool = True
) -> Figure:
    """A column of `study.results` by generation: each condition's mean, its 95% interval, and every seed.

    `names` are the conditions to draw, by default all. The axes are the same whichever are chosen.
    """
    check_measure(measure)
    names = study.conditions if names is None else [names] if isinstance(names, str) else names
    results = study.results[["condition", "seed", "generation", measure]]
    up = measure.replace("_success", " success").replace("d_out", "d-out").replace("r_seen", "r-seen")
    axes = _generation_axes(up, max(results["generation"], default=1))
    legend: dict[Artist, str] = {}
    for style, name in enumerate(names):
        check_choice("condition", name, study.conditions)
        rows = results[results["condition"] == name]
        if rows[measure].notna().any():
            by_seed = rows.pivot(index="generation", columns="seed", values=measure)
            legend[_mean_of_seeds(axes, by_seed, style, seed_lines)] = name
    if measure.endswith("success"):
        legend |= _chances(axes, study.cells[study.cells["condition"].isin(legend.values())])
    elif results[measure].notna().any():
        ends = [results[measure].min(), results[measure].max()]
        ends += [0, 1] if measure in STRUCTURE_SCORES else []
        margin = 0.04 * (max(ends) - min(ends)) or 0.5
        axes.set_ylim(min(ends) - margin, max(ends) + margin)
    # Names from a grid differ anywhere along their length, so they are wrapped and not shortened.
    labels = [textwrap.fill(_printable(name), _LABEL_LENGTH, max_lines=4) for name in legend.values()]
    columns = 2 if all(len(label) < _LABEL_LENGTH / 2 for label in labels) else 1
    return _lay_out(axes, list(legend), labels, columns)


def _mean_of_seeds(axes: Axes, by_seed: pd.DataFrame, style: int, seed_lines: bool) -> Artist:
    """`by_seed` has a row per generation and a column per seed. Returns the mean's line."""
    curve = pd.DataFrame([estimate(row) for row in by_seed.to_numpy()], by_seed.index, ESTIMATE)
    colour, alone = _look(style)["color"], len(by_seed) == 1
    if seed_lines:
        # One path, broken by NaN after each seed, makes a far smaller file than a path each.
        broken = by_seed.reindex([*by_seed.index, math.nan])
        across, heights = np.tile(broken.index, broken.shape[1]), broken.to_numpy().ravel("F")
        faint = min(0.6, 1.8 / math.sqrt(by_seed.shape[1]))
        dashes, marker = _look(style)["linestyle"], "_" if alone else ""
        axes.plot(across, heights, color=colour, ls=dashes, marker=marker, lw=0.5, alpha=faint, zorder=1.6)
    band = curve.reindex([1, 1]).set_axis([0.97, 1.03]) if alone else curve  # a point has no width
    axes.fill_between(band.index, band["low"], band["high"], color=colour, alpha=0.2, lw=0, zorder=1.7)
    _line(axes, curve["mean"], "mean", style)
    axes.lines[-1].set(linewidth=1.8, markeredgecolor="white", markeredgewidth=0.5, markersize=5.5)
    return axes.lines[-1]


def _chances(axes: Axes, cells: pd.DataFrame) -> dict[Artist, str]:
    """A line for each level of chance. Where there are several, their labels name the conditions."""
    _chance(axes, None)
    levels = cells.groupby("chance")["condition"].unique()
    legend: dict[Artist, str] = {}
    for chance, names in levels.items():
        _chance(axes, chance)
        legend[axes.lines[-1]] = "chance" if len(levels) == 1 else f"chance {chance:.2f}: {'; '.join(names)}"
    return legend


def _main_measure(run: Run) -> str:
    return "return" if run.chance is None else "success"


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


def _printable(label: str) -> str:
    # A control character would make the figure invalid as SVG.
    return "".join(letter if letter.isprintable() else "?" for letter in label)


def _legible(label: str) -> str:
    label = _printable(label)
    half = _LABEL_LENGTH // 2
    return label if len(label) <= _LABEL_LENGTH else f"{label[:half]}…{label[-half:]}"


def _with_legend(axes: Axes, columns: int) -> Figure:
    drawn: list[Artist] = [*axes.lines, *axes.collections]
    return _lay_out(axes, drawn, [_legible(str(artist.get_label())) for artist in drawn], columns)


def _lay_out(axes: Axes, drawn: list[Artist], labels: list[str], columns: int) -> Figure:
    """Lay the figure out in inches by hand, which takes half the time of matplotlib's layout engines."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    below = 0.62 + 0.215 * math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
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
