"""Distances to choose, the metrics between languages, and input in any container."""

import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from scipy import stats
from scipy.spatial import distance

import analysis

GRID = list(itertools.product(range(3), range(2)))
REGULAR = [(a, b + 3) for a, b in GRID]
DRAW = random.Random(0)
ROWS = [
    ((DRAW.randint(1, 3), DRAW.randrange(0, 360, 45)), "abcab"[DRAW.randrange(3) : DRAW.randint(3, 5)])
    for _ in range(30)
]
OF_MESSAGES = {
    "edit": lambda a, b: 2 * Levenshtein.distance(a, b) / (len(a) + len(b)),
    "edit-longer": lambda a, b: Levenshtein.distance(a, b) / max(len(a), len(b)),
    "edit-raw": Levenshtein.distance,
}


def arc(a, b):
    return min(abs(a - b), 360 - abs(a - b)) / 180


@pytest.mark.parametrize("correlation", ["spearman", "pearson"])
@pytest.mark.parametrize("of_messages", OF_MESSAGES)
@pytest.mark.parametrize(
    ("chosen", "of_meanings"),
    [
        ("hamming", distance.hamming),
        (["category", 360], lambda a, b: (a[0] != b[0]) + arc(a[1], b[1])),
        (["quantity", "category"], lambda a, b: abs(a[0] - b[0]) / 2 + (a[1] != b[1])),
        ("euclidean", distance.euclidean),
        ("cosine", distance.cosine),
        (distance.cityblock, distance.cityblock),
    ],
    ids=range(6),
)
def test_topsim_agrees_with_a_loop_over_pairs(chosen, of_meanings, of_messages, correlation):
    pairs = [(a, b) for a, b in itertools.combinations(ROWS, 2) if a[0] != b[0]]
    apart = [round(of_meanings(a[0], b[0]), 12) for a, b in pairs]
    expected = getattr(stats, f"{correlation}r")(
        apart, [OF_MESSAGES[of_messages](a[1], b[1]) for a, b in pairs]
    )
    options = {"meaning_distance": chosen, "message_distance": of_messages, "correlation": correlation}
    assert analysis.topsim(*zip(*ROWS, strict=True), **options) == pytest.approx(expected.statistic)


def test_mantels_z_is_measured_against_every_shuffle():
    meanings, words = [(0,), (90,), (180,), (300,)], ["aa", "ab", "bb", "ba"]
    options = {"meaning_distance": [360], "correlation": "pearson"}
    every = [analysis.topsim(order, words, **options) for order in itertools.permutations(meanings)]
    assert analysis.structure(meanings, words, **options).topsim.z == pytest.approx(stats.zscore(every)[0])


def test_known_answers():
    before, after = ([1, 2, 3], ["ab", "cd", "ef"]), ([2, 2, 1, 4], ["cd", "cxyz", "ab", "gh"])
    assert analysis.transmission_error(*before, *after) == pytest.approx((0 + (0 + 1) / 2) / 2)
    assert analysis.transmission_error(*before, *after, message_distance="edit-raw") == 0.75
    assert analysis.stability(*before, *after) == 0.75 and math.isnan(analysis.stability(*before, [9], ["a"]))
    assert analysis.expressivity(GRID, "aabbcc") == 0.5
    assert analysis.abbreviation(["a", "bbb"], [3, 1]) == 0.5 == -analysis.abbreviation(["a", "bbb"], [1, 3])
    assert analysis.generalisation_score(GRID[:4], REGULAR[:4], GRID[4:], REGULAR[4:]) == pytest.approx(1)
    assert analysis.best_matching(GRID, REGULAR) == 1
    assert analysis.best_matching(GRID, [word[:1] for word in REGULAR]) == 0.5
    assert analysis.best_matching(GRID, [(*word, 8, 9) for word in REGULAR]) == 0.5


