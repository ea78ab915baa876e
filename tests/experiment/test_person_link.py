"""A person as a link. `python -m benchmarks.person_page` drives the page itself in a browser."""

import json
import re

import pandas as pd
import pytest

import analysis
from analysis import InputError
from experiment import iterated
from experiment.iterated import train
from experiment.study import run_study

CHAIN = {"scenario": "signalling", "attributes": [2, 2], "links": ["mlp", "person", "mlp"], "generations": 3}
WORDS = ["gaga", "gahe", "hega", "hehe"]


def answered(run, words=WORDS, generation=2):
    test = pd.read_csv(run / f"links/generation-00{generation}.test.csv", dtype=str)
    return test.assign(message=[words[int(number)] for number in test["meaning_id"]])


@pytest.fixture
def waiting(tmp_path):
    return train(**CHAIN, train_kinds=4, out=tmp_path / "run")


def test_a_run_waits_for_a_person_whose_words_are_the_next_lesson(tmp_path, waiting, capsys):
    run = analysis.Run(waiting)
    lesson = pd.read_csv(waiting / "links/generation-002.lesson.csv")
    assert run.status == "waiting" and sorted(lesson["message"]) == sorted(run.words()["word"])
    train(resume=True, out=waiting)
    assert "Generation 2 waits for a person" in capsys.readouterr().out

    answers = tmp_path / "Ada Lovelace.csv"
    typed = answered(waiting, [" Gaga", "ga he", "HEGA", "hehe"]).assign(participant="Lovelace")
    typed.to_csv(answers, sep=";", index=False, encoding="utf-16")
    iterated.main(["--resume", "--out", str(waiting), "--answers", str(answers)])
    run = analysis.Run(waiting)
    assert (
        run.status == "finished" and run.words(2)["word"].tolist() == WORDS == run.words(3)["word"].tolist()
    )
    assert not any(b"Lovelace" in path.read_bytes() for path in waiting.rglob("*") if path.is_file())
    assert "could not be read" not in (waiting / "report.html").read_text()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda table: table.replace("generation-2", "generation-5", regex=True),
            "another run or generation",
        ),
        (lambda table: table.replace("run-", "run-0", regex=True), "another run or generation"),
        (lambda table: table[1:], "lacks the meaning_id"),
        (lambda table: pd.concat([table, table[:1]]), "Give each from 0 to 3 once"),
        (
            lambda table: table.replace("hehe", "hex"),
            "has the message 'hex', but a word has exactly 2 of these",
        ),
        (lambda table: table.assign(message=""), "has no words"),
        (lambda table: table.drop(columns="lesson_id"), "no column lesson_id"),
    ],
)
def test_wrong_answers_are_refused_and_the_run_still_waits(tmp_path, waiting, spoil, message):
    spoil(answered(waiting)).to_csv(tmp_path / "answers.csv", index=False)
    with pytest.raises(InputError, match=message):
        train(resume=True, out=waiting, answers=tmp_path / "answers.csv")
    assert analysis.Run(waiting).status == "waiting" and len(analysis.Run(waiting).generations) == 1


def test_one_file_answers_for_one_person(tmp_path):
    run = train(**CHAIN | {"links": ["person"], "report": False}, out=tmp_path / "run")
    answered(run, ["gaga", "gahe", "", "hehe"], 1).to_csv(tmp_path / "answers.csv", index=False)
    train(resume=True, out=run, answers=tmp_path / "answers.csv")
    assert analysis.Run(run).status == "waiting" and analysis.Run(run).generations["unanswered"].tolist() == [
        0.25
    ]
    with pytest.raises(InputError, match="another run or generation"):
        train(resume=True, out=run, answers=tmp_path / "answers.csv")


def test_a_study_waits_for_its_people(tmp_path):
    study, out = {"seeds": [0], "settings": CHAIN, "conditions": {"people": {}}}, tmp_path / "study"
    assert analysis.load_study(run_study(study, out=out, processes=1)).status == "waiting"
    test = answered(cell := out / "cells/people/seed-0")
    test.assign(name="Ada").to_csv(answers := cell / f"links/{test['lesson_id'][0]}.csv", index=False)
    with pytest.raises(InputError, match="'name' would stay in the run"):
        train(resume=True, out=cell)
    test.to_csv(answers, index=False)
    assert analysis.load_study(run_study(study, out=out, processes=1, resume=True)).status == "finished"


def test_a_tables_text_stays_text_in_the_page_and_the_lesson(tmp_path):
    rows = [
        f"{a},{b},{word}"
        for a, word in (("</script><i>", "=1 <b>"), ("=2+2", "x <b>"))
        for b in ("big", "wee")
    ]
    (tmp_path / "words.csv").write_text("\n".join(["colour,size,message", *rows]))
    run = train(
        scenario="signalling", learner="person", language=tmp_path / "words.csv", out=tmp_path / "run"
    )
    page = (run / "links/generation-001.html").read_text()
    assert "<i>" not in page and "<b>" not in page and "http" not in page.replace("http-equiv", "")
    data = json.loads(re.search("const data = (.*);", page)[1])
    assert (
        len(data["test"]) == 4 and [[["colour", "</script><i>"], ["size", "big"]], "=1 <b>"] in data["lesson"]
    )
    assert not re.search("(^|,)=", (run / "links/generation-001.lesson.csv").read_text(), re.MULTILINE)
    answered(run, ["'=1 <b>", "=1 x", "x x", "<b> x"], 1).to_csv(tmp_path / "answers.csv", index=False)
    train(resume=True, out=run, answers=tmp_path / "answers.csv", generations=1)
    assert (
        analysis.Run(run).words()["word"][0] == "=1 <b>" and "<b> x" not in (run / "report.html").read_text()
    )
