"""People's namings from a table, with their chips and their need."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest

import analysis
from analysis import InputError, colour
from analysis.metrics.bottleneck import Bound
from analysis.score import main, score

CHIPS = "chip,x\n4,3\n1,0\n2,1\n3,2\n"
SAID = {"en": ["aabb", "abbb"], "xx": ["cdc ", "cdc "]}  # by each speaker, for the chips 1 to 4
NAMINGS = "language,speaker,chip,message\n" + "".join(
    f"{language},{speaker},{chip},{word}\n"
    for language, speakers in SAID.items()
    for speaker, words in enumerate(speakers)
    for chip, word in enumerate(words, 1)
)
ENGLISH = [[1, 0], [0.5, 0.5], [0, 1], [0, 1]]
OPTIONS = {"chip": "chip", "by": "language", "chips": "chips.csv", "blur": 1}
FLAGS = [word for name, value in OPTIONS.items() for word in (f"--{name}", str(value))]
BELIEFS = analysis.blur([[0], [1], [2], [3]], 1)


@pytest.fixture(autouse=True)
def files(tmp_path):
    with contextlib.chdir(tmp_path):
        Path("chips.csv").write_text(CHIPS)
        Path("namings.csv").write_text(NAMINGS)
        yield


def test_a_naming_is_the_share_of_each_chips_answers():
    namings = analysis.load_namings("namings.csv", by="language", chips="chips.csv")
    assert namings["en"].tolist() == ENGLISH
    assert namings["xx"].tolist() == [[1, 0], [0, 1], [1, 0], [0.5, 0.5]]
    Path("counts.csv").write_text("chip;message;n\n01;a;2\n2.0;a;1\n2;b;1\n3;b;2\n4;b;2\n4;c;0\n")
    assert analysis.load_namings("counts.csv", chips="chips.csv", count="n")["counts.csv"].tolist() == ENGLISH


def test_the_command_scores_as_the_metric_does(capsys):
    assert main(["namings.csv", *FLAGS, "--json"]) == 0
    found, expected = json.loads(capsys.readouterr().out), analysis.efficiency(ENGLISH, BELIEFS)
    assert found == score("namings.csv", **OPTIONS)
    english, other = found["languages"]
    for name in "complexity", "accuracy", "inefficiency", "gnid", "beta":
        assert english[name] == getattr(expected, name)
        assert found["summary"][name]["mean"] == pytest.approx((english[name] + other[name]) / 2)
    assert main(["namings.csv", *FLAGS]) == 0
    output = capsys.readouterr().out
    assert f"{expected.accuracy:.3f}" in output and "1 in xx" in output and "without an answer (2)" in output


@pytest.mark.parametrize(
    "text",
    [
        "4\n3\n2\n1\n",
        "Need\n4\n3\n2\n1",
        "2,3\n1,4\n4,1\n3,2",
        "need;chip\n0,2;3\n0,4;1\n0,3;2\n0,1;4",
        ",0\n0,4\n1,3\n2,2\n3,1",
        ",0\n2,3\n1,4\n3,2\n4,1",
    ],
)
def test_a_need_from_a_file(text):
    Path("need.csv").write_text(text)
    found = score("namings.csv", **OPTIONS, need="need.csv")["languages"][0]
    assert found["complexity"] == analysis.efficiency(ENGLISH, BELIEFS, [4, 3, 2, 1]).complexity


def test_the_capacity_need_is_written_read_back_and_overwrites_nothing():
    found = score("namings.csv", **OPTIONS, need="capacity", write_need="need.csv")
    namings = analysis.load_namings("namings.csv", by="language", chips="chips.csv")
    written = np.loadtxt("need.csv", delimiter=",", skiprows=1)
    assert written.T.tolist() == [[1, 2, 3, 4], analysis.capacity_need(namings).tolist()]
    again = score("namings.csv", **OPTIONS, need="need.csv")
    assert again["summary"]["inefficiency"] == pytest.approx(found["summary"]["inefficiency"])
    assert score("namings.csv", **OPTIONS, need="capacity", write_need="need.csv") == found
    with pytest.raises(InputError, match="exists"):
        score("namings.csv", **OPTIONS, write_need="chips.csv")
    assert Path("chips.csv").read_text() == CHIPS


def test_the_surveys_chips_are_the_default_and_can_be_turned(monkeypatch, capsys):
    # The real bound takes too long. With a lone point, inefficiency is complexity less accuracy.
    lone = Bound(np.zeros(1), np.zeros(1), [np.ones((330, 1))])
    monkeypatch.setattr(analysis.Efficiency, "bound", lone)
    monkeypatch.setattr(
        analysis.Efficiency, "inefficiency", property(lambda own: own.complexity - own.accuracy)
    )
    is_red = colour.points()[:, 1] > 25
    Path("red.csv").write_text(
        "chip,message\n" + "".join(f"{at},{each}\n" for at, each in enumerate(is_red, 1))
    )
    naming = np.eye(2)[is_red.astype(int)]
    own, turned = (
        analysis.efficiency(each, colour.beliefs()) for each in (naming, colour.turn_hues(naming, 20))
    )
    [found] = score("red.csv", chip="chip", turn_hues=20)["languages"]
    assert (found["accuracy"], found["turned"]) == (own.accuracy, {"20": turned.inefficiency})
    assert main(["red.csv", "--chip", "chip", "--turn-hues", "20"]) == 0
    assert "inefficiency in 1 of 1 cases" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "text", "changes", "cause"),
    [
        ("namings.csv", NAMINGS + "en,2,9,a\n", {}, "Line 18 has the chip '9', which chips.csv lacks"),
        ("namings.csv", NAMINGS + "en,2,1,NA\n", {}, "Line 18 has the message 'NA'"),
        ("namings.csv", NAMINGS + "yy,2,1,\n", {}, "no answer for yy"),
        ("namings.csv", NAMINGS, {"by": ()}, "'language' seems to hold languages"),
        ("namings.csv", NAMINGS, {"chips": None}, "No row has the chip 5"),
        ("namings.csv", NAMINGS.replace("speaker", "count"), {}, "--count"),
        ("namings.csv", NAMINGS, {"blur": None}, "Give --blur"),
        ("namings.csv", NAMINGS, {"turn_hues": 5}, "needs the grid"),
        ("namings.csv", NAMINGS, {"chip": None}, "--chips is for people's namings"),
        ("namings.csv", NAMINGS, {"attributes": "chip"}, "--attributes has no effect"),
        ("namings.csv", NAMINGS, {"need": "capcity"}, "uniform, capacity or a file"),
        ("chips.csv", CHIPS + "1,5\n", {}, "Line 6 has the chip '1' a second time"),
        ("chips.csv", "L,a,b\n1,2,3\n4,5,6\n", {}, "first column of the chips' names"),
        ("need", "1\n2\n3\n", {"need": "need"}, "3 weights, but there are 4"),
        ("need", "chip\n1\n2\n3\n4\n", {"need": "need"}, "one called need"),
        ("need", "1\n-2\n3\n4\n", {"need": "need"}, "Line 2 has a negative need"),
        ("need", "chip,need\n1,1\n2,1\n4,1\n", {"need": "need"}, "none for chip 3"),
        ("need", "chip,need\n0,1\n1,1\n2,1\n3,1\n", {"need": "need"}, "chip '0', which chips.csv lacks"),
    ],
)
def test_faults_are_refused_by_name(file, text, changes, cause):
    Path(file).write_text(text)
    with pytest.raises(InputError, match=cause):
        score("namings.csv", **OPTIONS | changes)
