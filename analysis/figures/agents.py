"""Figures of single agents' runs. `analysis.figures` exports them."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.core.errors import InputError, check_choice
from analysis.core.spacing import evenly_spaced
from analysis.figures.drawing import (
    draw_line,
    in_blocks,
    legend_columns,
    line_look,
    step_axes,
    with_legend,
    with_room_for_ticks,
)
from analysis.runs.agent_files import OWN_TEST, SCORES
from analysis.runs.agent_intervals import interval
from analysis.runs.agent_run import AgentRun

_ROUNDS = 200  # the most that a curve shows


def learning(
    runs: AgentRun | Mapping[str, AgentRun], measure: str | None = None, test: str = OWN_TEST
) -> Figure:
    """A column of `run.scores` against frames, beside a random policy. By default success, or else return.

    `runs` is one run, or maps labels to runs. A lone run's success or return has its 95% interval shaded.
    `test` chooses another test set, where the random policy was not scored.
    """
    named = _named(runs)
    measure = measure or main_measure(named, test)
    check_choice("measure", measure, SCORES)
    check_choice("test set", test, [OWN_TEST, *other_tests(named)])
    axes = step_axes("frames", measure)
    for style, (label, run) in enumerate(named.items()):
        scores = run.scores[run.scores["test"] == test].dropna(subset=measure)
        scores = scores.loc[evenly_spaced(scores.index, _ROUNDS)].set_index("step")
        draw_line(axes, scores[measure], label, style)
        if len(named) == 1 and len(scores) > 1 and measure in ("success", "return"):
            low, high = zip(*(interval(score, measure) for _, score in scores.iterrows()), strict=True)
            colour = line_look(style)["color"]
            axes.fill_between(scores.index, low, high, color=colour, alpha=0.2, lw=0, label="95% interval")
    if test == OWN_TEST:
        _random_policies(axes, named, measure)
    return _finished(axes, measure)


def logged(runs: AgentRun | Mapping[str, AgentRun], column: str = "charts/episodic_return") -> Figure:
    """A column of `run.training` against frames, a line per run. Long runs are averaged in blocks."""
    named = _named(runs)
    check_choice("logged column", column, logged_columns(named))
    name = column.split("/", 1)[-1]
    axes = step_axes("frames", name)
    for style, (label, run) in enumerate(named.items()):
        curve = in_blocks(run.training.reindex(columns=["step", column]).dropna())
        if not curve.empty:
            look, every = line_look(style), max(1, len(curve) // 10)
            if len(named) == 1 and every > 1:
                look["marker"] = ""  # Markers only tell runs apart, or show a few points.
            axes.plot(curve["step"], curve[column], **look, markevery=every, lw=1.2, label=label)
    return _finished(axes, name)


def probes(run: AgentRun) -> dict[str, Figure]:
    """For each probe of a language model, its actions' probabilities against frames."""
    drawn: dict[str, Axes] = {}
    for column in logged_columns(_named(run)):
        if column.startswith("probes/") and column.count("/") > 1:
            _, probe, action = column.split("/", 2)
            axes = drawn[probe] = drawn.get(probe) or step_axes("frames", "probability")
            curve = in_blocks(run.training[["step", column]].dropna()).set_index("step")[column]
            draw_line(axes, curve, action, len(axes.lines))
    return {probe: _finished(axes, "probability") for probe, axes in drawn.items()}


def main_measure(runs: Mapping[str, AgentRun], test: str = OWN_TEST) -> str:
    """Success if every run that was scored on `test` has it, or else return."""
    successes = (run.scores.loc[run.scores["test"] == test, "success"] for run in runs.values())
    return "success" if all(values.empty or values.notna().any() for values in successes) else "return"


def other_tests(runs: Mapping[str, AgentRun]) -> list[str]:
    names = (name for run in runs.values() for name in run.scores["test"].unique())
    return [name for name in dict.fromkeys(names) if name != OWN_TEST]


def logged_columns(runs: Mapping[str, AgentRun]) -> list[str]:
    names = (name for run in runs.values() for name in run.training.dropna(axis=1, how="all"))
    return [name for name in dict.fromkeys(names) if name not in ("step", "round")]


def _named(runs: AgentRun | Mapping[str, AgentRun]) -> Mapping[str, AgentRun]:
    named = runs if isinstance(runs, Mapping) else {"agent": runs}
    for run in named.values():
        if not isinstance(run, AgentRun):
            raise InputError(
                f"{run!r} is not a single agent's run. Give one from analysis.load_run, or a dict of labels "
                "and such runs. For lineages, use figures.scores or figures.compare."
            )
    return named


def _random_policies(axes: Axes, runs: Mapping[str, AgentRun], measure: str) -> None:
    """A line for each level. Where there are several, each has the colour of the first run it belongs to."""
    levels: dict[float, list[str]] = {}
    for label, run in runs.items():
        if measure in run.random.dropna():
            levels.setdefault(run.random[measure], []).append(label)
    for level, labels in levels.items():
        if len(labels) == len(runs):
            colour, label = "black", "random policy"
        else:
            colour, label = line_look(list(runs).index(labels[0]))["color"], f"random: {', '.join(labels)}"
        axes.axhline(level, color=colour, linestyle=":", linewidth=1.2, label=label)


def _finished(axes: Axes, measure: str) -> Figure:
    # An untrained agent is scored at 0 frames, which would leave an axis of fractions.
    end = max(axes.get_xlim()[1], 10)
    axes.set_xlim(-0.02 * end, end)
    axes.locator_params("x", integer=True)
    if measure in ("success", "probability"):
        axes.set_ylim(-0.04, 1.04)
    columns = legend_columns(str(line.get_label()) for line in axes.lines)
    return with_room_for_ticks(with_legend(axes, columns))
