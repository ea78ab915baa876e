"""Transcripts, the measures that need networks, and playing, on one small lineage that talks."""

import copy
import json
import re

import imageio.v3 as imageio
import numpy as np
import pandas as pd
import pytest
import torch

import analysis
import experiment
from analysis.core.errors import InputError
from analysis.report import write_report
from experiment import evaluate, play
from experiment.iterated import measures, meetings, train
from experiment.iterated.generation_view import GenerationView
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.scenario import Draw
from learners.referential.wire import WalkingWire
from scenarios.referential.scripted import best_moves


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"generations": 2, "first_updates": 50, "later_updates": 10, "evaluation_episodes": 200}
    settings |= {"feedback": "target", "speech_window": 6, "worlds": 128, "never_seen": 1}
    return train(out=tmp_path_factory.mktemp("talking"), **settings)


@pytest.fixture(scope="module")
def lineage(run):
    return Lineage.open(run)


def test_transcripts_add_up_to_the_scores(run, lineage):
    record = lineage.record(2)
    table = pd.read_csv(run / "transcripts/generation-002.episodes.csv.gz")
    words = analysis.load_run(run).words(2)["symbols"].tolist()
    assert table.condition.nunique() == 7
    for condition, rows in table.groupby("condition"):
        assert rows.success.mean() == pytest.approx(record[condition]["success"])
        assert rows["return"].mean() == pytest.approx(record[condition]["return"], abs=1e-3)
        assert rows.episode.nunique() == 200 and ((rows.target == rows.reached) == rows.success).all()
    for target, symbols in zip(table.target, table.symbols, strict=True):
        assert tuple(map(int, symbols.split()))[: len(words[target])] == words[target]

    targets = table.groupby("condition").target.agg(set)
    assert targets["seen"] == set(record["train_kinds"])
    assert targets["held_out"] == targets["held_out_hard"] == set(record["held_out_kinds"])
    assert targets["never_seen"] == set(lineage.never_seen)
    assert record["topsim"] == analysis.topsim(lineage.talk.kinds.values, words)


