"""Segments by Harris's scheme, and morphemes in any order."""

import math
import random
from collections import Counter
from itertools import pairwise, product

import pytest

import analysis
from analysis import InputError
from analysis.report.grammar_part import grammar_part, run_grammar
from analysis.report.writing import _templates
from analysis.score import main, score
from benchmarks.morphemes import MEANINGS, language

NINE = ["011", "012", "013", "011", "411", "213", "412", "314", "115"]


def pairs(found):
    return {(each.form, *each.meaning.items()) for each in found}


def test_entropies_and_boundaries_are_those_that_emlangkit_computes():
    entropy = analysis.branching_entropy(NINE)
    assert (entropy["0", "1"], entropy["1",]) == pytest.approx((1.5, 1.923415))
    assert analysis.conditional_entropy(NINE) == pytest.approx([2.148577, 1.086824, 0.555556, 0], abs=1e-6)
    cut = ["|".join(map("".join, each)) for each in analysis.segments(NINE)]
    assert cut == ["01|1", "01|2", "01|3", "01|1", "41|1", "213", "41|2", "314", "115"]


@pytest.mark.parametrize("threshold", [0, 0.3, 0.8])
def test_segments_follow_the_definition_on_random_messages(threshold):
    draw = random.Random(1)
    messages = [tuple(draw.choices("abc", [5, 2, 1], k=draw.randint(0, 8))) for _ in range(150)]
    runs = Counter(m[i:j] for m in messages for j in range(len(m) + 1) for i in range(j))

    def entropy(run):
        shares = [runs[*run, symbol] / runs[run] for symbol in "abc"]
        return -sum(share * math.log2(share) for share in shares if share)

    def cuts(m):
        rises = {j: [entropy(m[i:j]) - entropy(m[i : j - 1]) for i in range(j - 1)] for j in range(2, len(m))}
        return [0, *(j for j, own in rises.items() if max(own) > threshold + 1e-9)]

    expected = [tuple(m[i:j] for i, j in pairwise([*cuts(m), None]) if m) for m in messages]
    assert analysis.segments(messages, threshold=threshold) == expected
    assert max(map(len, expected)) > 1


def test_segments_of_nothing_of_padding_and_of_bad_input():
    assert analysis.segments([]) == [] and analysis.segments(["", "a"]) == [(), (("a",),)]
    assert analysis.segments([each + ".." for each in NINE], ".") == analysis.segments(NINE)
    with pytest.raises(InputError, match="index 1 holds None"):
        analysis.segments([[1], [None]])
    with pytest.raises(InputError, match="threshold"):
        analysis.segments(NINE, threshold=-1)


@pytest.mark.parametrize("kind", [(30, 1, 1), (26, 2, 4), (8, 1, 3)])
def test_free_order_and_synonyms_have_morphemes_and_shuffles_have_none(kind):
    words, true = language(draw := random.Random(0), *kind)
    found = analysis.morphemes(MEANINGS, words, names="abc")
    assert len(pairs(found) & true) >= 29 and len(found) <= 31 and found.coverage > 0.9
    assert pairs(analysis.morphemes(MEANINGS[::-1], words[::-1], names="abc")) == pairs(found)
    # Repeating the rows is no further evidence.
    assert not analysis.morphemes(MEANINGS * 20, draw.sample(words, 125) * 20).found


def test_gaps_fillers_and_an_unsaid_attribute():
    draw = random.Random(0)
    words = [f"#{'abcde'[a]}{'klmno'[b]}{'ABCDE'[a]}{draw.choice(['', 'x', 'yz'])}" for a, b, _ in MEANINGS]
    found = analysis.morphemes(MEANINGS, words, names="abc")
    round_the_stem = {((s, ..., s.upper()), ("a", at)) for at, s in enumerate("abcde")}
    assert pairs(found) == round_the_stem | {((s,), ("b", at)) for at, s in enumerate("klmno")}
    assert found.coverage == pytest.approx(2 / 3) and "10 morphemes say 67%" in str(found)


def test_one_form_for_two_values_and_irregular_words():
    draw, meanings = random.Random(0), list(product(range(7), repeat=3))
    words = [(99, 20 + c) if (a, b) == (0, 0) else (a, 10 + b, 20 + c) for a, b, c in meanings]
    for row in draw.sample(range(7, len(words)), 40):
        words[row] = tuple(draw.choices(range(50, 54), k=4))
    found = pairs(analysis.morphemes(meanings, words, names="abc"))
    assert ((99,), ("a", 0), ("b", 0)) in found and len(found) == 22


def test_the_parts_of_a_set_are_its_members():
    draw = random.Random(0)
    sets = [set(draw.sample("abcdefgh", draw.randint(1, 4))) for _ in range(150)]
    words = ["".join(draw.sample(sorted(each), len(each))).upper() for each in sets]
    found = [(each.form, each.meaning, each.share) for each in analysis.morphemes(sets, words)]
    assert found == [((letter.upper(),), {letter}, 1) for letter in "abcdefgh"]


def test_the_command_shows_morphemes_where_there_is_no_grammar(tmp_path, capsys):
    words, true = language(random.Random(0), 8, 2, 3)
    rows = [
        f"{a},{b},{c},{''.join('klmnopqr'[s] for s in w)}"
        for (a, b, c), w in zip(MEANINGS, words, strict=True)
    ]
    (path := tmp_path / "free.csv").write_text("\n".join(["a,b,c,message", *rows]))
    listed = score(path, shuffles=1)["morphemes"]["list"]
    assert {(m["form"], m["gloss"]) for m in listed} == {
        ("".join("klmnopqr"[s] for s in form), f"{name} {value}") for form, (name, value) in true
    }
    assert main([str(path), "--shuffles", "1"]) == 0
    output = capsys.readouterr().out
    assert "There is no grammar" in output and "30 morphemes say" in output and listed[0]["form"] in output


def test_a_page_shows_morphemes_as_text_and_only_without_a_grammar(folder):
    show = _templates().get_template("morphemes.html.jinja").module.morphemes

    def page(words):
        rule = analysis.grammar(MEANINGS, words, names=["<b>", "b", "c"])
        return show(
            grammar_part(rule, lambda run: f"<{run[0]}>", {1: list(zip(MEANINGS, words, strict=True))})
        )

    free = page(language(random.Random(0), 30, 1, 1)[0])
    assert "30 morphemes" in free and "&lt;b&gt; 4" in free and "<code>&lt;29&gt;</code>" in free
    assert not page(MEANINGS).strip()
    assert "morphemes say" not in show(run_grammar(analysis.load_run(folder)))
