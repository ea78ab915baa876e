"""Meanings that are points in a space: tables of numbers, a need, rewards by distance, and efficiency."""

import numpy as np
import pandas as pd
import pytest
import torch

import analysis
from analysis import colour, figures
from analysis.core.errors import InputError
from examples.complexity_penalty import complexity
from examples.sequences import ROUTES, Routes, edit_topsim
from experiment import load_agent
from experiment.files.referent_files import read_referents
from experiment.files.referent_rows import Reading
from experiment.iterated import train
from experiment.study import run_study
from learners.core.interaction import Interaction
from scenarios.signalling.game import Game
from tests.toy_lineages import BRIEF, OUTSIDE, WALKING

POINTS = pd.DataFrame(np.random.default_rng(0).random((40, 2)) * [10, 4], columns=["pitch", "length"]).round(
    3
)
NAMING = {"scenario": "signalling", "task": "locate", "message_length": 1, "vocabulary": 6, "train_kinds": 40}
NAMING |= {"generations": 1, "first_updates": 300, "learning_rate": 0.01, "width": 16, "worlds": 128}
NAMING |= {"symbol_entropy": 0.02, "blur": 1.0, "report": False}


def saved(tmp_path, table=POINTS, name="tones.csv", **options):
    table.to_csv(tmp_path / name, **{"index": False} | options)
    return tmp_path / name


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tones")
    return analysis.Run(train(out=folder / "run", referents=saved(folder), **NAMING | {"report": True}))


@pytest.mark.parametrize(
    "options",
    [{}, {"index": True}, {"sep": ";", "decimal": ","}, {"header": False}, {"header": False, "sep": " "}],
    ids=str,
)
def test_a_table_of_numbers_is_read_as_it_is_saved(options, tmp_path):
    referents = read_referents(saved(tmp_path, **options), Reading()).referents
    assert np.array_equal(referents.vectors, POINTS) and referents.are_points


def test_other_columns_are_names_or_must_be_chosen(tmp_path):
    named = POINTS.assign(tone=[f"t{n}" for n in range(40)])
    assert read_referents(saved(tmp_path, named), Reading()).referents.name(3) == "t3"
    path = saved(tmp_path, named.assign(loudness=np.arange(40) % 7, family=["a", "b"] * 20))
    with pytest.raises(InputError, match="--referent-numbers"):
        read_referents(path, Reading())
    chosen = read_referents(path, Reading(numbers=["Loudness", "pitch"], attributes=["family"])).referents
    assert chosen.axes == ["loudness", "pitch"] and chosen.names == {"family": ["a", "b"]}


@pytest.mark.quick
def test_words_come_to_cover_regions(run):
    seen, last = run.scores.iloc[0], run.generations.iloc[-1]
    assert seen["success"] > seen["baseline"] + 0.3 and last["inefficiency"] < 0.25 < last["complexity"]
    topsim = analysis.topsim(POINTS, run.words()["symbols"], meaning_distance="euclidean")
    assert last["topsim"] == pytest.approx(topsim) == run.structure().loc["topsim", "value"] and topsim > 0.3
    found = analysis.efficiency(load_agent(run.path).word_probabilities(), analysis.blur(POINTS, 1))
    assert (last["complexity"], last["accuracy"]) == pytest.approx((found.complexity, found.accuracy))
    page = (run.path / "report.html").read_text()
    assert (
        "Which word covers which region" in page and "beside the bound" in page and "is undefined" not in page
    )


def test_the_reward_falls_with_the_distance_in_the_tables_own_units(run):
    episodes = run.episodes(condition="seen")
    gaps = POINTS.to_numpy()[episodes["target"]] - POINTS.to_numpy()[[each for (each,) in episodes["answer"]]]
    rewards = np.exp(-run.settings["distance_decay"] * np.square(gaps).sum(1))
    assert (
        np.allclose(episodes["return"], rewards, atol=1e-4)
        and (episodes["success"] == (rewards >= 0.5)).all()
    )


def test_an_agent_speaks_about_vectors_that_it_never_met(run):
    agent = load_agent(run.path)
    assert (
        agent.speak(POINTS.to_numpy() + 1e-6)
        == agent.speak(agent.meanings)
        == agent.speak(POINTS.iloc[:, ::-1])
    )
    assert np.allclose(agent.word_probabilities(POINTS), agent.word_probabilities(), atol=1e-5)
    assert agent.word_probabilities([[5.5, 2]]).argmax() == agent.speak([[5.5, 2]])[0][0]
    with pytest.raises(InputError, match="has 2 numbers, and not 3"):
        agent.speak([[1.0, 2.0, 3.0]])
    with pytest.raises(InputError, match="but not 'length'"):  # by their order, the two would change places
        agent.speak([{"lenght": 2.0, "pitch": 5.5}])


@pytest.mark.parametrize("game", [WALKING | {"speech_window": 1}, OUTSIDE], ids=["walking", "outside"])
def test_any_agent_with_words_of_one_symbol_gives_their_probabilities(game, tmp_path):
    agent = load_agent(train(out=tmp_path, **game | {"generations": 1}), allow_import=True)
    if len(agent.speak(agent.meanings)[0]) > 1:
        with pytest.raises(InputError, match="Only words of one symbol"):
            agent.word_probabilities()
    else:
        likeliest = agent.word_probabilities().argmax(1).tolist()
        assert likeliest == [(*word, 0)[0] for word in agent.speak(agent.meanings)]


