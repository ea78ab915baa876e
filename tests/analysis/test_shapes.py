"""Meanings that are sets, sequences or trees, in the metrics and in tables."""

import json
import random
from functools import cache
from itertools import combinations, product

import pytest
from scipy.stats import spearmanr

import analysis
from analysis import InputError
from analysis.metrics import tree_edits
from analysis.score import score

SEQUENCES = [list(each) for length in (1, 2, 3) for each in product("ab", repeat=length)]
SETS = [set(each) for size in (1, 2, 3) for each in combinations("abcd", size)]
TREES = [
    "red",
    ["not", "red"],
    ["and", "red", "box"],
    ["and", ["not", "red"], "box"],
    ["or", "red", ["not", "box"]],
]
WORDS = ["r", "nr", "arb", "anrb", "ornb"]


def test_a_language_that_spells_out_its_sequences_has_a_topsim_of_1():
    assert analysis.topsim(SEQUENCES, SEQUENCES, meaning_distance="edit") == 1
    found = analysis.structure(SEQUENCES, SEQUENCES, meaning_distance="edit", shuffles=99)
    assert found.topsim.p_value < 0.05 and found.meanings == 14
    assert analysis.generalisation_score(
        SEQUENCES[:2],
        SEQUENCES[:2],
        SEQUENCES[2:],
        SEQUENCES[2:],
        meaning_distance="edit",
        message_distance="edit",
    ) == pytest.approx(1)


def test_jaccard_equals_a_users_own_function_and_ignores_order():
    def jaccard(one, other):
        return 1 - len(one & other) / len(one | other)

    words = [[letter in each for letter in "abcd"] for each in SETS]
    apart = [jaccard(*pair) for pair in combinations(SETS, 2)]
    expected = spearmanr(apart, [len(one ^ other) for one, other in combinations(SETS, 2)])[0]
    as_lists = [sorted(each, reverse=at % 2) for at, each in enumerate(SETS)]
    for meanings, distance in (SETS, "jaccard"), (as_lists, "jaccard"), (SETS, jaccard):
        found = analysis.topsim(meanings, words, meaning_distance=distance, message_distance="hamming")
        assert found == pytest.approx(expected)


def test_a_users_distance_gets_meanings_of_unequal_length_and_trees_as_tuples():
    def lengths(one, other):
        met.add(one)
        return abs(len(one) - len(other))

    met, words = set(), ["x" * len(each) for each in SEQUENCES]
    assert analysis.topsim(SEQUENCES, words, meaning_distance=lengths, message_distance="edit-raw") == 1
    analysis.topsim(TREES[2:], WORDS[2:], meaning_distance=lengths)
    assert met > {("a",), ("b", "a", "b"), ("and", ("not", "red"), "box")}


def test_metrics_that_only_tell_meanings_apart_take_any_shape():
    assert analysis.expressivity(TREES, "aabbc") == 3 / 5
    assert analysis.ambiguity(SETS, map(sorted, SETS)) == 0
    assert analysis.stability([["a", "b"], ["b", "a"]], "xy", [["a"], ["a", "b"], ["b", "a"]], "xxz") == 0.5
    assert analysis.transmission_error([{1, 2}], ["ab"], [{2, 1}, {3}], ["ac", "d"]) == 0.5


def test_tree_edit_distance_equals_the_plain_recursion(monkeypatch):
    def tree(depth):
        if not depth or draw.random() < 0.3:
            return draw.choice("abc")
        return tuple(tree(depth - 1) for _ in range(draw.randint(0, 3)))

    @cache
    def edits(one, other):
        (label, below), (other_label, other_below) = (
            (None, f[-1]) if f and isinstance(f[-1], tuple) else (f[-1:], ()) for f in (one, other)
        )
        ways = [1 + edits(one[:-1] + below, other)] if one else []
        ways += [1 + edits(one, other[:-1] + other_below)] if other else []
        if one and other:
            ways.append(edits(one[:-1], other[:-1]) + edits(below, other_below) + (label != other_label))
        return min(ways, default=0)

    draw = random.Random(0)
    trees = [tree(3) for _ in range(20)]
    monkeypatch.setattr(tree_edits, "_FORESTS", 30)  # several batches
    assert tree_edits.tree_edit_distances(trees).tolist() == [
        [edits((a,), (b,)) for b in trees] for a in trees
    ]
    regrouped = [(("a", "b"), "c"), ("a", ("b", "c")), ("a", "b", "c")]
    assert tree_edits.tree_edit_distances(regrouped)[0].tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    ("meanings", "distance", "cause"),
    [
        ([{1, 2}, {2, 3}], "hamming", 'Give meaning_distance="jaccard"'),
        ([[1], [1, 2]], "hamming", 'meaning_distance such as "edit"'),
        ([[1, 0, 1], [0, 1, 1]], "jaccard", "places of its 1s"),
        ([{1, 2}, {2, 3}], "edit", "no order"),
        ([[1], [1, None]], "edit", "holds None"),
    ],
)
def test_a_shape_that_does_not_fit_its_distance_is_refused(meanings, distance, cause):
    with pytest.raises(InputError, match=cause):
        analysis.topsim(meanings, "ab", meaning_distance=distance)


def table(tmp_path, cells):
    rows = (f"{cell}\t{word}\n" for cell, word in zip(cells, WORDS, strict=False))
    (path := tmp_path / "table.tsv").write_text("meaning\tmessage\n" + "".join(rows))
    return path


@pytest.mark.parametrize(
    "cells",
    [
        ["red", "(not red)", "(and red box)", "(AND (not red) box)", "or red (not box)"],
        [
            "pale red",
            "not, pale red",
            "and,pale red,box",
            "and; [not, pale red]; box",
            "or, pale red, {not, box}",
        ],
        [repr(each) for each in TREES],
        [json.dumps(each) for each in TREES],
    ],
)
def test_a_table_of_trees_scores_as_python_does(cells, tmp_path):
    found = score(table(tmp_path, cells), meaning_distance="tree-edit", shuffles=9)
    assert found["topsim"] == analysis.topsim(TREES, WORDS, meaning_distance="tree-edit") > 0.3


def test_json_lists_are_sets_or_sequences_as_the_distance_says(tmp_path):
    meanings = [[1, 2], [2, 1], [1], [3, 2, 1], [3]]
    rows = [{"meaning": each, "message": word} for each, word in zip(meanings, WORDS, strict=True)]
    (path := tmp_path / "table.json").write_text(json.dumps(rows))
    for distance, distinct in ("jaccard", 4), ("edit", 5):
        found = score(path, meaning_distance=distance, shuffles=9)
        assert found["rows"]["meanings"] == distinct
        assert found["topsim"] == analysis.topsim(meanings, WORDS, meaning_distance=distance)
    assert "--meaning-distance jaccard" in score(path, shuffles=9)["notes"][0]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["a b", "(a (b c)"], r"Line 3 .* lacks a \)"),
        (["a b", "(a b]"], "closes nothing"),
        (["a b", "a a"], "Line 3 .* no set"),
        (["a b", ""], r"write \[\]"),
        (["a b", "[a, null]"], "missing item"),
        (["a b", '{"a": 1}'], "named fields"),
        (["a b", "(" * 99 + ")" * 99], "nests over"),
        (["ab", "abc"], "No meaning in 'meaning' has two items"),
    ],
)
def test_a_cell_that_is_no_shape_is_refused(cells, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        score(table(tmp_path, cells), meaning_distance="jaccard")
