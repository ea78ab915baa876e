"""Figures of words for points in a space: the region that each covers, and how efficient they are."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import colour
from analysis.core.errors import InputError
from analysis.figures.drawing import COLOURS, MARKERS, line_look, new_axes, printable, with_legend
from analysis.figures.lineages import principal_components
from analysis.metrics.efficiency import blur, efficiency
from analysis.runs.run import Run, check_lineage, need_and_namings

_WORDS = 14  # that get a look of their own


def regions(run: Run, generation: int | None = None, member: int = 0) -> Figure:
    """Which word covers which region: on the survey's grid for its chips, and otherwise on two axes."""
    check_lineage(run)
    if run.points.empty:
        raise InputError(
            f"The meanings of {run.path} are no points. Train on a table of numbers as --referents."
        )
    words, points = run.words(generation, member)["word"], run.points.to_numpy()
    if np.array_equal(points, colour.points()):
        return colour_map(words.tolist())
    names = list(map(str, run.points.columns))
    if points.shape[1] > 2:
        points, shares = principal_components(points)
        names = [f"component {n} ({share:.0%} of variance)" for n, share in enumerate(shares, 1)]
    common = words.value_counts().index[:_WORDS].tolist()
    if points.shape[1] == 1:  # each word gets a line of its own
        points, names = np.c_[points, pd.Categorical(words, common).codes], [*names, "word, by frequency"]
    axes = new_axes("", names[1])
    axes.set_xlabel(printable(names[0]), parse_math=False)
    for style, word in enumerate(common):
        look: dict[str, Any] = {
            "color": COLOURS[style % len(COLOURS)],
            "marker": MARKERS[style % len(MARKERS)],
        }
        own = points[words == word]
        axes.scatter(own[:, 0], own[:, 1], s=16, linewidths=0, label=word, **look)
    if (rest := ~words.isin(common)).any():
        axes.scatter(
            points[rest, 0],
            points[rest, 1],
            s=6,
            color="#bbbbbb",
            linewidths=0,
            label="other words",
            zorder=0,
        )
    return with_legend(axes, columns=3 if max(map(len, common)) < 12 else 2)


def colour_map(words: Iterable[Any]) -> Figure:
    """The survey's grid, from a word for each chip. A word's chips have their mean colour, and a border."""
    numbers, names = pd.factorize(pd.Series(list(words)))
    if len(numbers) != colour.CHIPS:
        raise InputError(f"There are {len(numbers)} words. Give one for each of the {colour.CHIPS} chips.")
    row, hue = colour.grid().T
    column = hue + (hue > 0)  # with a gap after the greys
    means = pd.DataFrame(colour.points()).groupby(numbers).mean().to_numpy()
    picture, owners = (
        np.ones((colour.ROWS, colour.HUES + 2, 3)),
        np.full((colour.ROWS + 2, colour.HUES + 4), -1),
    )
    picture[row, column], owners[row + 1, column + 1] = colour.srgb(means)[numbers], numbers
    figure = Figure(figsize=(4.6, 1.2))
    axes = figure.add_axes((0.005, 0.01, 0.99, 0.98))
    axes.imshow(picture, interpolation="nearest")
    down, across = np.nonzero(owners[:, 1:] != owners[:, :-1])
    axes.vlines(across - 0.5, down - 1.5, down - 0.5, "#222222", linewidth=0.6, clip_on=False)
    down, across = np.nonzero(owners[1:] != owners[:-1])
    axes.hlines(down - 0.5, across - 1.5, across - 0.5, "#222222", linewidth=0.6, clip_on=False)
    for number, name in enumerate(names):  # on the chip that is nearest to the middle of its own
        places = np.c_[column, row][numbers == number]
        x, y = places[np.linalg.norm(places[:, None] - places, axis=2).sum(1).argmin()]
        ink = "white" if means[number, 0] < 55 else "black"
        axes.text(
            x, y, printable(str(name))[:8], color=ink, size=6, ha="center", va="center", parse_math=False
        )
    axes.set_axis_off()
    return figure


def efficiency_plane(runs: Run | Mapping[str, Run | Iterable[Run]], namings: Any = None) -> Figure:
    """Complexity against accuracy, beside the bound and people's languages.

    One run shows its path through the generations. A dict shows the last generation of each label's runs.
    `namings` is a dict or a list of people's, each [kinds, words]: by default those that the run was given.
    """
    groups = {"": runs} if isinstance(runs, Run) else runs
    listed = {label: [each] if isinstance(each, Run) else list(each) for label, each in groups.items()}
    beliefs, need, given = _shared_measure([run for own in listed.values() for run in own])
    axes, bound = new_axes("complexity (bits)", "accuracy (bits)"), efficiency(beliefs, beliefs, need).bound
    axes.plot(bound.complexity, bound.accuracy, color="#333333", linewidth=1.2, label="the bound")
    namings = given if namings is None else namings.values() if isinstance(namings, Mapping) else namings
    people = [efficiency(each, beliefs, need) for each in namings]
    reach = [each.complexity for each in people]
    if people:
        axes.scatter(reach, [each.accuracy for each in people], 9, "#aaaaaa", linewidths=0, label="people")
    for style, (label, own) in enumerate(listed.items()):
        last = pd.DataFrame(
            [run.generations[["complexity", "accuracy"]].iloc[-1] for run in own], dtype=float
        )
        if isinstance(runs, Run):
            path, label = runs.generations, "the last generation"
            axes.plot(
                path["complexity"],
                path["accuracy"],
                ".-",
                color=COLOURS[1],
                lw=0.8,
                label="from generation 1",
            )
            reach += path["complexity"].tolist()
        look: dict[str, Any] = line_look(style) | {
            "linestyle": "",
            "markeredgecolor": "white",
            "markersize": 6.5,
        }
        axes.plot(last["complexity"], last["accuracy"], **look, label=label)
        reach += last["complexity"].tolist()
    right = max(1.0, 1.15 * np.nanmax(reach))
    axes.set(xlim=(0, right), ylim=(0, 1.05 * max(0.1, np.interp(right, bound.complexity, bound.accuracy))))
    return with_legend(axes, columns=2)


def _shared_measure(runs: list[Run]) -> tuple[np.ndarray, np.ndarray | None, list[np.ndarray]]:
    """The beliefs and the need of all the `runs`, and the first one's namings."""
    check_lineage(*runs)
    if not runs or not all(run.settings.get("blur") for run in runs):
        raise InputError("Efficiency is measured only in runs that have a --blur. Give some of those.")
    first, (need, namings) = runs[0], need_and_namings(runs[0])
    for run in runs[1:]:
        is_alike = run.settings["blur"] == first.settings["blur"] and run.points.equals(first.points)
        if not (is_alike and np.array_equal(need_and_namings(run)[0], need)):  # type: ignore[arg-type]
            raise InputError(
                f"{first.path} and {run.path} differ in referents, blur or need. Draw them apart."
            )
    return blur(first.points.to_numpy(), first.settings["blur"]), need, namings
