"""The figures in docs/images: `python -m benchmarks.curves [RUNS]`, from the runs of docs/results.md."""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import analysis

IMAGES = Path("docs/images")
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#666666"


def runs(folder: Path) -> list:
    return [analysis.load_run(path) for path in sorted(folder.iterdir())]


def seeds_and_mean(axes: Axes, curves: list[pd.Series], label: str, colour: str, style: str) -> None:
    table = pd.concat(curves, axis=1)
    axes.plot(table, color=colour, alpha=0.25, linewidth=0.7)
    axes.plot(table.mean(axis=1), style, color=colour, label=label, markersize=5)


def by_generation(axes: Axes, folder: Path, title: str) -> None:
    tables = [
        run.scores.pivot(index="generation", columns="condition", values="success") for run in runs(folder)
    ]
    for condition, colour, style in (
        ("seen", BLUE, "o-"),
        ("with_teacher", GREEN, "^-."),
        ("held_out", ORANGE, "s--"),
        ("scrambled", GREY, "x-"),
    ):
        seeds_and_mean(
            axes, [table[condition] for table in tables], condition.replace("_", " "), colour, style
        )
    axes.axhline(1 / 3, color="black", linestyle=":", label="chance")
    axes.set(title=f"{title} ({len(tables)} seeds)", xlabel="generation", ylabel="success", ylim=(0, 1.03))


def by_step(axes: Axes, found: list, column: str, label: str, colour: str, style: str = "-") -> None:
    curves = [run.training.set_index("step")[column].dropna() for run in found]
    smooth = [curve.rolling(max(1, len(curve) // 40), center=True, min_periods=1).mean() for curve in curves]
    seeds_and_mean(axes, smooth, label, colour, style)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.locator_params("x", nbins=6)
    axes.set(xlabel="world steps")


def panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.4 * count, 3.4), layout="constrained")
    row = list(figure.subplots(1, count))
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def lineages(root: Path) -> Figure:
    figure, (additive, gru) = panels(2)
    by_generation(additive, root / "default", "Additive, the default")
    by_generation(gru, root / "gru-nine", "GRU")
    figure.legend(*additive.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure


def first_generations(root: Path) -> Figure:
    learners = {"default": "additive", **{name: name for name in ("gru", "lstm", "transformer")}}
    games = {"full-3": "full_ref, 3 agents", "full-4": "full_ref, 4 agents", "complex": "complex_ref"}
    shown = [("The default game", 1 / 3, labels) for labels in (learners, {"recurrent": "recurrent"})]
    shown += [("The other games, additive", 1 / 4, games)]
    figure, row = panels(len(shown))
    for axes, (title, chance, labels) in zip(row, shown, strict=True):
        styles = zip((BLUE, ORANGE, GREEN, GREY), ("-", "--", "-.", "-"), strict=True)
        for (name, label), (colour, style) in zip(labels.items(), styles, strict=False):
            found = runs(root / name)
            for run in found:
                run.training = run.training[run.training["generation"] == 1]
            by_step(axes, found, "charts/success", label, colour, style)
        axes.axhline(chance, color="black", linestyle=":", label="chance")
        axes.set(title=title, ylabel="success in training", ylim=(0, 1.03))
        axes.legend(frameon=False, loc="center right", bbox_to_anchor=(1, 0.52))
    return figure


if __name__ == "__main__":
    root = Path(sys.argv[1] if sys.argv[1:] else "runs/benchmarks")
    IMAGES.mkdir(exist_ok=True)
    for draw in lineages, first_generations:
        draw(root).savefig(IMAGES / f"{draw.__name__.replace('_', '-')}.png", dpi=110)