@pytest.mark.parametrize(("told", "expected"), [(False, 0), (True, 1)])
def test_the_normalised_return_is_zero_if_never_told_and_one_if_told(told, expected, lineage, monkeypatch):
    def scripted_step(wire, actions, step=WalkingWire.step):
        worlds = wire.envs.worlds
        middle = worlds.scenes.landmark_positions.mean(axis=1, keepdims=True).astype(np.float32)
        return step(
            wire, best_moves(worlds, worlds.target_position if told and worlds.time else middle).ravel()
        )

    monkeypatch.setattr(WalkingWire, "step", scripted_step)
    episodes = lineage.scenario.play(
        [lineage.load(1)], lineage.scenario.seats.alone(50), Draw(targets=(1, 4))
    )
    assert episodes.scores["normalised_return"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.no_shortcuts
def test_untrained_networks_show_the_structure_that_is_built_in():
    additive, mlp = (
        measures.untrained_topsim(Lineage(resolve({"learner": name, "attributes": (5, 5), "vocabulary": 8})))
        for name in ("additive", "mlp")
    )
    assert 0.2 < mlp["untrained_topsim"] < mlp["untrained_topsim_p95"] < 1
    assert additive["untrained_topsim_hamming"] > mlp["untrained_topsim_hamming"]


def viewed(lineage, agent):
    return GenerationView(lineage, lineage.generation(2, agent, None))


def test_words_of_separate_networks_are_those_of_one_seat(run, lineage):
    speaker = lineage.load(2)
    pair = torch.nn.ModuleList([speaker[0], lineage.new_pupil(9)[0]])
    assert viewed(lineage, pair).words == viewed(lineage, speaker).words


def test_a_deaf_listener_has_no_causal_influence(lineage):
    agent = lineage.load(2)
    assert measures.causal_influence_uniform(viewed(lineage, agent)) > 0.01
    with torch.no_grad():
        agent[0].listener.meanings.zero_()
    for measure in measures.causal_influence, measures.causal_influence_uniform:
        assert measure(viewed(lineage, agent)) == pytest.approx(0, abs=1e-9)


def test_cross_play_has_guides_in_rows_and_movers_in_columns(run, lineage):
    stored = json.loads((run / "transcripts/cross-play.json").read_text())
    assert stored["generations"] == [1, 2] and np.min(stored["success"]) > 0.55

    agent = lineage.load(2)
    mute = copy.deepcopy(agent)
    with torch.no_grad():
        mute[0].speaker.bias[:, 0] = 1e3
    success = np.array(meetings.cross_play(lineage.scenario, [agent, mute], 100))
    assert success[0].min() > 0.65 and success[1].max() < 0.5


def test_a_language_is_easier_to_teach_than_silence(lineage):
    def ease(speaker):
        return measures.ease_of_teaching(viewed(lineage, speaker), 12)

    mute = lineage.load(2)
    with torch.no_grad():
        mute[0].speaker.bias[:, 0] = 1e3
    assert ease(lineage.load(2)) > 0.5 > 0.4 > ease(mute)


def test_a_person_who_knows_the_words_guides_the_mover(run, lineage):
    names = [lineage.talk.kinds.name(kind) for kind in range(6)]
    words = dict(zip(names, analysis.load_run(run).words(2)["symbols"].tolist(), strict=True))
    silent = [play.guide(run, "", seed=seed) for seed in range(8)]
    spoken = [play.guide(run, " ".join(map(str, words[e.goal])), seed=seed) for seed, e in enumerate(silent)]
    assert sum(e.success for e in spoken) >= max(6, sum(e.success for e in silent) + 2)
    assert "image/gif" in spoken[0]._repr_html_()


def test_interactive_mode(run, monkeypatch, capsys):
    typed = iter(["9", "1111111", "1.1", "q"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    play.main([str(run), "--interactive"])
    said = capsys.readouterr().out
    assert "'9' is not a symbol" in said and "only 6" in said and said.count("The mover went to") == 1


@pytest.mark.parametrize("name", ["clip.gif", "clip.mp4"])
def test_a_clip_of_two_generations(name, run, tmp_path):
    flags = [str(run), "--generations", "1", "2", "--episodes", "1", "--out", str(tmp_path / name)]
    play.main([*flags, "--condition", "never_seen"])
    frames = imageio.imread(tmp_path / name, index=None)
    assert len(frames) >= 26 and not np.array_equal(frames[0], frames[-1])
    with pytest.raises(InputError, match="exists"):
        play.main(flags)


def test_a_missing_generation(run):
    with pytest.raises(InputError, match="from 1 to 2"):
        play.main([str(run), "--generations", "3"])


def test_a_loaded_agent_has_the_stored_words_and_the_stored_decoding(run, lineage):
    agent, words = experiment.load_agent(run), analysis.load_run(run).words()
    assert agent.speak(agent.meanings) == words["symbols"].tolist()
    understood = agent.listen(words["word"]).argmax(1) == words.index
    assert understood.mean() == lineage.record(2)["all"]["decoded"] > 0.6
    assert understood[words["status"] == "seen"].mean() == lineage.record(2)["seen"]["decoded"] == 1


def test_two_runs_side_by_side(run, stored_run, tmp_path, capsys):
    other = train(out=tmp_path / "other", preset="smoke", learner="recurrent", speech_window=6, report=False)
    capsys.readouterr()
    evaluate.main([str(run), "--against", str(other), "--json"])
    found = json.loads(capsys.readouterr().out)
    words = [analysis.load_run(each).words()["word"].tolist() for each in (run, other)]
    assert [list(column.values()) for column in found["words"].values()] == words
    (trained, to_untrained), (to_trained, untrained) = found["cross_play"]
    assert trained > 0.75 > to_trained and max(to_untrained, untrained) < 0.5
    page = write_report([run, other], tmp_path / "both.html").read_text(encoding="utf-8")
    page = re.sub(r'<u class="c\d">|</u>', "", page)  # the colours of a word's parts
    assert f"<td>{words[0][0]}</td><td>{words[1][0]}</td>" in page
    with pytest.raises(InputError, match="cannot play together"):
        evaluate.main([str(run), "--against", str(stored_run)])
    with pytest.raises(InputError, match="whole policy"):
        experiment.load_agent(other).listen(["1"])
