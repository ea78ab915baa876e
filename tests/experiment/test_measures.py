"""A user's own measures of each generation."""

import json
import random

import numpy as np
import pytest
import torch

import analysis
import experiment
from analysis.core.errors import InputError
from experiment import evaluate
from experiment.iterated import measures, train, train_batch
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from tests.toy_lineages import GAMES, SIGNALLING

FAULT = {}


def own_topsim(generation):
    assert generation.agent.speak(generation.meanings) == generation.words
    return np.nan_to_num(analysis.topsim(generation.meanings, generation.words))


def own_change(generation):
    previous = generation.previous
    assert previous is None or previous.number == generation.number - 1
    return previous and analysis.word_change(previous.words, generation.words, generation.silence)


def first_weight(generation, scale=1.0):
    return scale * next(generation.agent.networks.parameters()).flatten()[0]


def vandal(generation):
    with torch.no_grad():
        for weight in generation.agent.networks.parameters():
            weight.zero_()
    generation.words.clear()
    generation.meanings.clear()
    return torch.rand(()) + np.random.random() + random.random()


def faulty(generation):
    return FAULT["result"]() if FAULT and generation.number == 2 else generation.number


def named(*functions):
    return [f"{__name__}:{function.__name__}" for function in functions]


@pytest.mark.parametrize("game", GAMES)
def test_a_users_measures_are_recorded_and_change_nothing_else(game, tmp_path, generations):
    plain = generations(train(**GAMES[game], out=tmp_path / "plain"))
    measures = named(vandal, own_topsim, own_change, first_weight)
    run = train(**GAMES[game], measures=measures, measures_args={"scale": 2}, out=tmp_path / "measured")
    first, second = measured = generations(run)
    assert [{name: record[name] for name in plain[0]} for record in measured] == plain
    assert first["own_change"] is None and second["own_change"] == second["word_change"]
    assert game == "population" or second["own_topsim"] == (second["topsim"] or 0)
    members = range(GAMES[game].get("population", 1))
    agents = [experiment.load_agent(run, member=member, allow_import=True) for member in members]
    weights = [next(agent.networks.parameters()).flatten()[0].item() for agent in agents]
    assert second["first_weight"] == pytest.approx(2 * np.mean(weights))


def test_a_measure_is_logged_shown_and_evaluated_again(tmp_path, capsys, generations):
    run = train(**SIGNALLING, measures=named(vandal), out=tmp_path)
    values = [record["vandal"] for record in generations(run)]
    shown = "".join(capsys.readouterr())
    assert "vandal" in shown and f"{values[1]:.3g}" in shown and values[0] != values[1]
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    assert [row["measures/vandal"] for row in rows if "measures/vandal" in row] == values
    summary = json.loads((run / "summary.json").read_text())
    for record in summary["generations"]:
        record["vandal"] = 0
    (run / "summary.json").write_text(json.dumps(summary))
    (run / "checksums.json").unlink()
    evaluate.main([str(run), "--allow-import", "--json"])
    assert [record["vandal"] for record in json.loads(capsys.readouterr().out)["generations"]] == values


def test_meanings_name_the_right_rows_of_a_table_that_has_numbers_of_its_own(tmp_path, generations):
    rows = [f"{size},{weight}" for size in (1, 2, 3) for weight in (1, 2, 3)]
    (file := tmp_path / "table.csv").write_text("\n".join(["size,weight", *rows]))
    settings = {key: value for key, value in SIGNALLING.items() if key != "attributes"}
    run = train(**settings, referents=file, measures=named(own_topsim), out=tmp_path / "run")
    assert generations(run)[0]["own_topsim"] == generations(run)[0]["topsim"]


@pytest.mark.parametrize("result", [float("nan"), float("inf"), "high", [1.0], torch.ones(2), 1j], ids=str)
def test_a_result_that_is_not_one_finite_number_is_named(result, tmp_path, monkeypatch):
    monkeypatch.setitem(FAULT, "result", lambda: result)
    with pytest.raises(
        InputError, match=r"The measure faulty returned .* in generation 2. It must return one"
    ):
        train(**SIGNALLING, measures=named(faulty), out=tmp_path)


def test_a_fault_in_a_measure_loses_no_training_of_a_batch(tmp_path, monkeypatch, generations):
    def batch(folder, **more):
        settings = SIGNALLING | {"measures": named(faulty), "generations": 3, **more}
        return train_batch([settings | {"seed": seed, "out": folder / str(seed)} for seed in (1, 2)], "")

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError) as caught:
        patch.setitem(FAULT, "result", lambda: 1 / 0)
        batch(tmp_path / "broken")
    assert "faulty" in [entry.name for entry in caught.traceback]
    assert [len(generations(tmp_path / "broken" / seed)) for seed in "12"] == [2, 2]
    resumed = batch(tmp_path / "broken", resume=True, allow_import=True, allow_changed_code=True)
    assert list(map(generations, resumed)) == list(map(generations, batch(tmp_path / "whole")))
    assert [record["faulty"] for record in generations(resumed[1])] == [1, 2, 3]


def test_untrained_topsim_of_drawn_meanings_is_near_that_of_all(monkeypatch):
    def untrained():
        return measures.untrained_topsim(Lineage(resolve({"scenario": "signalling", "attributes": [40, 40]})))

    drawn = untrained()
    monkeypatch.setattr(measures, "_UNTRAINED_MEANINGS", 1600)
    assert drawn != (whole := untrained()) and drawn == pytest.approx(whole, abs=0.005)
