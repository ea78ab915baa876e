"""The metrics against their definitions, and the properties that they promise."""

import math
from itertools import combinations, permutations, product

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.stats import spearmanr

import analysis
from analysis.core.errors import InputError
from analysis.metrics.information import entropy, mutual_information

KINDS = list(product(range(3), range(2)))


def random_language(seed, rows=40, values=(3, 3, 2), symbols=4):
    """Repeated meanings, repeated rows and messages of 0 to 4 symbols."""
    generator = np.random.default_rng(seed)
    meanings = [tuple(row) for row in generator.integers(values, size=(rows, len(values))).tolist()]
    messages = [generator.integers(symbols, size=generator.integers(5)).tolist() for _ in meanings]
    return meanings + meanings[:5], messages + messages[:5]


def plain_topsim(meanings, messages):
    distances = [
        (np.not_equal(meaning, other).sum(), Levenshtein.distance(word, rival) / max(len(word + rival), 1))
        for (meaning, word), (other, rival) in combinations(zip(meanings, messages, strict=True), 2)
        if meaning != other
    ]
    return spearmanr(distances).statistic


def plain_gap(meanings, parts):
    gaps = []
    for part in parts:
        if len(set(part)) > 1:
            columns = zip(*meanings, strict=True)
            bits = sorted(mutual_information(list(zip(part, column, strict=True))) for column in columns)
            gaps.append((bits[-1] - bits[-2]) / entropy(part))
    return np.mean(gaps)


def plain_scores(meanings, messages):
    positions = [[tuple(message[place : place + 1]) for message in messages] for place in range(4)]
    counts = [[message.count(symbol) for message in messages] for symbol in range(1, 4)]
    return plain_topsim(meanings, messages), plain_gap(meanings, positions), plain_gap(meanings, counts)


def disguised(meanings, messages, seed):
    """The same language in another order, with every symbol but 0 renamed."""
    generator = np.random.default_rng(seed)
    names = [0, *(1 + generator.permutation(500)).tolist()]
    order = generator.permutation(len(meanings))
    return [meanings[row] for row in order], [[names[symbol] for symbol in messages[row]] for row in order]


def every_score(meanings, messages):
    return (
        analysis.structure(meanings, messages, 0, shuffles=20),
        analysis.structure(meanings, messages, 0, shuffles=20, max_rows=15),
        analysis.message_entropy(messages),
        analysis.attribute_information(meanings, messages),
        analysis.ambiguity(meanings, messages),
        analysis.message_length(messages, 0),
        analysis.context_independence(meanings, messages, 0),
    )


@pytest.mark.parametrize("seed", range(5))
def test_structure_scores_match_their_definitions(seed):
    language = random_language(seed)
    found = analysis.topsim(*language), analysis.posdis(*language), analysis.bosdis(*language, silence=0)
    assert found == pytest.approx(plain_scores(*language))


def test_baselines_match_a_loop_over_permutations():
    meanings, messages = random_language(0, rows=20, values=(2, 2))
    kinds = sorted(set(meanings))
    shuffled = np.array(
        [
            plain_scores([order[kinds.index(meaning)] for meaning in meanings], messages)
            for order in permutations(kinds)
        ]
    )
    found = analysis.structure(meanings, messages, silence=0)
    for score, scores in zip((found.topsim, found.posdis, found.bosdis), shuffled.T, strict=True):
        expected = scores[0], scores.mean(), np.quantile(scores, 0.95), np.mean(scores > scores[0] - 1e-9)
        assert (score.value, score.shuffled_mean, score.shuffled_p95, score.p_value) == pytest.approx(
            expected
        )


def test_random_shuffles_follow_the_seed_and_never_give_a_p_of_zero():
    kinds = list(product(range(5), repeat=2))
    first, again, other = (analysis.structure(kinds, kinds, seed=seed).topsim for seed in (0, 0, 1))
    assert first == again != other
    assert (first.value, first.p_value, first.exact) == (1, 1 / 1000, False)
    assert first.shuffled_mean == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("symbols", [3, 200])
def test_renaming_and_reordering_change_no_score(seed, symbols):
    language = random_language(seed, symbols=symbols)
    assert every_score(*language) == every_score(*disguised(*language, seed))


@pytest.mark.parametrize("seed", range(10))
def test_interchangeable_symbols_do_not_move_the_sample(seed):
    # Three dialects that differ only in their symbols, so that use alone cannot order their rows.
    messages = [[10 * dialect + 1 + a, 10 * dialect + 5 + b] for dialect in range(3) for a, b in KINDS]
    assert every_score(KINDS * 3, messages) == every_score(*disguised(KINDS * 3, messages, seed))


