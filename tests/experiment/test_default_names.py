"""A game that gives only counts has readable names for its meanings, and still takes the numbered ones."""

import shutil
from pathlib import Path

import pytest

import analysis
from analysis.report import write_report
from experiment import load_agent
from experiment.iterated import train
from scenarios.core.value_names import default_names
from scenarios.kinds import Kinds

OLDER = Path(__file__).parents[1] / "fixtures/study-format-2/cells/small/seed-0"


@pytest.mark.parametrize(
    ("counts", "last"),
    [
        ([2], "green"),
        ([12, 12, 12], "white netted hexagon"),
        ([13, 2], "colour-12 square"),
        ([2] * 6, "south rising green striped glass square"),
        ([2] * 7, "A1 B1 C1 D1 E1 F1 G1"),
    ],
)
def test_each_meaning_has_a_name_that_finds_it(counts, last):
    kinds = Kinds(default_names(counts))
    assert kinds.attributes == tuple(counts) and kinds.name(len(kinds) - 1) == last
    assert kinds.named(last) == kinds.named(kinds.numbered.name(len(kinds) - 1)) == len(kinds) - 1


def test_numbered_names_still_work_and_older_runs_compare_with_new_ones(tmp_path):
    flags = {"scenario": "signalling", "attributes": [3, 3], "preset": "smoke", "generations": 1}
    run = analysis.Run(train(out=tmp_path / "new", never_seen=["a1-0 a2-2"], report=False, **flags))
    assert run.words().query("status == 'never seen'")["name"].tolist() == ["red triangle"]
    older = analysis.Run(shutil.copytree(OLDER, tmp_path / "older"))
    assert older.words()["name"][2] == "a1-0 a2-2"
    for agent in load_agent(run.path), load_agent(older.path):
        spellings = [
            "red triangle",
            "a1-0 a2-2",
            ("a1-0", 2),
            {"a2": 2, "a1": "a1-0"},
            {"shape": 2, "colour": 0},
        ]
        assert agent._kinds(spellings) == [2] * 5
    words = analysis.compare_words({"new": run, "older": older})
    assert words.loc["red triangle", "older"] == older.words()["word"][2]
    page = write_report([run.path, older.path], tmp_path / "both.html").read_text("utf-8")
    assert ">red triangle<" in page
