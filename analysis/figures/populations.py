"""Figures of a population. `analysis.figures` exports them."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.core.errors import InputError, check_choice
from analysis.core.spacing import evenly_spaced
from analysis.runs.run import Run, check_lineage, meetings

_GENERATIONS = 24
_LABELLED = 32  # With more members than this, a cell has no room for a mark.
_COLOURS = [*colormaps["Set2"](range(7)), *colormaps["Set3"]([3, 4, 9, 1, 2])]
_NO_DIALECT = (0.94, 0.94, 0.94, 1.0)


def pairs(run: Run, measure: str = "success", generation: int | None = None) -> Figure:
    """The `success` or `synchrony` of every speaker with every listener, marking those that never met."""
    _check_population(run)
    check_choice("measure", measure, ["success", "synchrony"])
    table = run.pairs(generation)
    across, up = ("listener", "speaker") if measure == "success" else ("member", "member")
    figure, axes = _members_axes(across, up, height=4.0)
    image = axes.imshow(table[measure].to_numpy().reshape(run.population, -1), "Blues", vmin=0, vmax=1)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    figure.colorbar(image, label=measure, shrink=0.85)
    strangers = [pair for pair in table.index[~table["have_met"]] if pair[0] != pair[1]]
    if strangers and run.population <= _LABELLED:
        speakers, listeners = zip(*strangers, strict=True)
        size = min(6, 80 / run.population)
        axes.plot(listeners, speakers, "x", color="#d55e00", markersize=size, label="never met")
        figure.legend(loc="outside lower center", frameon=False)
    return figure


def dialects(run: Run) -> Figure:
    """Each member's dialect by generation, as `Run.dialects` numbers them. A dot marks a newcomer."""
    _check_population(run)
    table = run.dialects(evenly_spaced(run.generations.index, _GENERATIONS))
    numbers, is_small = table.to_numpy(), run.population <= _LABELLED
    figure, axes = _members_axes("generation", "member", height=float(np.clip(1.2 + 0.16 * len(table), 3, 6)))
    colours = [
        [_COLOURS[(each - 1) % len(_COLOURS)] if each else _NO_DIALECT for each in row] for row in numbers
    ]
    axes.imshow(colours, aspect="auto", interpolation="nearest")
    places = range(0, len(table.columns), 1 + len(table.columns) // 13)
    axes.set_xticks(places, [str(table.columns[place]) for place in places])
    axes.vlines(np.arange(1, len(table.columns)) - 0.5, -0.5, len(table) - 0.5, "white", linewidth=1)
    if is_small:
        for member, place in zip(*numbers.nonzero(), strict=True):
            axes.text(place, member, numbers[member, place], ha="center", va="center_baseline", size=7)
    born = [
        (place - 0.36, member)
        for place, generation in enumerate(table.columns)
        for member in meetings(run, generation).newcomers
        if generation > 1
    ]
    if born:
        axes.plot(*zip(*born, strict=True), "k.", markersize=4 if is_small else 1.5, label="newcomer")
        figure.legend(loc="outside lower center", frameon=False)
    return figure


def _members_axes(across: str, up: str, height: float) -> tuple[Figure, Axes]:
    figure = Figure((4.6, height), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.yaxis.set_major_locator(MaxNLocator(8, integer=True))
    return figure, axes


def _check_population(run: Run) -> None:
    check_lineage(run)
    if run.population == 1 or run.generations.empty:
        raise InputError(f"{run.path} has no finished generation of a population. Train with --population.")
