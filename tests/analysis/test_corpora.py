"""Scoring messages that have no meanings."""

import gzip
import json
import math

import pytest

import analysis
from analysis import InputError
from analysis.score import main, score

MESSAGES = ["12"] * 6 + ["213"] * 3 + ["3123"] * 2
LINES = "\n".join(MESSAGES)
SAME = {
    "lines": LINES,
    "header": f"My corpus\n\nMessage\n# a comment\n{LINES}\nmessage\n",
    "row numbers": ",message\n" + "".join(f"{at},{each}\n" for at, each in enumerate(MESSAGES)),
    "empty column": f"message\n{LINES}".replace("\n", ";\n"),
    "tokens": "\n".join(map(" ".join, MESSAGES)),
    "JSON Lines": "\n".join(json.dumps(list(map(float, each))) for each in MESSAGES),
    "JSON arrays": json.dumps(list(map(list, MESSAGES))),
    "JSON strings": json.dumps(MESSAGES, indent=1),
    "JSON objects": "\n".join(json.dumps({"message": each}) for each in MESSAGES),
    "gzip": gzip.compress(LINES.encode("utf-16"), mtime=0),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (path := tmp_path / "corpus").write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("name", SAME)
def test_a_corpus_scores_the_same_however_it_was_saved(name, saved):
    found = score(saved(SAME[name]))
    assert found["lengths"] == {"2": 6, "3": 3, "4": 2} and found["vocabulary"] == 3
    assert [each["count"] for each in found["rank_frequency"]] == [6, 3, 2]
    assert found["zipf_exponent"] == pytest.approx(1) and found["abbreviation"] == pytest.approx(3 - 29 / 11)
    assert found["message_entropy"] == pytest.approx(sum(n / 11 * math.log2(11 / n) for n in (6, 3, 2)))
    assert found["symbol_entropy"] == pytest.approx(sum(n / 29 * math.log2(29 / n) for n in (11, 11, 7)))


def test_rank_frequency_ignores_the_order_of_rows():
    assert (
        analysis.rank_frequency("bacc")
        == analysis.rank_frequency("ccab")
        == [(("c",), 2), (("a",), 1), (("b",), 1)]
    )
    assert math.isnan(analysis.zipf_exponent("aa"))


def test_cells_are_symbols_only_on_request(saved):
    path = saved("1,2,0\n2,0,0\n1,2,2\n")
    with pytest.raises(InputError, match="--messages-only"):
        score(path)
    assert score(path, messages_only=True, silence="0")["lengths"] == {"1": 1, "2": 1, "3": 1}


def test_generations_are_paired_by_an_id_or_else_by_order(saved, capsys):
    path = saved("id,generation,message\n1,1,ab\n2,1,cd\n2,2,cd\n1,2,ax\n1,3,ax\n")
    by_id = score(path, paired_by="id")["groups"]
    assert [(each["transmission_error"], each["stability"]) for each in by_id] == [
        (None, None),
        (0.25, 0.5),
        (0, 1),
    ]
    by_order = score(path, ignore="id")["groups"]
    assert [each["transmission_error"] for each in by_order] == [None, 1, None]
    assert main([str(path), "--messages-only"]) == 0
    output = capsys.readouterr().out
    assert "paired by their order" in output and "differ in size" in output and "Stable" in output


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("word\nab\ncd\n", {}, "--message COLUMN"),
        ("colour size message\nred small ab\n", {}, "no header"),
        ('["red", "ab"]\n["blue", "cd"]\n', {}, "--messages-only"),
        ("[1, null, 2]\n[1]\n", {}, "Line 1 has a gap"),
        ("[1, 2]\n[1, null]\n", {}, "Line 2 has a gap"),
        ("message\na,b\nc,d\n", {}, "Line 2 has several cells"),
        (SAME["gzip"][:-9], {}, "cut short"),
        (LINES, {"meaning_distance": "edit"}, "--meaning-distance needs meanings"),
        ("id,message\n1,a\n2,b\n", {"paired_by": "id"}, "--generation"),
        (LINES, {"colour": 1}, "no option 'colour'"),
        (LINES, {"seed": "x"}, "seed cannot be 'x'"),
    ],
)
def test_what_may_be_no_corpus_is_refused(content, options, cause, saved):
    with pytest.raises(InputError, match=cause):
        score(saved(content), **options)


def test_what_needs_meanings_says_so(saved):
    with pytest.raises(InputError, match="only messages"):
        analysis.load_chains([saved(f"message\n{LINES}")])