CONTAINERS = {
    "0-d tensors": lambda rows: [list(torch.tensor(row)) for row in rows],
    "a tensor with gradients": lambda rows: torch.tensor(rows, dtype=torch.float, requires_grad=True),
    "one-hots": lambda rows: np.eye(5)[np.array(rows)],
    "lists of one-hots": lambda rows: [list(torch.eye(5)[list(row)]) for row in rows],
    "probabilities": lambda rows: (4 * torch.eye(5)[torch.tensor(rows)]).softmax(2),
    "padded one-hots": lambda rows: np.pad(np.eye(5)[np.array(rows)], ((0, 0), (0, 1), (0, 0))),
    "a data frame": pd.DataFrame,
    "a series": pd.Series,
    "one column of a frame": lambda rows: pd.DataFrame({"rows": rows}),
    "dicts": lambda rows: [{"b": b, "a": a} if a else {"a": a, "b": b} for a, b in rows],
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_is_scored_as_its_values(name):
    meanings, messages = map(CONTAINERS[name], (GRID, REGULAR))
    assert analysis.structure(meanings, messages) == analysis.structure(GRID, REGULAR)
    assert analysis.grammar(meanings, messages).say(
        CONTAINERS[name](GRID)[1] if "frame" not in name else (0, 1)
    ) == (0, 4)


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ([(None, 1), *REGULAR[1:]], {}, "index 0 holds None"),
        (pd.DataFrame([*REGULAR[:5], (1, math.nan)]), {}, "index 5 holds nan"),
        (np.full((6, 2, 3), -0.5), {}, "take the argmax"),
        (REGULAR, {"meaning_distance": [360]}, "one for each"),
        (REGULAR, {"meaning_distance": ["category", -1]}, "period above 0"),
        (REGULAR, {"meaning_distance": "cosine"}, "vectors of zeros"),
        (REGULAR, {"correlation": "kendall"}, "spearman, pearson"),
    ],
    ids=range(7),
)
def test_what_has_no_value_is_refused(messages, options, cause):
    with pytest.raises(analysis.InputError, match=cause):
        analysis.topsim(GRID, messages, **options)


def generalisation(meanings, messages, **options):
    return analysis.generalisation_score(meanings[:4], messages[:4], meanings[4:], messages[4:], **options)


def topsim_of_structure(meanings, messages, **options):
    return analysis.structure(meanings, messages, **options).topsim.value


WITH_DISTANCES = [analysis.topsim, topsim_of_structure, generalisation]


@pytest.mark.parametrize("metric", WITH_DISTANCES)
def test_a_distance_that_depends_on_the_order_is_refused(metric):
    def uphill(a, b):
        return distance.cityblock(a, b) + ((a, b) == ((2, 1), (1, 0)))

    def rounded_unevenly(a, b):
        return distance.cityblock(a, b) * (1 + 1e-7 * (a < b))

    with pytest.raises(analysis.InputError, match=r"not symmetric: it is 2 from \(1, 0\) to \(2, 1\), and 3"):
        metric(GRID, REGULAR, meaning_distance=uphill)
    assert metric(GRID, REGULAR, meaning_distance=rounded_unevenly) == pytest.approx(
        metric(GRID, REGULAR, meaning_distance=distance.cityblock)
    )


@pytest.mark.parametrize("metric", WITH_DISTANCES)
@pytest.mark.parametrize("unknown", ["jaccard", lambda a, b: len(a) - len(b)], ids=["name", "function"])
def test_a_message_distance_is_never_replaced_by_another(metric, unknown):
    with pytest.raises(analysis.InputError, match="There is no message distance"):
        metric(GRID, REGULAR, message_distance=unknown)


PIXELS = np.random.default_rng(1).random((6, 3, 2, 2))
PICTURES = {
    "colour": PIXELS,
    "grey": PIXELS[:, 0],
    "one channel": PIXELS[:, :1],
    "a tensor": torch.tensor(PIXELS),
    "a list of arrays": list(PIXELS),
    "a dot in a grid": np.eye(6).reshape(6, 2, 3) * np.array([1, 1, 0.995]),
}


@pytest.mark.parametrize("metric", WITH_DISTANCES)
@pytest.mark.parametrize("chosen", ["euclidean", distance.cityblock])
@pytest.mark.parametrize("name", PICTURES)
def test_pictures_score_as_they_do_flattened(name, chosen, metric):
    flat = np.asarray(PICTURES[name]).reshape(6, -1)
    expected = metric(flat, REGULAR, meaning_distance=chosen)
    assert metric(PICTURES[name], REGULAR, meaning_distance=chosen) == expected and not math.isnan(expected)


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_are_not_read_as_attributes(name):
    with pytest.raises(analysis.InputError, match="If the meanings are pictures, flatten each"):
        analysis.topsim(PICTURES[name], REGULAR)


def test_one_hots_are_vectors_to_a_vector_distance_and_values_to_posdis():
    found = analysis.structure(np.eye(3)[np.array(GRID)], REGULAR, meaning_distance="cosine")
    assert found.topsim.value == 1 and found.posdis == analysis.structure(GRID, REGULAR).posdis


def test_best_matching_counts_every_occurrence_of_a_symbol():
    # a goes with 0 three times, and b with 1 once, among six symbols.
    assert analysis.best_matching([0, 1], ["aaa", "abc"]) == pytest.approx(4 / 6)
    assert analysis.best_matching([0, 1], ["aaa--", "abc"], silence="-") == pytest.approx(4 / 6)
    # Repeats also decide the match: a now goes with 1, and leaves b to 0.
    assert analysis.best_matching([0, 0, 1], ["a", "ab", "aaaa"]) == pytest.approx(5 / 7)
