"""Small languages whose scores are known, through the functions and through the command."""

import json
from math import nan

import pytest

import analysis
from analysis.score import main

MEANINGS = [(colour, size) for colour in range(3) for size in range(2)]

# messages, topsim, posdis, bosdis without 0, bosdis with 0, message entropy
LANGUAGES = {
    "compositional": ("14 15 24 25 34 35", 1, 1, 1, 1, 2.5850),
    "symbols reused": ("11 12 21 22 31 32", 1, 1, 0.3707, 0.3707, 2.5850),
    "symbols reused, with 0": ("01 02 11 12 21 22", 1, 1, 0.0560, 0.3707, 2.5850),
    "free order": ("41 51 24 25 34 35", 0.5774, 0.4056, 1, 1, 2.5850),
    "colour only": ("10 10 20 20 30 30", 0.4082, 1, 1, 1, 1.5850),
    "size only": ("10 20 10 20 10 20", 0.6667, 1, 1, 1, 1),
    "holistic": ("10 20 30 40 50 60", nan, 0.2263, 0.1936, 0.1936, 2.5850),
    "scrambled": ("14 25 24 35 34 15", 0.1667, 0.6845, 0.5644, 0.5644, 2.5850),
    "silent": ("00 00 00 00 00 00", nan, nan, nan, nan, 0),
}

# The counts [[8, 2], [0, 10]], as one symbol and one concept or action a row.
SYMBOLS = [0] * 10 + [1] * 10
OUTCOMES = [0] * 8 + [1] * 12


def near(expected):
    return pytest.approx(expected, abs=6e-5, nan_ok=True)


def words(name):
    return LANGUAGES[name][0].split()


@pytest.fixture
def score(tmp_path, capsys):
    def run(meanings, messages, *options):
        header = [f"attribute {number}" for number in range(len(meanings[0]))] + ["message"]
        rows = [[*meaning, message] for meaning, message in zip(meanings, messages, strict=True)]
        path = tmp_path / "language.csv"
        path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
        assert main([str(path), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize("name", LANGUAGES)
def test_functions(name, repeats):
    meanings, messages = MEANINGS * repeats, words(name) * repeats
    found = (
        analysis.topsim(meanings, messages),
        analysis.posdis(meanings, messages),
        analysis.bosdis(meanings, messages, silence="0"),
        analysis.bosdis(meanings, messages),
        analysis.message_entropy(messages),
    )
    assert found == near(LANGUAGES[name][1:])


@pytest.mark.parametrize("name", LANGUAGES)
def test_command(name, score):
    plain, silent = score(MEANINGS, words(name)), score(MEANINGS, words(name), "--silence", "0")
    found = [plain["topsim"], plain["posdis"], silent["bosdis"], plain["bosdis"], plain["message_entropy"]]
    assert found == [None if value is nan else near(value) for value in LANGUAGES[name][1:]]
    assert plain["ambiguity"] == near(1 - LANGUAGES[name][-1] / 2.5850)


def test_topsim_uses_edit_distance(score):
    messages = ["123", "124", "231", "241", "312", "412"]  # Hamming distance would give 0.4082.
    assert analysis.topsim(MEANINGS, messages) == near(0.7282)
    assert score(MEANINGS, messages)["topsim"] == near(0.7282)


def test_hamming_distance_compares_place_by_place(score):
    messages = ["123", "124", "231", "241", "312", "412"]
    assert analysis.topsim(MEANINGS, messages, message_distance="hamming") == near(0.4082)
    assert score(MEANINGS, messages)["topsim_hamming"] == near(0.4082)
    assert score(MEANINGS, [*messages[:-1], "41"])["topsim_hamming"] is None
    with pytest.raises(analysis.InputError, match="one length"):
        analysis.topsim(MEANINGS, [*messages[:-1], "41"], message_distance="hamming")


def test_two_by_two_counts(score):
    assert analysis.attribute_information(OUTCOMES, SYMBOLS) == near([0.6100])
    assert analysis.speaker_consistency([SYMBOLS], [OUTCOMES]) == near(0.6100)
    assert analysis.instantaneous_coordination([[*SYMBOLS, 0]], [[1, *OUTCOMES]]) == near(0.6100)
    for counting in ("presence", "cooccurrence"):
        assert analysis.context_independence(OUTCOMES, SYMBOLS, counting=counting) == near(0.8167)
    scores = score([(outcome,) for outcome in OUTCOMES], SYMBOLS)
    assert scores["attribute_information"] == near({"attribute 0": 0.6100})
    assert scores["context_independence"] == near(0.8167)
    assert scores["posdis"] is None


def test_context_independence_depends_on_the_counting():
    messages = words("compositional")
    assert analysis.context_independence(MEANINGS, messages) == near(1)
    assert analysis.context_independence(MEANINGS, messages, counting="cooccurrence") == near(0.25)


def test_causal_influence():
    assert analysis.causal_influence([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]) == near(0.5310)
    assert analysis.causal_influence([0.5, 0.5], [[0.9, 0.1], [0.9, 0.1]]) == 0


@pytest.mark.parametrize("repeats", [1, 10])
def test_exact_permutation_test(repeats, score):
    found = analysis.structure(MEANINGS * repeats, words("compositional") * repeats)
    assert (found.topsim.exact, found.topsim.shuffles) == (True, 720)
    assert found.topsim.p_value == near(1 / 60)
    assert (found.posdis.shuffled_mean, found.posdis.shuffled_p95) == pytest.approx((0.38, 0.79), abs=0.005)
    baseline = score(MEANINGS * repeats, words("size only") * repeats)["baselines"]["topsim"]
    assert baseline["p_value"] == near(0.10)


def test_four_meanings_cannot_be_significant():
    assert analysis.structure(MEANINGS[:4], words("compositional")[:4]).topsim.p_value == near(1 / 3)


def test_information_shows_what_posdis_hides():
    assert analysis.attribute_information(MEANINGS, words("colour only")) == near([1.5850, 0])
    assert analysis.attribute_information(MEANINGS, words("size only")) == near([0, 1])
