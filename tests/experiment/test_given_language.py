"""--language: a founder that is taught a table or a ready-made language, and what keeps it from drifting."""

import json
from itertools import product

import pandas as pd
import pytest
import torch

import analysis
import experiment
from analysis import InputError
from analysis.report import write_paper
from experiment.iterated import train
from experiment.iterated.given.language import _cross_entropy, matching
from experiment.study import run_study
from learners.core.interaction import Interaction

TINY = {"generations": 1, "first_updates": 1, "worlds": 32, "evaluation_episodes": 50, "report": False}
SIGNALLING = TINY | {"scenario": "signalling"}
ANIMALS, SIZES = ["ant", "bee", "cat"], ["big", "wee"]


def table(path, rows, header="animal,size,message"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


@pytest.fixture
def syllables(tmp_path):
    parts = {"ant": "ka", "bee": "mo", "cat": "ru", "big": "li", "wee": "ne"}
    return table(
        tmp_path / "words.csv", [(a, s, f"{parts[a]} {parts[s]}") for a, s in product(ANIMALS, SIZES)]
    )


def record(run, generation=1):
    return analysis.Run(run).generations.loc[generation]


def test_the_language_score_is_the_share_of_matching_symbols():
    words = {0: [(1, 2)], 1: [(1, 3)], 2: [(4, 5, 6)]}
    assert matching(words, [(1, 2), (3, 1), (4, 5)]) == (2 + 0 + 2) / 7
    assert matching({0: [(1, 2)]}, [(1, 2, 3, 0, 0)], silence=0) == 2 / 3
    assert matching({0: [(1, 2), (2, 1)], 1: [(3, 3)]}, [(2, 1), (3, 4)]) == (2 + 2 + 1) / 6


def test_fifteen_rows_of_a_regular_language_are_learnt_before_play(tmp_path):
    rows = [(a, b, f"{a} {5 + b}") for a, b in product(range(5), repeat=2) if (a + b) % 5 < 3]
    language = table(tmp_path / "words.csv", rows, "a,b,message")
    run = train(**SIGNALLING, language=language, out=tmp_path / "run")
    assert len(rows) == 15 and record(run)["language_score_before_play"] >= 0.95
    assert experiment.load_agent(run).speak([(0, 1), (4, 1)]) == [(0, 6), (4, 6)]


@pytest.mark.parametrize(
    "game", [{"scenario": "signalling"}, {"scenario": "signalling", "learner": "gru"}, {}]
)
def test_a_table_gives_the_game_its_attributes_and_keeps_its_spelling(tmp_path, syllables, game):
    run = train(**TINY, **game, language=syllables, founder_imitation=60, out=tmp_path / "run")
    words = analysis.Run(run).words().set_index("name")["word"]
    assert words["bee wee"] == "mo ne" and words["cat big"] == "ru li" and len(words) == 6
    assert record(run)["language_score"] == 1
    syllables.unlink()  # The run has its own copy.
    agent = experiment.load_agent(
        train(resume=True, out=run, generations=2, later_updates=60) if not game else run, 1
    )
    assert agent.speak(["ant big"]) == [agent.read_word("ka li")]


def test_letters_make_words_of_unequal_length(tmp_path):
    rows = [("ant", "big", "kal"), ("ant", "wee", "k"), ("bee", "big", "moal"), ("bee", "wee", "mo")]
    run = analysis.Run(train(**SIGNALLING, language=table(tmp_path / "w.csv", rows), out=tmp_path / "run"))
    assert run.words()["word"].tolist() == ["kal", "k", "moal", "mo"] and run.settings["variable_length"]


def test_a_table_may_name_some_of_a_given_games_meanings(tmp_path):
    rows = [("square", "blue", "12"), ("circle", "red", "03"), ("star", "red", "33")]
    language = table(tmp_path / "w.csv", rows, "shape,colour,message")
    run = train(**SIGNALLING, attributes=[5, 5], language=language, out=tmp_path / "run")
    assert experiment.load_agent(run).speak(["blue square", "red circle"]) == [(1, 2), (0, 3)]
    assert len(analysis.Run(run).kinds) == 25


def test_a_meanings_words_are_taught_by_their_shares_of_its_rows(tmp_path):
    rows = [(a, s, f"{a[0]}{s[0]}") for a, s in product(ANIMALS[:2], SIZES) for _ in range(3)]
    rows += [(a, s, f"{s[0]}{a[0]}x") for a, s in product(ANIMALS[:2], SIZES)]
    firsts = []

    def spy(interaction):
        firsts.append(interaction.logits[interaction.kinds == 1, 0].softmax(1).mean(0).detach())

    settings = {"learner": "gru", "imitation_smoothing": 0.0, "losses": [spy], "founder_imitation": 80}
    with pytest.warns(UserWarning, match="returned None"):
        run = train(**SIGNALLING, **settings, language=table(tmp_path / "w.csv", rows), out=tmp_path / "run")
    (a,), (w,) = map(experiment.load_agent(run).read_word, "aw")
    assert [firsts[-1][a], firsts[-1][w]] == pytest.approx([0.75, 0.25], abs=0.05)


def test_never_seen_rows_are_scored_but_not_taught(tmp_path):
    settings = {"attributes": [4, 4], "vocabulary": 30, "never_seen": 6, "train_kinds": 10}
    run = train(**SIGNALLING, **settings, language="random", out=tmp_path / "run")
    assert record(run)["taught_language_score_before_play"] == 1
    assert 10 / 16 <= record(run)["language_score_before_play"] < 12 / 16


def test_a_founder_may_be_taught_only_some_rows(tmp_path):
    run = train(**SIGNALLING, language="random", taught_kinds=5, same_agent=True, out=tmp_path / "run")
    assert record(run)["taught_language_score_before_play"] == 1 and record(run)["language_score"] < 0.4


@pytest.mark.parametrize(
    ("name", "arguments", "low", "high"),
    [
        ("regular", {}, 0.99, 1),
        ("regular", {"exceptions": 0.2}, 0.4, 0.8),
        ("shuffled", {}, -0.2, 0.2),
        ("random", {}, -0.2, 0.2),
    ],
)
def test_ready_made_languages_have_their_structure(tmp_path, name, arguments, low, high):
    run = train(**SIGNALLING, language=name, language_args=arguments, train_kinds=25, out=tmp_path / "run")
    assert record(run)["language_score"] == 1 == record(run)["expressivity"]
    assert low <= record(run)["topsim"] <= high


def test_a_stored_runs_ready_made_language_stays_the_same(tmp_path):
    """A run makes its language again from its seed, so any change would change its scores."""
    settings = {"attributes": [2, 2], "train_kinds": 4, "language_args": {"symbols": "syllables"}}
    run = train(**SIGNALLING, **settings, language="regular", out=tmp_path / "run")
    assert analysis.Run(run).words()["word"].tolist() == ["lome", "lopo", "home", "hopo"]


def test_supervision_counts_the_words_that_begin_as_the_speaker_did():
    logits = torch.randn(2, 2, 3, generator=torch.Generator().manual_seed(0))
    played = Interaction(logits=logits, sent=torch.tensor([[1, 0], [0, 0]]), spoken=torch.ones(2, 2).bool())
    words, log_probs = torch.tensor([[[1, 2], [2, 1]], [[-1, -1], [-1, -1]]]), logits[0].log_softmax(1)
    assert _cross_entropy(played, words) == pytest.approx(-(log_probs[0, 1:].mean() + log_probs[1, 2]) / 2)


@pytest.mark.parametrize(
    "game", [{"scenario": "signalling", "symbol_entropy": 2.0}, {"symbol_entropy": 1.0, "speech_cost": 1.0}]
)
def test_supervision_holds_a_language_that_play_would_lose(tmp_path, syllables, game):
    settings = (
        TINY
        | game
        | {"language": syllables, "first_updates": 60, "founder_imitation": 30, "learning_rate": 0.05}
    )
    free, held = (train(**settings, supervision=weight, out=tmp_path / str(weight)) for weight in (0, 5))
    assert record(free)["language_score"] < 0.8 and record(held)["language_score"] == 1


def test_supervision_can_keep_to_a_schedule(tmp_path, syllables):
    settings = {"first_updates": 7, "log_every": 1, "supervision": 1.0, "supervision_every": 3}
    run = analysis.Run(train(**SIGNALLING | settings, language=syllables, out=tmp_path / "run"))
    assert run.training.dropna(subset="losses/supervision_loss")["charts/update"].tolist() == [1, 4, 7]


def test_seeded_pupils_go_on_from_their_weights_before_play(tmp_path):
    settings = SIGNALLING | {
        "language": "regular",
        "generations": 3,
        "first_updates": 30,
        "later_updates": 30,
    }
    settings |= {"hand_over": "seeded", "learning_rate": 0.2, "founder_imitation": 30}
    unmoved = analysis.Run(train(**settings, language_imitation=0, out=tmp_path / "none")).generations
    assert unmoved["language_score_before_play"].nunique() == 1
    assert unmoved["language_score"].max() < unmoved["language_score_before_play"].min()
    whole = train(**settings, out=tmp_path / "whole")
    resumed = train(
        resume=True, generations=3, out=train(**settings | {"generations": 2}, out=tmp_path / "part")
    )
    scores = [analysis.Run(run).generations.filter(like="language") for run in (whole, resumed)]
    pd.testing.assert_frame_equal(*scores)
    assert scores[0]["language_score_before_play"].nunique() > 1


def test_a_study_of_languages_has_their_scores_a_report_and_methods(tmp_path, syllables):
    study = {
        "seeds": [0, 1, 2],
        "settings": SIGNALLING | {"founder_imitation": 40, "attributes": [3, 2]},
        "conditions": {"table": {"language": syllables}, "few": {"language": "random", "taught_kinds": 2}},
        "claims": [{"measure": "language_score", "higher": "table", "lower": "few"}],
    }
    folder = run_study(study, out=tmp_path / "study", processes=1)
    assert analysis.load_study(folder).claims["difference"][0] > 0.4
    methods = (write_paper(folder) / "methods.md").read_text()
    assert (
        "taught the language in words.csv" in methods
        and "a random language, for 2 of its 6 meanings" in methods
    )
    assert json.loads((folder / "cells/table/seed-1/config.json").read_text())["language"]["words"][0] == [
        "ka",
        "li",
    ]
    syllables.write_text(syllables.read_text().replace("ka", "ko"))
    with pytest.raises(InputError, match="language of the condition 'table' have changed"):
        run_study(study, out=folder, resume=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"language": "regullar"}, "no language 'regullar'. Give a table's file, or regular"),
        ({"attributes": [3, 2, 2]}, "has the attributes animal, size, but the game has 3"),
        ({"attributes": [2, 2]}, "has 3 values of animal"),
        ({"taught_kinds": 6}, "to 4 of the training kinds. For more, raise --train-kinds"),
        ({"language": pd.DataFrame({"a": [1], "message": ["x"]})}, "Save the table"),
        ({"vocabulary": 3}, "need a vocabulary of 5"),
        ({"message_length": 3}, "The word 'ka li' for ant big has 2 symbols, but a word here has 3"),
        ({"language_args": {"exceptions": 0.1}}, "has no argument 'exceptions'"),
        ({"language_args": {"message": "word"}}, "go in --language-args"),
        ({"language": "regular", "language_args": {"exceptions": 2}}, "cannot take that exceptions"),
        ({"language": "regular", "vocabulary": 2, "message_length": 2}, "needs words of 6 symbols"),
        ({"language": None, "supervision": 1.0}, "--supervision has no effect here"),
        ({"hand_over": "seeded", "hand_over_args": {"steps": 1}}, "--hand-over-args has no effect"),
    ],
)
def test_a_language_that_cannot_be_taught_is_refused(tmp_path, syllables, settings, message):
    with pytest.raises(InputError, match=message):
        train(**SIGNALLING | {"language": syllables} | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_row_without_a_word_is_refused(tmp_path):
    rows = [("ant", "big", "ka"), ("ant", "wee", ""), ("bee", "big", "mo"), ("bee", "wee", "mu")]
    with pytest.raises(InputError, match="no word for ant wee"):
        train(**SIGNALLING, language=table(tmp_path / "w.csv", rows), out=tmp_path / "run")


@pytest.mark.parametrize("colours", [["red", "green", "blue"], ["red", "blue"]])
def test_a_whole_table_orders_its_meanings_whatever_they_are_called(tmp_path, colours):
    rows = [
        (shape, colour, shape[0] + colour[0])
        for shape in ("circle", "square", "triangle")
        for colour in colours
    ]
    language = table(tmp_path / "w.csv", rows, "shape,colour,message")
    run = analysis.Run(train(**SIGNALLING, language=language, founder_imitation=1, out=tmp_path / "run"))
    assert (
        run.kinds.iloc[0].to_dict() == {"shape": "circle", "colour": "blue"}
        and run.kinds.columns[0] == "shape"
    )