@pytest.mark.parametrize("source", ["often", "need.csv", "named.csv", "need.npy"])
def test_targets_follow_the_need(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"colour": list("baabb"), "shape": list("yxyxy"), "often": [3, 1, 0, 2, 4]})
    saved(tmp_path, table[["often"]], "need.csv", header=False)
    saved(
        tmp_path, pd.DataFrame({"referent": ["b y", "a x", "b x", "a y"], "need": [7, 1, 2, 0]}), "named.csv"
    )
    np.save("need.npy", table["often"])
    path = saved(tmp_path, table if source == "often" else table[["colour", "shape"]])
    settings = BRIEF | {
        "scenario": "signalling",
        "evaluation_episodes": 3000,
        "train_kinds": 4,
        "generations": 1,
    }
    run = analysis.Run(train(out="run", referents=path, need=source, **settings))
    shares = np.bincount(run.episodes(condition="seen")["target"]) / 3000
    assert shares == pytest.approx([0.1, 0, 0.2, 0.7], abs=0.03) and run.chance == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"need": "short.csv"}, "39 weights, but there are 40"),
        ({"need": "negative.csv"}, "negative need"),
        ({"need": "absent"}, "no file, and no column"),
        ({"need": "pitch", "power_law": 1}, "Give only one"),
        ({"message_length": 2}, "--blur needs the probability of every word"),
        ({"hard_distractors": True}, "hard_distractors need"),
        ({"referents": None, "blur": None}, "need referents that are vectors"),
        ({"referents": "colour-chips", "need": "capacity"}, "Give their --namings"),
    ],
    ids=str,
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(settings, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, pd.DataFrame({"need": [1] * 39}), "short.csv")
    saved(tmp_path, pd.DataFrame({"need": [1] * 39 + [-1]}), "negative.csv")
    with pytest.raises(InputError, match=message):
        train(out="run", **NAMING | {"referents": saved(tmp_path)} | settings)
    assert not (tmp_path / "run").exists()


def test_a_listener_never_locates_among_withheld_points(tmp_path):
    run = analysis.Run(
        train(out=tmp_path / "run", referents=saved(tmp_path), **NAMING | BRIEF | {"train_kinds": 20})
    )
    answers = {each for (each,) in run.episodes(condition="seen")["answer"]}
    assert answers <= set(run.generations["train_kinds"].iloc[-1])
    assert (
        Game(referents=read_referents(tmp_path / "tones.csv", Reading()).referents, task="locate").guess
        is None
    )


def test_the_penalty_is_the_complexity_and_lowers_it_in_a_claim(tmp_path):
    logits = torch.randn(40, 1, 6, generator=torch.Generator().manual_seed(0))
    expected = analysis.efficiency(logits[:, 0].softmax(1), np.eye(40)).complexity
    assert complexity(Interaction(logits=logits), weight=1).item() == pytest.approx(expected, abs=1e-5)
    design = {
        "seeds": [0, 1, 2],
        "settings": NAMING
        | {"referents": str(saved(tmp_path)), "first_updates": 100, "evaluation_episodes": 200},
        "conditions": {"free": {}, "penalised": {"losses": [complexity], "losses_args": {"weight": 0.2}}},
        "claims": [{"measure": "complexity", "higher": "free", "lower": "penalised"}],
    }
    study = analysis.load_study(run_study(design, out=tmp_path / "study"))
    by_seed = study.final.pivot(index="seed", columns="condition", values="complexity")
    lowered = by_seed["free"] - by_seed["penalised"]
    assert lowered.min() > 0 and study.claims["difference"].iloc[0] == pytest.approx(lowered.mean())


def test_a_colour_chain_stands_beside_peoples_languages(tmp_path):
    rows, hues = colour.grid().T
    answers = [
        pd.DataFrame({"chip": range(1, 331), "message": words, "language": name})
        for name, words in {
            "lightness": [f"w{n}" for n in rows // 4],
            "hue": [f"w{n}" for n in hues // 11],
        }.items()
    ]
    path = saved(tmp_path, pd.concat(answers), "namings.csv")
    settings = {"generations": 2, "first_updates": 150, "later_updates": 100, "listener_updates": 50}
    folder = train(
        out=tmp_path / "run", preset="colour", namings=path, namings_args={"by": ["language"]}, **settings
    )
    run, naming = analysis.Run(folder), load_agent(folder).word_probabilities()
    nearest = min(
        analysis.gnid(naming, each) for each in analysis.load_namings(path, by=["language"]).values()
    )
    assert run.generations["gnid_to_people"].iloc[-1] == pytest.approx(nearest)
    path.unlink()
    assert "the 2 human languages have" in (folder / "report.html").read_text()
    assert len(figures.efficiency_plane(run).axes[0].collections[0].get_offsets()) == 2
    assert len(figures.regions(run).axes[0].texts) == run.words()["word"].nunique()


def test_a_game_of_sequences_is_measured_by_edit_distance(tmp_path):
    settings = {"generations": 1, "first_updates": 300, "report": False}
    run = analysis.Run(train(out=tmp_path, scenario=Routes, measures=[edit_topsim], **settings))
    routes = [tuple(step for step in route if step) for route in ROUTES]
    expected = analysis.topsim(routes, run.words()["symbols"], meaning_distance="edit")
    assert len(set(routes)) == 4 + 16 + 64 and run.generations["edit_topsim"].iloc[0] == pytest.approx(
        expected
    )
    assert run.scores["return"].iloc[0] > 0.6
