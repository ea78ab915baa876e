"""Chains of links: any class that learns from a table of words, networks, and a Bayesian learner."""

import json

import numpy as np
import pandas as pd
import pytest

import analysis
import experiment
from analysis import InputError, figures
from analysis.report import __main__ as report_command
from analysis.report import write_paper
from examples.bayesian_learner import Bayesian
from experiment import evaluate
from experiment.iterated import train
from experiment.study import run_study

GAME = {"scenario": "signalling", "attributes": [3, 3], "generations": 3, "report": False}


class Rote:
    """Keeps what it is taught, and says one word for all else. It adds its lessons to the file `log`."""

    def __init__(self, log=None, filler=(0, 0)):
        self.log, self.filler = log, filler

    def learn(self, meanings, words):
        self.words = dict(zip(meanings, words, strict=True))
        if self.log:
            with open(self.log, "a") as file:  # noqa: PTH123
                file.write(json.dumps([meanings, words]) + "\n")

    def speak(self, meanings):
        return [self.words.get(meaning, self.filler) for meaning in meanings]


class Listening(Rote):
    def listen(self, words, candidates):
        return np.array([[self.words.get(each) == word for each in candidates] for word in words], float)


class Picking(Rote):
    def listen(self, words, candidates):
        return [next((each for each in candidates if self.words.get(each) == word), None) for word in words]


def lessons(log):
    pairs = map(json.loads, log.read_text().splitlines())
    return [dict(zip(map(tuple, meanings), map(tuple, words), strict=True)) for meanings, words in pairs]


def test_a_link_is_taught_its_predecessors_words_through_the_bottleneck(tmp_path):
    log = tmp_path / "log"
    settings = {"learner": Rote, "learner_args": {"log": str(log)}, "never_seen": 2, "taught_kinds": 4}
    folder = train(**GAME | {"report": True}, **settings, out=tmp_path / "run")
    run, taught = analysis.Run(folder), lessons(log)
    meanings = experiment.load_agent(folder).meanings  # which needs no code of the link's
    assert list(map(len, taught)) == [4] * 3
    for number, lesson in enumerate(taught, 1):
        assert {run.words(number)["status"][meanings.index(each)] for each in lesson} == {"seen"}
        assert experiment.load_agent(folder, max(1, number - 1)).speak(lesson) == list(lesson.values())
    assert run.generations["lesson_recall"].eq(1).all() and run.generations["word_change"][2:].notna().all()
    assert run.scores["success"].isna().all() and run.episodes().empty
    page = (folder / "report.html").read_text()
    assert "did not listen" in page and "could not be read" not in page and "Cross-play" not in page
    assert "each a new link: Rote" in (write_paper(folder) / "methods.md").read_text()


@pytest.mark.parametrize("link", [Listening, Picking])
@pytest.mark.parametrize(("task", "chance"), [("reconstruct", 1 / 6), ("discriminate", 1 / 4)])
def test_a_link_that_listens_is_scored_beside_a_baseline(tmp_path, link, task, chance, capsys):
    folder = train(**GAME | {"generations": 1, "report": True}, learner=link, task=task, out=tmp_path / "run")
    scores = analysis.Run(folder).scores.set_index("condition")
    assert scores.loc["seen", ["success", "decoded"]].tolist() == [1, 1]
    assert scores.loc["seen", "baseline"] < chance + 0.05 > scores.loc["held_out", "success"]
    assert analysis.Run(folder).episodes(1, "seen")["success"].all()
    assert "could not be read" not in (folder / "report.html").read_text()
    capsys.readouterr()
    evaluate.main([str(folder), "--json"])
    again = json.loads(capsys.readouterr().out)["generations"]
    assert again == json.loads((folder / "summary.json").read_text())["generations"]


def test_a_meaning_without_a_word_is_counted_and_not_handed_on(tmp_path):
    log = tmp_path / "log"
    arguments = {"log": str(log), "filler": None}
    folder = train(**GAME | {"report": True}, learner=Listening, learner_args=arguments, out=tmp_path / "run")
    first, second, _ = lessons(log)
    assert second.items() < first.items()
    assert analysis.Run(folder).generations["unanswered"][1] == pytest.approx(3 / 9)
    assert "gave no word for" in (folder / "report.html").read_text()


