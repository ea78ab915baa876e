"""A single agent's run as tables and figures."""

import json
import math

import pandas as pd
import pytest

from analysis import AgentRun, Run, figures, load_run
from analysis.core.errors import InputError
from analysis.runs.agent_intervals import clearly_differ, interval


def lines(figure):
    return {line.get_label(): list(line.get_ydata()) for line in figure.axes[0].lines}


def test_the_tables_hold_what_was_stored(make_agent):
    run = load_run(make_agent(successes=[0.2, 0.9], tests={"far": 0.3}))
    assert (run.status, run.settings["env"], run.random["success"]) == ("finished", "Maze-v0", 0.1)
    assert run.scores[["round", "step", "test", "success"]].to_numpy().tolist() == [
        [1, 1000, "eval", 0.2],
        [1, 1000, "far", 0.3],
        [2, 2000, "eval", 0.9],
        [2, 2000, "far", 0.3],
    ]
    assert run.final["return"].to_dict() == {"eval": 1.8, "far": 0.6}
    assert run.rounds["step"].to_dict() == {1: 1000, 2: 2000}
    assert run.training["charts/episodic_return"].isna().tolist() == [True, False, False, False]


def test_the_kind_of_run_does_not_depend_on_a_list_of_commands(make_agent, foreign_folder, editing):
    folder = make_agent()
    with editing(folder / "config.json") as config:
        config["module"] = "experiment.another"
    assert isinstance(load_run(folder), AgentRun)
    assert isinstance(load_run(foreign_folder), Run)
    with editing(foreign_folder / "config.json") as config:
        del config["game"]
    with pytest.raises(InputError, match=r"config\.json is damaged"):
        load_run(foreign_folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda summary: summary.update(format=99), "has format 99"),
        (lambda summary: summary.update(format=0), "is damaged"),
        (lambda summary: summary["rounds"].pop(0), "is damaged"),
        (lambda summary: summary["rounds"][0].update(step=10**400), "is damaged"),
        (lambda summary: summary["rounds"][0]["tests"].update(eval=summary["random"]), "is damaged"),
        (lambda summary: summary["random"].update(success=1.5), "is damaged"),
        (lambda summary: summary["rounds"][0]["eval"].update(length=math.nan), "is damaged"),
    ],
)
def test_a_damaged_summary_is_named_and_spares_the_log(make_agent, editing, damage, message):
    folder = make_agent()
    with editing(folder / "summary.json") as summary:
        damage(summary)
    run = load_run(folder)
    with pytest.raises(InputError, match=f"summary.json {message}"):
        _ = run.scores
    assert len(run.training) == 4


@pytest.mark.parametrize(
    "use",
    [
        *(figures.scores, figures.training, figures.structure, figures.features, figures.raster_png),
        lambda run: figures.compare({"a": run}),
        lambda run: Run(run.path),
    ],
)
def test_what_needs_a_lineage_refuses_a_single_agent(make_agent, use):
    with pytest.raises(InputError, match="a single agent's run, not a lineage"):
        use(load_run(make_agent()))


@pytest.mark.parametrize("use", [figures.learning, figures.logged, lambda run: AgentRun(run.path)])
def test_what_needs_a_single_agent_refuses_a_lineage(folder, use):
    with pytest.raises(InputError, match="not a single agent's run"):
        use(load_run(folder))


def test_intervals_have_the_known_answers():
    assert interval(pd.Series({"success": 0.8, "episodes": 10}), "success") == pytest.approx(
        (0.4902, 0.9433), abs=1e-4
    )
    assert interval(pd.Series({"success": 1, "episodes": 200}), "success") == pytest.approx(
        (0.9812, 1), abs=1e-4
    )
    # Returns of 1 and 3 have a standard error of 1, and Student's t is 12.706.
    two = pd.Series({"return": 2, "return_std": 1, "episodes": 2})
    assert interval(two, "return") == pytest.approx((-10.706, 14.706), abs=1e-3)


def test_one_episode_each_shows_no_clear_difference():
    won, lost = (pd.Series({"success": x, "return": x, "return_std": 0, "episodes": 1}) for x in (1, 0))
    assert not clearly_differ(won, lost, "success")
    assert not clearly_differ(won, lost, "return")


def test_the_learning_curve_stands_beside_the_random_policy(make_agent):
    run = load_run(make_agent(successes=[0.2, 0.9], tests={"far": 0.3}))
    assert lines(figures.learning(run)) == {"agent": [0.2, 0.9], "random policy": [0.1, 0.1]}
    assert lines(figures.learning(run, "return")) == {"agent": [0.4, 1.8], "random policy": [0.2, 0.2]}
    assert lines(figures.learning(run, test="far")) == {"agent": [0.3, 0.3]}
    with pytest.raises(InputError, match=r"no test set 'near'\. Choose from eval, far"):
        figures.learning(run, test="near")


def test_runs_keep_their_own_random_policies_and_share_a_measure(make_agent):
    runs = {
        "a": load_run(make_agent("a", [0.5], random=0.25)),
        "b": load_run(make_agent("b", [None], random=None)),
    }
    assert lines(figures.learning(runs)) == {"a": [1], "b": [7], "random: a": [0.5] * 2, "random: b": [7] * 2}


def test_long_numbers_leave_the_axis_label_on_the_figure(make_agent):
    folder = make_agent()
    rows = [{"step": step, "round": 1, "losses/policy_loss": -0.001 * step} for step in (1, 2)]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    figure = figures.logged(load_run(folder), "losses/policy_loss")
    figure.draw_without_rendering()
    assert figure.axes[0].yaxis.label.get_window_extent().x0 >= 0


def test_a_long_log_is_averaged(make_agent):
    folder = make_agent()
    rows = [{"step": step, "round": 1, "charts/goals": step % 2} for step in range(4000)]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert lines(figures.logged(load_run(folder), "charts/goals")) == {"agent": [0.5] * 400}
