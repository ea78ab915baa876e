import numpy as np
import pytest

from analysis.metrics.dialects import dialects, synchrony

NORTH, SOUTH, ALONE = ["aa", "ab", "ba"], ["cc", "cd", "dc"], ["ee", "ef", "fe"]


def test_synchrony_is_the_mean_likeness_of_two_words_for_a_kind():
    found = synchrony([["ab", "c."], ["ab", "c"], ["ax", "y"]], silence=".")
    assert found == pytest.approx(np.array([[1, 1, 0.25], [1, 1, 0.25], [0.25, 0.25, 1]]))


def test_a_dialect_keeps_its_number_as_it_drifts_spreads_and_dies():
    drifted = ["aa", "ab", "bx"]
    generations = [
        [NORTH, NORTH, NORTH, NORTH, ALONE],
        [SOUTH, SOUTH, drifted, NORTH, drifted],
        [SOUTH] * 5,
        [SOUTH, SOUTH, SOUTH, NORTH, NORTH],
    ]
    found = [each.tolist() for each in dialects(generations)]
    assert found == [[1, 1, 1, 1, 0], [2, 2, 1, 1, 1], [2] * 5, [2, 2, 2, 3, 3]]
