"""Figures of lineages and of studies. `analysis.figures` exports them."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import CSS4_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.core.errors import InputError, check_choice
from analysis.core.spacing import evenly_spaced
from analysis.core.stored import CONDITIONS, MEASURES
from analysis.figures.drawing import (
    COLOURS,
    LABEL_LENGTH,
    MARKERS,
    UNLISTED,
    draw_line,
    in_blocks,
    lay_out,
    legend_columns,
    line_look,
    new_axes,
    printable,
    step_axes,
    with_legend,
)
from analysis.figures.studies import chosen, dot_plot, measure_label
from analysis.metrics.baselines import STRUCTURE_SCORES
from analysis.metrics.intervals import ESTIMATE, estimate
from analysis.runs.run import Run, chance_levels, check_lineage, kind_names, main_score, own_measures
from analysis.runs.study import (
    Study,
    condition_means,
    has_one_stage,
    mean_chance_levels,
    measure_values,
    of_lineages,
    random_scores,
    x_axis,
)

_MOST_GROUPS = 24  # in a legend


def scores(run: Run, measure: str | None = None) -> Figure:
    """A column of `run.scores` by generation, a line per condition. By default success, if there is any.

    Each condition's success has a dotted line in its colour: its baseline, or chance if that is higher.
    """
    check_lineage(run)
    measure = measure or main_score(run)
    check_choice("measure", measure, list(run.scores.columns[2:]))
    by_condition = run.scores.pivot(index="generation", columns="condition", values=measure)
    axes = _generation_axes(measure, len(run.generations))
    # Scrambled success is drawn as the baseline of seen.
    drawn = [
        each for each in CONDITIONS if each in by_condition and (each, measure) != ("scrambled", "success")
    ]
    for condition in drawn:
        draw_line(axes, by_condition[condition], condition.replace("_", " "), CONDITIONS.index(condition))
    if measure == "success":
        levels = chance_levels(run)
        _baselines(axes, {CONDITIONS.index(each): levels[each] for each in drawn})
    return with_legend(axes, columns=3)


def drift(run: Run) -> Figure:
    """How much of its given language a run has kept, by generation: after play, and before it."""
    check_lineage(run)
    if not run.settings.get("language"):
        raise InputError(f"{run.path} was given no language. Train one with --language.")
    axes, generations = _generation_axes("language score", len(run.generations)), run.generations
    plays = generations["language_score_before_play"].notna().any()
    draw_line(axes, generations["language_score"], "after play" if plays else "after learning", 0)
    draw_line(axes, generations["language_score_before_play"], "before play", 1)
    axes.set_ylim(-0.04, 1.04)
    return with_legend(axes, columns=2)


def training(run: Run) -> Figure:
    """The return of the training episodes against world steps. Long runs are averaged in blocks."""
    check_lineage(run)
    updates = run.training.reindex(columns=["step", "generation", "charts/episodic_return"]).dropna()
    curve = in_blocks(updates)
    axes = step_axes("world steps", "return in training")
    axes.plot(
        curve["step"],
        curve["charts/episodic_return"],
        color=COLOURS[0],
        linewidth=1.2,
        marker="o" if len(curve) < 20 else "",
        markersize=4,
        label="return",
    )
    starts = updates.groupby("generation")["step"].max().iloc[:-1]
    if 0 < len(starts) < 30:
        across = axes.get_xaxis_transform()
        axes.vlines(starts, 0, 1, "grey", ":", label="new generation", linewidth=1, transform=across)
    return with_legend(axes, columns=2)


def structure(run: Run, score: str = "topsim", baselines: Sequence[int] | None = None) -> Figure:
    """Topsim, posdis or bosdis by generation, beside the score of shuffled words, and untrained topsim.

    `baselines` are the generations to shuffle: by default at most ten, evenly spaced.
    """
    check_lineage(run)
    check_choice("score", score, STRUCTURE_SCORES)
    numbers = evenly_spaced(run.generations.index, 10) if baselines is None else baselines
    axes = _generation_axes(score, len(run.generations))
    draw_line(axes, run.generations[score], score, style=0)
    tests = [run.structure(number).loc[score] for number in numbers]
    for column, label, marker, dashes in (
        ("shuffled_p95", "shuffled, 95th percentile", "v", "--"),
        ("shuffled_mean", "shuffled, mean", "x", ":"),
    ):
        heights = [test[column] for test in tests]
        axes.plot(numbers, heights, color="dimgrey", marker=marker, markersize=4, ls=dashes, label=label)
    if score == "topsim" and not (untrained := run.generations.dropna(subset="untrained_topsim")).empty:
        mean, high = untrained[["untrained_topsim", "untrained_topsim_p95"]].iloc[-1]
        axes.axhspan(mean, high, color="#e69f00", alpha=0.25, lw=0, label="untrained, mean to 95th")
    axes.set_ylim(min(-0.05, axes.get_ylim()[0]), 1.05)
    return with_legend(axes, columns=2)


def features(run: Run, generation: int | None = None) -> Figure:
    """The listener's features on their first two principal components, marked by the target's kind."""
    check_lineage(run)
    table = run.features(generation)
    if table.empty:
        raise InputError(f"{run.path} has no features of that generation. Try the first or the last.")
    points, shares = principal_components(table.drop(columns="target").to_numpy())
    axes = new_axes(*(f"component {n} ({share:.0%} of variance)" for n, share in enumerate(shares, 1)))
    first_attribute = run.kinds.iloc[:, 0].to_numpy()
    # With more kinds than markers, only the first attribute is marked.
    groups = np.array(kind_names(run)) if len(run.kinds) <= len(MARKERS) else first_attribute
    if len(set(groups)) > _MOST_GROUPS:
        groups = np.full(len(groups), "target")
    places = run.kinds.index.get_indexer(table["target"])
    for style, group in enumerate(dict.fromkeys(groups)):
        look = line_look(style)
        look.update(linestyle="", alpha=0.65, markersize=6, markeredgecolor="black", markeredgewidth=0.5)
        value = first_attribute[groups == group][0]
        if value in CSS4_COLORS:
            look["color"] = value  # A legend that showed "red" in blue would mislead.
        axes.plot(*points[groups[places] == group].T, **look, label=group)
    return with_legend(axes, columns=3)


def compare(runs: Mapping[str, Run], what: str = "seen") -> Figure:
    """A line per run, by generation. `runs` maps labels to runs.

    `what` is a measure of `run.generations`, such as topsim or one of your own, or a condition. A condition
    is shown as success, or as return if some run has no success.
    """
    check_lineage(*runs.values())
    own = [name for run in runs.values() for name in own_measures(run)]
    check_choice("measure or condition", what, [*CONDITIONS, *MEASURES, *dict.fromkeys(own)])
    measure = "success" if all(main_score(run) == "success" for run in runs.values()) else "return"
    longest = max((len(run.generations) for run in runs.values()), default=1)
    axes = _generation_axes(f"{measure}, {what}" if what in CONDITIONS else what, longest)
    for style, (label, run) in enumerate(runs.items()):
        if what in CONDITIONS:
            values = run.scores[run.scores["condition"] == what].set_index("generation")[measure]
        else:
            values = run.generations.reindex(columns=[what])[what]
        draw_line(axes, values, label, style)
    if what in CONDITIONS and measure == "success":
        levels = (chance_levels(run)[what] for run in runs.values())
        _baselines(axes, dict(enumerate(levels)))
    return with_legend(axes, legend_columns(runs))


def conditions(
    study: Study, measure: str | None = None, names: Sequence[str] | None = None, seed_lines: bool = True
) -> Figure:
    """A column of `study.results` by generation: each condition's mean, its 95% interval, and every seed.

    `names` are the conditions to draw, by default all. The axes are the same whichever are chosen.
    The measure is by default topsim. Single agents are drawn against frames, by default with their return.
    A study of one generation gets a `dot_plot`.
    """
    is_of_agents = isinstance(study, Study) and not of_lineages(study)
    measure, names = chosen(study, measure or ("return" if is_of_agents else "topsim"), names)
    if has_one_stage(study):
        return dot_plot(study, measure, names)
    across = x_axis(study)
    # An agent's rounds may end at one step, as when it is scored before any training.
    results = measure_values(study, measure)
    results = results.assign(across=results[across]).drop_duplicates(
        ["condition", "seed", "across"], keep="last"
    )
    up = measure_label(measure)
    axes = (
        _generation_axes(up, max(results["across"], default=1))
        if of_lineages(study)
        else step_axes("frames", up)
    )
    legend: dict[Artist, str] = {}
    for style, name in enumerate(names):
        rows = results[results["condition"] == name]
        if rows[measure].notna().any():
            by_seed = rows.pivot(index="across", columns="seed", values=measure)
            legend[_mean_of_seeds(axes, by_seed, measure, style, seed_lines)] = name
    if measure in ("topsim", "topsim_hamming"):
        untrained = condition_means(study, f"untrained_{measure}").filter(names)
        for place, height in enumerate(untrained.round(2).unique()):
            line = axes.axhline(height, color="black", linestyle=":", linewidth=1)
            legend |= {} if place else {line: "untrained"}
    if not of_lineages(study):
        legend |= _random_policies(axes, random_scores(study, measure).filter(list(legend.values())), measure)
    elif measure.endswith("success") and measure not in study.measures:
        levels = mean_chance_levels(study, measure)
        drawn = {style: levels[name] for style, name in enumerate(names) if name in legend.values()}
        legend |= _baselines(axes, drawn)
    elif results[measure].notna().any():
        ends = [results[measure].min(), results[measure].max()]
        ends += [0, 1] if measure in STRUCTURE_SCORES or measure.endswith(("decoded", "hamming")) else []
        margin = 0.04 * (max(ends) - min(ends)) or 0.5
        axes.set_ylim(min(ends) - margin, max(ends) + margin)
    # Names from a grid differ anywhere along their length, so they are wrapped and not shortened.
    labels = [textwrap.fill(printable(name), LABEL_LENGTH, max_lines=4) for name in legend.values()]
    return lay_out(axes, list(legend), labels, legend_columns(labels))


def _mean_of_seeds(axes: Axes, by_seed: pd.DataFrame, measure: str, style: int, seed_lines: bool) -> Artist:
    """Draw the mean of `by_seed`, [generations, seeds], with its interval. Returns the mean's line."""
    curve = pd.DataFrame([estimate(row, measure) for row in by_seed.to_numpy()], by_seed.index, ESTIMATE)
    # Seeds that are nearly all at a bound have a wide interval, which as a band would hide the other lines.
    tied = by_seed.eq(by_seed.median(axis=1), axis=0).sum(axis=1)
    curve.loc[tied >= np.maximum(2, by_seed.count(axis=1) - 2), ["low", "high"]] = math.nan
    colour, alone = line_look(style)["color"], len(by_seed) == 1
    if seed_lines:
        # One path, broken by NaN after each seed, makes a far smaller file than a path each.
        broken = by_seed.reindex([*by_seed.index, math.nan])
        across, heights = np.tile(broken.index, broken.shape[1]), broken.to_numpy().ravel("F")
        faint = min(0.6, 1.8 / math.sqrt(by_seed.shape[1]))
        dashes, marker = line_look(style)["linestyle"], "_" if alone else ""
        axes.plot(across, heights, color=colour, ls=dashes, marker=marker, lw=0.5, alpha=faint, zorder=1.6)
    # A point has no width.
    band = curve.iloc[[0, 0]].set_axis(curve.index[0] * np.array([0.97, 1.03])) if alone else curve
    axes.fill_between(band.index, band["low"], band["high"], color=colour, alpha=0.2, lw=0, zorder=1.7)
    draw_line(axes, curve["mean"], "mean", style)
    axes.lines[-1].set(linewidth=1.8, markeredgecolor="white", markeredgewidth=0.5, markersize=5.5)
    return axes.lines[-1]