def test_a_word_for_which_a_listener_picks_nothing_is_counted(tmp_path):
    class HardOfHearing(Picking):
        def listen(self, words, candidates):
            return [None, *super().listen(words, candidates)[1:]]

    settings = GAME | {"generations": 1, "train_kinds": 9, "language": "regular", "report": True}
    folder = train(**settings, learner=HardOfHearing, out=tmp_path / "run")
    assert analysis.Run(folder).generations["unpicked"][1] == pytest.approx(1 / 9)
    assert "picked no meaning for 11.1%" in (folder / "report.html").read_text()


def test_a_resumed_chain_of_several_kinds_equals_an_unbroken_one(tmp_path):
    settings = GAME | {"links": ["mlp", Rote, "gru"], "links_args": {"steps": 60, "gru.width": 16}}
    whole = train(**settings | {"generations": 4}, out=tmp_path / "whole")
    part = train(**settings | {"generations": 2}, out=tmp_path / "part")
    train(resume=True, out=part, generations=4, links=settings["links"])
    tables = [analysis.Run(run).generations.drop(columns="seconds") for run in (whole, part)]
    pd.testing.assert_frame_equal(*tables)
    records = json.loads((whole / "summary.json").read_text())["generations"]
    assert [each["link"] for each in records] == ["mlp", "Rote", "gru", "mlp"]
    assert tables[0]["lesson_recall"].eq(1).all() and records[0]["seen"]["success"] == 1


def test_a_network_link_extends_a_regular_language_and_not_a_shuffled_one(tmp_path):
    settings = GAME | {"attributes": [5, 5], "generations": 1, "links": ["mlp"], "train_kinds": 20}
    regular, shuffled = (
        analysis.Run(train(**settings, language=name, out=tmp_path / name)).generations.loc[1]
        for name in ("regular", "shuffled")
    )
    assert regular["language_score"] > 0.95 and shuffled["language_score"] < 0.9
    assert regular["lesson_recall"] == shuffled["lesson_recall"] == 1


def test_a_chain_of_bayesian_samplers_settles_on_its_prior(tmp_path):
    """Each of a word's 40 places is a chain of its own, over the 16 ways to give 4 meanings 2 symbols."""
    game = {"attributes": [2, 2], "vocabulary": 2, "message_length": 40, "generations": 50, "train_kinds": 4}
    settings = {"learner": Bayesian, "taught_kinds": 1, "evaluation_episodes": 2}
    run = analysis.Run(train(**GAME | game | settings, out=tmp_path / "run"))
    spoken = [np.array(run.words(number)["symbols"].tolist()).T @ [8, 4, 2, 1] for number in range(6, 51)]
    shares = np.bincount(np.concatenate(spoken), minlength=16) / (40 * 45)
    prior = np.array(
        [4 if way in (0b0000, 0b1111, 0b0011, 0b1100, 0b0101, 0b1010) else 1 for way in range(16)]
    )
    assert shares == pytest.approx(
        prior / prior.sum(), abs=0.025
    )  # The shares start at 1/16, and end at 1/34 or 4/34.


