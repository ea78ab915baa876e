"""Complexity, accuracy, the information-bottleneck bound and its cache, and the survey's chips."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import rel_entr, softmax

import analysis
from analysis import InputError, colour
from analysis.metrics import stored_bounds
from analysis.metrics.bottleneck import BETAS

LINE = analysis.blur(np.arange(6)[:, None], 1)
HALVES = np.eye(2)[[0, 0, 0, 1, 1, 1]]


@pytest.fixture
def computed(tmp_path, monkeypatch):
    """An empty cache, and a list that grows whenever a bound is computed."""
    calls, find = [], stored_bounds.find_bound
    monkeypatch.setenv("GLOSSOGENY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(stored_bounds, "_in_memory", {})
    monkeypatch.setattr(stored_bounds, "find_bound", lambda *given: calls.append(1) or find(*given))
    return calls


def test_a_known_answer_needs_no_bound(computed):
    found = analysis.efficiency(np.eye(2), [[0.9, 0.1], [0.1, 0.9]])
    assert (found.complexity, found.accuracy) == pytest.approx((1, 0.531004), abs=1e-6)
    assert analysis.efficiency(np.eye(2), np.eye(2), need=[3, 1]).complexity == pytest.approx(0.811278)
    assert not computed


def test_the_bound_of_a_binary_channel_is_mrs_gerbers_lemma():
    def bits(p):
        return 1 + p * math.log2(p) + (1 - p) * math.log2(1 - p)

    bound = analysis.efficiency(np.eye(2), [[0.9, 0.1], [0.1, 0.9]]).bound
    for slip in 0.01, 0.1, 0.3:
        best = np.interp(bits(slip), bound.complexity, bound.accuracy)
        assert best == pytest.approx(bits(0.9 * slip + 0.1 * (1 - slip)), abs=5e-4)


def improved(naming, beliefs, need, beta):
    """The textbook iteration, written apart from ours."""
    for _ in range(40):
        use = need @ naming + 1e-100
        listener = (naming.T * need) @ beliefs / use[:, None] + 1e-100
        naming = softmax(np.log(use) - beta * rel_entr(beliefs[:, None], listener).sum(2), axis=1)
    return naming


@pytest.mark.parametrize("seed", range(8))
def test_no_language_lies_above_the_bound(seed):
    rng = np.random.default_rng(seed)
    meanings = 3 + 3 * seed
    beliefs = rng.dirichlet(np.full(6, [0.2, 1, 50][seed % 3]), meanings)
    if seed > 5:
        beliefs = analysis.blur(rng.random((meanings, 2)), 0.15)
    need = rng.dirichlet(np.ones(meanings))
    namings = [np.eye(meanings), np.ones((meanings, 1))]
    for beta in np.geomspace(1.05, 3000, 25):
        words = rng.integers(2, meanings + 1)
        hard, soft = np.eye(words)[rng.integers(words, size=meanings)], rng.dirichlet([0.3] * words, meanings)
        namings += [hard, soft, *(improved(each, beliefs, need, beta) for each in (soft, np.eye(meanings)))]
    found = [analysis.efficiency(naming, beliefs, need) for naming in namings]
    least = found[0].bound.objectives().min(1)
    for each in found:  # Inefficiency is never negative by definition, so the bound itself is checked.
        assert ((each.complexity - BETAS * each.accuracy - least) / BETAS).min() > -1e-4
    assert max(each.beta for each in found) > 20
    assert max(each.inefficiency for each in found[5::4]) < 0.01 < 20 * max(e.inefficiency for e in found)


def test_the_optimum_is_on_the_bound_and_scattered_words_are_not():
    halves, scattered = analysis.efficiency(HALVES, LINE), analysis.efficiency(HALVES[[0, 3] * 3], LINE)
    assert halves.complexity == scattered.complexity == 1
    assert scattered.inefficiency > halves.inefficiency + 0.3
    optimum = analysis.efficiency(halves.optimum, LINE)
    assert optimum.inefficiency < 1e-4 and optimum.gnid < 0.01 and optimum.beta == halves.beta


def test_a_meaning_that_is_never_needed_changes_nothing():
    whole = analysis.efficiency(HALVES, LINE, [1, 1, 1, 1, 1, 0])
    assert whole.inefficiency == pytest.approx(analysis.efficiency(HALVES[:5], LINE[:5]).inefficiency)


def test_gnid_ignores_names_and_is_1_for_independent_languages():
    assert analysis.gnid(HALVES, HALVES[:, ::-1]) == 0
    assert analysis.gnid(HALVES, np.eye(3)[[0, 1, 2] * 2]) == 1
    assert analysis.gnid(HALVES, np.eye(6)) == pytest.approx(1 - 1 / math.log2(6))
    assert math.isnan(analysis.gnid(np.ones((6, 1)), np.ones((6, 1))))


def test_the_capacity_need_of_a_z_channel():
    z_channel = [[1, 0], [0.5, 0.5]]
    assert analysis.capacity_need([z_channel]) == pytest.approx([0.6, 0.4], abs=1e-3)
    assert analysis.capacity_need({"z": z_channel, "clear": np.eye(2)}) == pytest.approx([0.55, 0.45], 1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"naming": HALVES * 2}, "Row 0 of the naming sums to 2"),
        ({"naming": HALVES * 2 - 0.5}, "cannot be negative"),
        ({"naming": [0, 1, 0, 1, 0, 1]}, r"naming must have the shape \[meanings, words\]"),
        ({"naming": HALVES[:5]}, "5 rows in the naming, but 6 in the beliefs"),
        ({"beliefs": LINE.T}, "Row 0 of the beliefs sums to"),
        ({"beliefs": LINE * np.nan}, r"nan at \[0, 0\] of the beliefs"),
        ({"need": [1, 1]}, "need has 2 weights, but there are 6"),
        ({"need": [1, 1, -1, 1, 1, 1]}, r"need is negative \(-1\) at index 2"),
        ({"need": [0] * 6}, "need is 0 for every"),
    ],
)
def test_what_is_no_distribution_is_refused_by_name(changes, cause):
    with pytest.raises(InputError, match=cause):
        analysis.efficiency(**{"naming": HALVES, "beliefs": LINE} | changes)


def in_a_new_process(need=None):
    stored_bounds._in_memory.clear()
    found = analysis.efficiency(HALVES, LINE, need)
    return found.inefficiency, found.gnid


def test_a_bound_is_computed_once_for_each_content(computed):
    with ThreadPoolExecutor(2) as racing:
        first, second = racing.map(in_a_new_process, [None, None])
    assert first == second == in_a_new_process([2] * 6) and len(computed) == 1
    assert in_a_new_process([1, 2, 3, 4, 5, 6]) != first and len(computed) == 2


def test_a_damaged_bound_is_replaced(computed, tmp_path):
    expected = in_a_new_process()
    (path,) = tmp_path.rglob("*.npz")
    whole = path.read_bytes()
    for damaged in b"", whole[:-30], whole[:200] + bytes(20) + whole[220:]:
        path.write_bytes(damaged)
        assert in_a_new_process() == in_a_new_process() == expected
    assert len(computed) == 4


def test_a_cache_that_cannot_be_written_costs_only_time(computed, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    with pytest.warns(UserWarning, match="GLOSSOGENY_CACHE"):
        found = analysis.efficiency(HALVES, LINE).inefficiency
    assert analysis.efficiency(HALVES, LINE).inefficiency == found and len(computed) == 1


def test_the_chips_are_in_order_of_number():
    assert colour.points()[140].tolist() == [96, -0.06, 0.06] and colour.grid()[140].tolist() == [0, 0]
    assert len(set(map(tuple, colour.grid()))) == len(colour.points()) == 330
    assert analysis.efficiency(np.eye(330), colour.beliefs()).accuracy == pytest.approx(4.829, abs=1e-3)
    assert colour.srgb([[100, 0, 0], [53.24, 80.09, 67.2]]).round(2).tolist() == [[1, 1, 1], [1, 0, 0]]


def test_a_turn_moves_hues_and_leaves_greys():
    before = colour.grid()
    after = before[colour.turn_hues(np.eye(330), 5).argmax(0)]
    grey = before[:, 1] == 0
    assert (after[grey] == before[grey]).all() and (after[:, 0] == before[:, 0]).all()
    assert ((after - before)[~grey, 1] % 40 == 5).all()