def _random_policies(axes: Axes, scores: pd.Series, measure: str) -> dict[Artist, str]:
    """Draw a line at a random policy's `scores`, which are by condition. Returns the legend's entries."""
    if measure.endswith("success"):
        axes.set_ylim(-0.04, 1.04)
    levels = {level: "; ".join(map(str, names.index)) for level, names in scores.groupby(scores)}
    return {
        axes.axhline(level, color="black", linestyle=":", linewidth=1.2): (
            "random policy" if len(levels) == 1 else f"random {level:z.2f}: {names}"
        )
        for level, names in levels.items()
    }


def principal_components(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows as points [rows, 2], and the share of variance along each axis."""
    centred = np.pad(rows - rows.mean(axis=0), ((0, 0), (0, 1)))  # so that one feature still gives two axes
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return (left * sizes)[:, :2], sizes[:2] ** 2 / ((sizes**2).sum() or 1)


def _generation_axes(up: str, generations: int) -> Axes:
    axes = new_axes("generation", up)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set_xlim(0.6, max(generations, 1) + 0.4)
    return axes


def _baselines(axes: Axes, levels: Mapping[int, pd.Series]) -> dict[Artist, str]:
    """A dotted line for each style's chance `levels`, by generation. Returns their one entry in a legend."""
    axes.set_ylim(0, 1.04)
    measured = {style: heights.dropna() for style, heights in levels.items() if heights.notna().any()}
    for style, heights in measured.items():
        # A point has no length.
        across = heights.index[0] + np.array([-0.2, 0.2]) if len(heights) == 1 else heights.index
        look = {"color": line_look(style)["color"], "linestyle": ":", "linewidth": 1.4, "zorder": 1.8}
        axes.plot(across, np.broadcast_to(heights, len(across)), label=UNLISTED, **look)
    return {axes.plot([], [], "k:", linewidth=1.4, label="baseline")[0]: "baseline"} if measured else {}