def test_links_and_networks_share_a_study_and_a_page_with_a_table(tmp_path):
    study = {
        "seeds": [0, 1, 2],
        "settings": GAME | {"first_updates": 3, "later_updates": 2, "language": "regular"},
        "conditions": {"rote": {"learner": Rote}, "links": {"links": ["additive"]}, "play": {}},
        "claims": [{"measure": "language_score", "higher": "links", "lower": "rote"}],
    }
    folder = run_study(study, out=tmp_path / "study", processes=1)
    assert analysis.load_study(folder).claims["verdict"].tolist() == ["held"]
    assert "could not be read" not in (folder / "report.html").read_text() and write_paper(folder).is_dir()

    brought = tmp_path / "<b>made-up.csv"
    rows = [
        f"{c},{g},{a},{b},{'xy'[a] + 'uv'[b * g]}"
        for c in "AB"
        for g in (0, 1)
        for a in (0, 1)
        for b in (0, 1)
    ]
    brought.write_text("\n".join(["chain,generation,colour,shape,message", *rows]))
    chains = analysis.load_chains({"table": brought, "study": folder})
    assert chains.groupby("source", sort=False)["chain"].nunique().to_dict() == {
        "table": 2,
        **dict.fromkeys(["study, rote", "study, links", "study, play"], 3),
    }
    own = chains[chains["source"] == "table"]
    assert (
        own["distinct_words"].tolist() == [2, 4] * 2
        and own["transmission_error"].dropna().tolist() == [0.25] * 2
    )
    stored = analysis.load_study(folder).results.query("condition == 'links'")["topsim"]
    assert chains.loc[chains["source"] == "study, links", "topsim"].tolist() == pytest.approx(stored.tolist())
    assert len(figures.sources(chains).legends[0].texts) == 4
    assert report_command.main([str(folder), str(brought), "--out", str(tmp_path / "page.html")]) == 0
    assert "2 chains of &lt;b&gt;made-up.csv" in (tmp_path / "page.html").read_text()


class Mute:
    def learn(self, meanings, words):
        pass


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": Rote, "scenario": "iterated"}, "Give --scenario signalling"),
        ({"learner": Mute}, "The link Mute has no speak"),
        ({"links": ["mpl"]}, "no link 'mpl'. Choose language-model, person"),
        ({"links": ["mlp"], "learner": "gru"}, "--learner has no effect beside --links"),
        ({"links": ["mlp"], "links_args": {"step": 3}}, "mlp takes steps, rate, width"),
        ({"links": ["mlp"], "links_args": {"steps": 0}}, "mlp cannot take that steps"),
        ({"learner": Rote, "population": 2}, "--population has no effect here"),
        ({"learner": Rote, "first_updates": 2}, "--first-updates has no effect here"),
        ({"learner": Rote, "channel_noise": 0.1}, "Leave out --channel-noise"),
        ({"learner": Rote, "attributes": [50, 50]}, "at most 2,000"),
        ({"learner": "person", "answers": "answers.csv"}, "waits for nobody"),
    ],
)
def test_a_chain_that_cannot_work_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        train(**GAME | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


class Deaf(Rote):
    def listen(self, words, candidates):
        return np.zeros((len(words), 3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"learner": Rote, "learner_args": {"filler": [1]}},
            r"said \[1\] for .* tuple of 2 symbols, from 0 to 39",
        ),
        ({"learner": Rote, "learner_args": {"filler": [1, 40]}}, "tuple of 2 symbols"),
        ({"learner": Deaf}, "a score for each of the 9 candidates"),
    ],
)
def test_a_links_wrong_answer_is_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        train(**GAME | settings, out=tmp_path / "run")


def test_only_runs_of_one_set_up_are_pooled_as_a_source(tmp_path):
    runs = [
        train(
            **GAME | {"generations": 1},
            learner=Rote,
            language=name,
            seed=seed,
            out=tmp_path / f"{name}{seed}",
        )
        for name, seed in (("regular", 0), ("random", 0), ("regular", 1))
    ]
    assert analysis.load_chains(runs)["source"].tolist() == ["Rote links", "Rote links (2)", "Rote links"]
    with pytest.raises(InputError, match="A link never plays"):
        evaluate.main([str(runs[0]), "--ease-of-teaching"])


def test_a_run_keeps_the_defaults_of_its_links(tmp_path, monkeypatch):
    run = train(**GAME | {"generations": 1}, links=["mlp"], links_args={"width": 32}, out=tmp_path / "run")
    monkeypatch.setattr("experiment.iterated.linked.making._defaults", lambda kind: {"steps": 1})
    assert analysis.Run(train(resume=True, out=run, generations=2)).generations["lesson_recall"][2] == 1
    assert "mlp (steps = 100, rate = 0.01, width = 32)" in (write_paper(run) / "methods.md").read_text()