def test_sampled_topsim_warns_and_is_close():
    meanings = list(product(range(8), repeat=3))
    messages = [meaning[:2] for meaning in meanings]
    with pytest.warns(UserWarning, match="sampled 200 rows"):
        sampled = analysis.topsim(meanings, messages, max_rows=200)
    assert 0 < abs(sampled - analysis.topsim(meanings, messages, max_rows=None)) < 0.03


@pytest.mark.parametrize("metric", [analysis.topsim, analysis.posdis, analysis.bosdis, analysis.ambiguity])
def test_any_kind_of_sequence_will_do(metric):
    strings = ["14", "25", "24", "35", "14", "15"]
    array = np.array([list(map(int, word)) for word in strings])
    named = [("rgb"[colour], ["small", "large"][size]) for colour, size in KINDS]
    expected = pytest.approx(metric(KINDS, strings))
    assert metric(np.array(KINDS), array) == expected
    assert metric(named, list(array)) == expected
    assert metric(named, np.array(strings)) == expected


@pytest.mark.parametrize("metric", [analysis.topsim, analysis.posdis, analysis.bosdis, analysis.ambiguity])
def test_too_little_data_is_undefined(metric):
    assert math.isnan(metric([], []))
    assert math.isnan(metric([(0, 0)], ["ab"]))


def test_saying_nothing_has_no_structure():
    found = analysis.structure(KINDS, [""] * 6)
    assert np.isnan([found.topsim.value, found.posdis.p_value, found.bosdis.shuffled_mean]).all()
    assert math.isnan(analysis.context_independence(KINDS, ["00"] * 6, silence="0"))


def test_a_speaker_that_names_slots_tells_nothing_of_attributes():
    episodes = [(layout[slot], [slot]) for layout in permutations(KINDS, 3) for slot in range(3)]
    meanings, messages = zip(*episodes, strict=True)
    assert analysis.message_entropy(messages) == pytest.approx(math.log2(3))
    assert analysis.attribute_information(meanings, messages) == [0, 0]
    assert analysis.ambiguity(meanings, messages) == 1


def test_a_deaf_listener_has_no_causal_influence():
    generator = np.random.default_rng(0)
    speaker = generator.dirichlet(np.ones(4), size=(7, 3)).astype(np.float32)
    deaf = np.repeat(generator.dirichlet(np.ones(5), size=(7, 3, 1)), 4, axis=2).astype(np.float32)
    assert analysis.causal_influence(speaker, deaf) == 0


def test_causal_influence_is_averaged_over_states():
    assert analysis.causal_influence([[0.25] * 4, [1, 0, 0, 0]], np.eye(4)) == 1


def test_coordination_looks_one_step_ahead_within_each_episode():
    symbols, echoes = [[0, 0], [1, 0]], [[0, 0], [0, 1]]
    assert analysis.instantaneous_coordination(symbols, echoes) == 1
    assert analysis.instantaneous_coordination(symbols, symbols) == 0
    assert math.isnan(analysis.instantaneous_coordination([[0], [1]], [[0], [1]]))


def test_length_leaves_out_silence():
    assert analysis.message_length([(1, 0, 2), (3, 0, 0)]) == 3
    assert analysis.message_length([(1, 0, 2), (3, 0, 0)], silence=0) == 1.5


def test_word_change():
    assert analysis.word_change(["abcd", "ab", ""], ["abcx", "cd", ""]) == pytest.approx(1.25 / 3)
    assert analysis.word_change([(1, 2)], [(1, 2, 0, 0)], silence=0) == 0
    assert analysis.word_change([(1, 0, 0, 0)], [(2, 0, 0, 0)], silence=0) == 1


@pytest.mark.parametrize(
    ("metric", "arguments", "cause"),
    [
        (analysis.topsim, (KINDS, ["a"]), "6 meanings and 1 messages"),
        (analysis.posdis, ([(0, 0), (1,)], ["a", "b"]), "same number of attributes"),
        (analysis.word_change, (["a"], []), "1 words before and 0 after"),
        (analysis.speaker_consistency, ([[0, 1]], [[0]]), "differ in shape"),
        (analysis.causal_influence, ([2.0, -1.0], np.eye(2)), "not logits"),
        (analysis.causal_influence, ([0.5, 0.5], np.eye(3)), "do not fit"),
        (analysis.causal_influence, (np.eye(2), [np.eye(2)] * 3), "do not fit"),
    ],
)
def test_bad_input_names_its_cause(metric, arguments, cause):
    with pytest.raises(InputError, match=cause):
        metric(*arguments)
