"""The ways of scoring many pairs, or many shuffles, at once give what the plain definitions give."""

from itertools import combinations, product

import numpy as np
import pytest
from rapidfuzz.distance import Hamming, Levenshtein
from scipy.stats import pearsonr, spearmanr

import analysis
from analysis.metrics import pair_tables
from analysis.metrics.corpus import Corpus
from analysis.metrics.disentanglement import Disentanglement
from analysis.metrics.topography import (
    CountedTopography,
    WeightedTopography,
    dictionary_topsims,
    hamming_topsim,
    topography,
)

DISTANCES = {
    "edit": lambda a, b: 2 * Levenshtein.distance(a, b) / max(1, len(a) + len(b)),
    "edit-longer": Levenshtein.normalized_distance,
    "edit-raw": Levenshtein.distance,
    "hamming": Hamming.distance,
}


def random_words(count, lengths, vocabulary=3):
    random = np.random.default_rng(0)
    return [random.integers(vocabulary, size=random.choice(lengths)).tolist() for _ in range(count)]


@pytest.fixture(autouse=True)
def narrow_strips(monkeypatch):
    monkeypatch.setattr(pair_tables, "_STRIP_PAIRS", 777)
    monkeypatch.setattr(pair_tables, "_STRIP_WORDS", 17)


@pytest.mark.parametrize("length", range(10))
def test_edit_distances_of_words_of_one_length_are_levenshteins(length):
    words = random_words(90, [length])
    values, table = pair_tables.message_levels(words, "edit-raw")
    plain = [Levenshtein.distance(*pair) for pair in combinations(words, 2)]
    assert values[table[np.triu_indices(len(words), 1)]].tolist() == plain


@pytest.mark.parametrize("correlation", ["spearman", "pearson"])
@pytest.mark.parametrize(
    ("kind", "lengths", "attributes"),
    [
        ("edit", [4], (6, 7)),
        ("edit", range(20), (2,) * 6),
        ("edit-longer", range(5), (3, 4, 5)),
        ("edit-raw", [1, 300], (6, 7)),
        ("hamming", [300], (6, 7)),
    ],
)
def test_counted_and_weighted_pairs_both_give_the_plain_correlation(kind, lengths, attributes, correlation):
    meanings = list(product(*map(range, attributes)))
    words = random_words(len(meanings) + 5, lengths, vocabulary=400 if 300 in lengths else 3)
    meanings, words = meanings + meanings[:5] + meanings[:3], words + words[:3]  # synonyms, then repeats
    corpus = Corpus.of(meanings, words)
    orders = corpus.meanings[[np.arange(len(corpus.meanings)), np.roll(np.arange(len(corpus.meanings)), 5)]]
    plain = []
    for order in orders:
        rows = np.arange(len(corpus.counts)).repeat(corpus.counts)
        language = [(order[corpus.row_meanings[row]].tolist(), corpus.messages[row]) for row in rows]
        pairs = [
            (Hamming.distance(meaning, other), DISTANCES[kind](word, others))
            for (meaning, word), (other, others) in combinations(language, 2)
            if meaning != other
        ]
        plain.append((spearmanr if correlation == "spearman" else pearsonr)(*np.transpose(pairs)).statistic)
    assert CountedTopography(corpus, kind, correlation).score(orders) == pytest.approx(plain, abs=1e-9)
    assert WeightedTopography(corpus, kind, None, correlation).score(orders) == pytest.approx(plain, abs=1e-9)


def test_a_dictionarys_pairs_are_counted_and_those_of_much_repeated_rows_are_weighed():
    meanings, words = list(product(range(12), repeat=2)), random_words(144, [4])
    assert isinstance(topography(Corpus.of(meanings, words)), CountedTopography)
    assert isinstance(topography(Corpus.of(meanings * 50, words * 50)), WeightedTopography)


@pytest.mark.parametrize("scorer", [Disentanglement.of_positions, Disentanglement.of_symbol_counts])
def test_shuffles_of_few_meanings_score_together_as_they_do_alone(scorer):
    corpus = Corpus.of(list(product(range(3), range(4))) * 2, random_words(24, range(1, 5)))
    orders = corpus.meanings[np.random.default_rng(0).permuted(np.tile(np.arange(12), (40, 1)), axis=1)]
    alone = [scorer(corpus).score(order[np.newaxis])[0] for order in orders]
    assert scorer(corpus).score(orders) == pytest.approx(alone, abs=1e-9)


def test_a_grammar_is_found_after_few_shuffles_exactly_when_it_is_after_all():
    meanings, answers = list(product(range(3), repeat=2)), set()
    for irregular in range(7):
        words = [[*word, 9] for word in random_words(irregular, [1, 2], 9)] + meanings[irregular:]
        rule = analysis.grammar(meanings, words)
        answers.add(found := rule.found)
        assert found == (2 * rule.coverage - 1 >= rule.shuffled_coverage)
        assert rule.shuffled_coverage == analysis.grammar(meanings, words).shuffled_coverage
    assert answers == {True, False}


@pytest.mark.parametrize("count", [7, 150])
def test_dictionaries_of_one_list_of_meanings_score_as_they_do_alone(count):
    meanings = np.random.default_rng(1).integers(12, size=(count, 2)).tolist()  # in no order, with repeats
    languages = [random_words(count, [3]), random_words(count, range(6)), [[1, 2]] * count]
    alone = [(analysis.topsim(meanings, words), hamming_topsim(meanings, words)) for words in languages]
    np.testing.assert_allclose(list(dictionary_topsims(meanings, languages)), alone, atol=1e-9)
