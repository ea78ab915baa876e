"""Large vocabularies, long episodes and many scored episodes are done in parts, with the same results."""

import gzip
import json

import imageio.v3 as imageio
import numpy as np
import pytest
from PIL import Image, ImageSequence

import analysis
from analysis.runs.run import first_episodes
from experiment.core.clips import save_clip
from experiment.iterated import interventions, train, transcripts
from experiment.iterated.generation_view import GenerationView
from experiment.iterated.interventions import Trials
from experiment.iterated.lineage import Lineage
from experiment.iterated.measures import causal_influence, causal_influence_uniform
from experiment.iterated.resolve import resolve
from experiment.iterated.scenario import BRIEF_STEPS, Draw
from experiment.iterated.walking import scenario as walking

SMOKE = {"preset": "smoke", "generations": 1, "steps": 4, "report": False}


@pytest.mark.parametrize("sureness", [0.5, 3, 30])
def test_a_sample_of_symbols_estimates_the_influence_of_all(sureness):
    random = np.random.default_rng(0)
    speaker = np.exp(sureness * random.normal(size=(200, 1000)))
    speaker /= speaker.sum(1, keepdims=True)
    listener, trials = random.dirichlet([0.3] * 5, (200, 1000)), Trials.of(speaker)
    reactions = np.take_along_axis(listener, trials.symbols[..., None], 1)
    assert trials.symbols.shape == (200, 100)
    for weights, exact in (trials.own, speaker), (trials.uniform, np.full(1000, 0.001)):
        expected = analysis.causal_influence(exact, listener)
        assert analysis.causal_influence(weights, reactions) == pytest.approx(expected, rel=0.04, abs=0.003)


@pytest.mark.parametrize("game", [{"steps": 3}, {"scenario": "signalling"}], ids=str)
def test_each_game_forces_the_symbols_that_were_sampled(game, monkeypatch):
    lineage = Lineage(resolve({**game, "vocabulary": 150, "learner": "mlp"}))
    agent = lineage.new_pupil(1)
    for weight in agent.parameters():
        weight.data *= 8

    def influences():
        generation = GenerationView(lineage, lineage.generation(1, agent, None))
        return causal_influence(generation), causal_influence_uniform(generation)

    sampled = influences()
    monkeypatch.setattr(interventions, "_MOST", 150)
    exact = influences()
    assert sampled == pytest.approx(exact, rel=0.1) and sampled != exact and min(exact) > 0.01


def test_scoring_in_chunks_changes_no_score_or_row(tmp_path, monkeypatch, generations):
    whole = train(out=tmp_path / "whole", **SMOKE)
    monkeypatch.setattr(walking, "_WORLDS_AT_ONCE", (30, 30))
    monkeypatch.setattr(transcripts, "_ROWS_AT_ONCE", 7)
    runs = whole, train(out=tmp_path / "parts", **SMOKE)
    for name in "seen", "held_out", "all":
        assert generations(runs[0])[0][name] == pytest.approx(generations(runs[1])[0][name])
    texts = [
        gzip.decompress((run / "transcripts/generation-001.episodes.csv.gz").read_bytes()) for run in runs
    ]
    first, second = ([row for row in text.splitlines() if b"scrambled" not in row] for text in texts)
    assert first == second and len(first) > 500
    run = analysis.load_run(whole)
    assert first_episodes(run, 1, 9).equals(run.episodes(1, "all").head(9))


def test_a_runs_clip_skips_steps_of_a_long_episode_and_shows_its_end(monkeypatch):
    monkeypatch.setattr(walking, "draw_wire", lambda wire: wire.envs.worlds.time)
    lineage = Lineage(resolve({"steps": 200}))
    playing = [lineage.new_pupil(1)], lineage.scenario.seats.alone(1), Draw(), range(1)
    brief = set(lineage.scenario.frames(*playing, brief=True))
    assert len(brief) == 1 + BRIEF_STEPS and {0, 200} <= brief
    assert set(lineage.scenario.frames(*playing)) == set(range(201))


@pytest.mark.parametrize("suffix", [".gif", ".mp4"])
def test_a_clip_takes_each_frame_before_the_next_is_drawn(suffix, tmp_path):
    def frames():
        canvas = np.zeros((16, 16, 3), np.uint8)
        for shade in 0, 100, 200:
            canvas[:] = shade
            yield canvas

    save_clip(tmp_path / f"clip{suffix}", frames())
    shades = [frame.mean() for frame in imageio.imiter(tmp_path / f"clip{suffix}")]
    assert shades == pytest.approx([0, 100, 200], abs=8)


def test_a_gif_shows_each_frame_exactly_and_a_repeated_one_for_longer(tmp_path):
    frames = np.full((4, 30, 40, 3), 255, np.uint8)
    frames[1:3, 5:9, 7:20] = 0, 0, 0
    frames[3, 20:, 2] = 200, 16, 48
    frames[3, 1, 30] = 255, 255, 254  # the least of changes
    save_clip(tmp_path / "clip.gif", iter(frames))
    with Image.open(tmp_path / "clip.gif") as clip:
        shown = [
            (np.array(each.convert("RGB")), each.info["duration"]) for each in ImageSequence.Iterator(clip)
        ]
        assert clip.info["loop"] == 0
    assert [duration for _, duration in shown] == [120, 250, 120]
    assert np.abs(np.array([pixels for pixels, _ in shown], int) - frames[[0, 1, 3]]).max() <= 1


def test_a_summary_that_is_written_record_by_record_is_plain_indented_json(tmp_path):
    train(out=tmp_path, **SMOKE | {"generations": 3})
    text = (tmp_path / "summary.json").read_text()
    assert text == json.dumps(summary := json.loads(text), indent=2) + "\n"
    assert [record["generation"] for record in summary["generations"]] == [1, 2, 3]


def test_a_resumed_run_may_score_on_fewer_episodes(tmp_path, generations):
    train(out=tmp_path, **SMOKE)
    train(out=tmp_path, resume=True, generations=2, evaluation_episodes=10)
    assert [record["seen"]["episodes"] for record in generations(tmp_path)] == [100, 10]
