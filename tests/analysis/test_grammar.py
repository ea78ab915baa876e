"""Finding the rule of a made-up language."""

import random
from itertools import product

import pytest

import analysis
from analysis.metrics.grammars import first_generations, owners

SMALL = list(product(["red", "green", "blue"], ["small", "large"]))
WORDS = ["ka-o", "ka-uu", "mip-o", "mip-uu", "t-o", "t-uu"]


def language(seed, letters, irregular=0.0):
    """Words for 5 x 5 x 5 meanings, from parts of 1 to 3 symbols; and the meanings that are regular."""
    draw = random.Random(seed)
    runs = [run for length in (1, 2, 3) for run in product(range(letters), repeat=length)]
    weights = [letters ** -len(run) for run in runs]
    parts, order = [draw.choices(runs, weights, k=5) for _ in range(3)], draw.sample(range(3), 3)
    meanings = draw.sample(list(product(range(5), repeat=3)), 125)
    words = {meaning: sum((parts[at][meaning[at]] for at in order), ()) for meaning in meanings}
    odd = draw.sample(meanings, round(irregular * 125))
    words |= {meaning: tuple(draw.choices(range(letters), k=draw.randint(3, 9))) for meaning in odd}
    return words, set(meanings) - set(odd)


@pytest.mark.parametrize(("seed", "letters", "irregular"), list(product(range(3), (3, 12), (0, 0.1))))
def test_it_says_meanings_that_it_was_not_shown(seed, letters, irregular):
    words, regular = language(seed, letters, irregular)
    shown, rest = list(words)[:87], list(words)[87:]
    rule = analysis.grammar(shown, [words[meaning] for meaning in shown])
    assert all(rule.say(meaning) == words[meaning] for meaning in [*shown, *regular.intersection(rest)])
    assert set(rule.exceptions) == set(shown) - regular
    assert rule.coverage == pytest.approx(len(regular.intersection(shown)) / 87)


def test_padding_hides_no_grammar():
    words = {meaning: (*word, *[-1] * 9)[:9] for meaning, word in language(0, 8)[0].items()}
    rule = analysis.grammar(list(words)[:87], list(words.values())[:87])
    assert all(rule.say(meaning) == word for meaning, word in words.items()) and "then padding" in str(rule)


def test_shuffled_words_have_no_grammar():
    words, _ = language(0, 8)
    rule = analysis.grammar(list(words)[:87], random.Random(0).sample(list(words.values()), 87))
    assert rule.coverage < 0.2 and "no grammar" in str(rule) and rule.parts == {}
    assert rule.say(list(words)[-1]) is None


@pytest.mark.parametrize(
    ("meanings", "words"),
    [(SMALL, ["a"] * 6), (SMALL, ["ab", "cd", "ef", "gh", "ij", "kl"]), (range(6), WORDS)],
    ids=["one word", "holistic", "one attribute"],
)
def test_a_list_of_words_is_no_grammar(meanings, words):
    assert not analysis.grammar(meanings, words).found


def test_a_rule_is_stated_in_words_and_parts():
    rule = analysis.grammar(SMALL, WORDS, names=["colour", "size"])
    assert str(rule).startswith("A word says colour, then size.") and rule.say(("pink", "small")) is None
    assert rule.parts["size"] == {"large": [("u", "u")], "small": [("o",)]}
    assert owners(rule, ("red", "large"), tuple("zzz-uu")) == [None] * 4 + [1, 1]
    assert analysis.grammar(SMALL[::-1], WORDS[::-1], names=["colour", "size"]).parts == rule.parts


def test_positions_need_not_lie_together_or_name_everything():
    meanings = list(product(range(3), range(3), range(2)))
    rule = analysis.grammar(meanings, [(a, 9, b, 2 - a) for a, b, _ in meanings], names="abc")
    assert str(rule).startswith("In each word, symbols 1 and 4 name a; symbol 3 names b. Nothing names c.")


def test_a_part_is_dated_from_its_last_unbroken_use():
    generations = [WORDS, ["x"] * 6, [word.replace("uu", "ee") for word in WORDS], WORDS]
    history = {n: list(zip(SMALL, map(tuple, words), strict=True)) for n, words in enumerate(generations)}
    since = first_generations(analysis.grammar(SMALL, WORDS, names=["colour", "size"]), history)
    assert (since["colour", "red"], since["size", "small"], since["size", "large"]) == (2, 2, 3)
