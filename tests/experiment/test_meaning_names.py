"""A meaning is the same thing in a user's table, in a loaded agent, in another run and in the methods."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import analysis
import experiment
from analysis.core.errors import InputError
from analysis.report.methods import run_methods
from experiment.iterated import train

TINY = {"scenario": "signalling", "preset": "smoke", "generations": 1, "report": False, "measure_episodes": 2}


def trained(path, referents, **flags):
    if isinstance(referents, pd.DataFrame):
        referents.to_csv(file := path.with_suffix(".csv"), index=False)
    else:
        np.save(file := path.with_suffix(".npy"), referents)
    return train(out=path, referents=file, **TINY | flags)


def test_a_tables_own_numbers_are_never_read_as_places(tmp_path):
    rows = pd.DataFrame(product([1, 2, 4], [1, 2], ["bare", "furry"]), columns=["legs", "eyes", "coat"])
    run = trained(tmp_path / "run", rows, message_length=6, first_updates=1)
    agent, words = experiment.load_agent(run), analysis.Run(run).words().set_index("name")["symbols"]
    expected = [words[f"legs-{legs} eyes-{eyes} {coat}"] for legs, eyes, coat in rows.to_numpy()]
    assert len(set(expected)) > 9 and agent.meanings[-1] == (4, 2, 1)
    for meanings in (
        rows,
        rows.iloc[:, ::-1],
        rows.to_numpy(),
        rows.to_numpy(str),
        rows.to_dict("records"),
        agent.meanings,
    ):
        assert agent.speak(meanings) == expected
    turned = rows.iloc[:, ::-1].rename(columns=str.title)
    for meanings in turned, turned.itertuples(), [row for _, row in turned.iterrows()]:
        assert agent.speak(meanings) == expected
    assert agent.speak([(1, 1, 0)]) == expected[:1]
    for places in (0, 0, 0), (3, 1, 0):
        with pytest.raises(InputError, match=r"from \(1, 1, 0\) to \(4, 2, 1\)"):
            agent.speak([places])
    assert "3, 2 and 2 values (legs, eyes, coat)" in run_methods(analysis.Run(run))[0]


def test_padded_numbers_are_numbers(tmp_path):
    rows = pd.DataFrame(product(["01", "02", "03"], ["bare", "furry"]), columns=["legs", "coat"])
    agent = experiment.load_agent(trained(tmp_path / "run", rows, message_length=6, first_updates=1))
    assert agent.speak([(1, 0)]) == agent.speak([("01", "bare")]) != agent.speak([("02", "bare")])


def test_a_vector_goes_by_its_row_in_the_file(tmp_path):
    vectors = np.random.default_rng(0).standard_normal((8, 4))[[0, 0, *range(1, 8)]]
    with pytest.warns(UserWarning, match="duplicates"):
        agent = experiment.load_agent(trained(tmp_path / "run", vectors))
    assert agent.speak([5]) == agent.speak(["row 5"]) != agent.speak(["row 6"])
    assert agent.speak(agent.meanings) == analysis.Run(agent.path).words()["symbols"].tolist()


def test_runs_whose_meanings_differ_in_order_or_content_are_not_compared_by_place(tmp_path):
    rows = pd.DataFrame(product(["red", "tan", "jet"], ["box", "cup", "pan"]), columns=["colour", "shape"])
    vectors = np.random.default_rng(0).standard_normal((8, 4))
    for number, pair in enumerate([(rows, rows.iloc[:, ::-1]), (vectors, vectors + 1)]):
        runs = [trained(tmp_path / f"run-{number}-{side}", each) for side, each in enumerate(pair)]
        with pytest.raises(InputError, match="cannot play together"):
            experiment.cross_play(list(map(experiment.load_agent, runs)))
        with pytest.raises(InputError, match="same kinds"):
            analysis.compare_words({str(run): analysis.Run(run) for run in runs})
    runs = [trained(tmp_path / f"seed-{seed}", vectors, seed=seed, never_seen=1) for seed in (0, 1)]
    assert experiment.cross_play(list(map(experiment.load_agent, runs)), 10).shape == (2, 2)


def test_the_methods_count_the_values_of_the_game_and_not_of_its_sample(tmp_path):
    run = analysis.Run(train(out=tmp_path, attributes=[900, 1000], width=4, never_seen=60, **TINY))
    assert "had 900 and 1,000 values" in run_methods(run)[0] and "withheld 60 meanings" in run_methods(run)[0]
