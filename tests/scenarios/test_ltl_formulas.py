import pickle
import random
import re
from itertools import pairwise

import numpy as np
import pytest

from scenarios.ltl import ARITIES, FORMULA_LENGTH, FormulaError, parse, progress
from scenarios.ltl.formula import FALSE, MAX_DEPTH, TRUE
from scenarios.ltl.samplers import find_sampler

NAMES = ["", "true", "false", "!", "X", "F", "G", "&", "|", "U", *"abcdefghijklmnopqrstuvwxyz"]
TWELVE = "abcdefghijkl"


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.1:
        return (rng.choice([*"abc" * 6, "true", "false"]),)
    operator = rng.choice(["!", "X", "F", "G", "&", "&", "|", "|", "U", "U", "->"])
    return (operator, *(random_tree(rng, depth - 1) for _ in range(1 if operator in "!XFG" else 2)))


def text_of(tree):
    operator, *parts = tree
    parts = [f"({text_of(part)})" for part in parts]
    return operator.join(parts) if len(parts) == 2 else operator + "".join(parts)


def tree_of(formula):
    """Decodes the tokens, as an agent has to."""
    stream = iter(formula.tokens)

    def read():
        token = next(stream)
        return (NAMES[token], *[read() for _ in range(ARITIES[token])])

    tree = read()
    assert next(stream, None) is None
    return tree


def truth(tree, trace, loop):
    """The positions at which a tree holds, on a trace that returns to `loop` for ever after its end."""
    operator, parts = tree[0], [truth(part, trace, loop) for part in tree[1:]]
    p, q = (parts[0], parts[-1]) if parts else (None, None)

    def future(i):
        return [*range(i, len(trace)), *range(loop, len(trace))]

    holds = {
        "true": lambda i: True,
        "false": lambda i: False,
        "!": lambda i: i not in p,
        "&": lambda i: i in p and i in q,
        "|": lambda i: i in p or i in q,
        "->": lambda i: i not in p or i in q,
        "X": lambda i: future(i)[1] in p,
        "F": lambda i: not p.isdisjoint(future(i)),
        "G": lambda i: p.issuperset(future(i)),
        "U": lambda i: any(j in q and p.issuperset(future(i)[:n]) for n, j in enumerate(future(i))),
    }.get(operator, lambda i: operator in trace[i])
    return set(filter(holds, range(len(trace))))


def after(text, *steps):
    formula = parse(text)
    for letters in steps:
        formula = progress(formula, letters)
    return formula


def test_progression_agrees_with_direct_evaluation():
    rng, verdicts = random.Random(0), []
    for _ in range(1000):
        tree = random_tree(rng, rng.randint(2, 4))
        trace = ["".join(rng.sample("abc", rng.choice([0, 1, 1, 2]))) for _ in range(6)]
        loop = rng.randrange(len(trace))
        verdicts.append(0 in truth(tree, trace, loop))
        formula = parse(text_of(tree))
        for position in [*range(len(trace)), loop]:
            assert (position in truth(tree_of(formula), trace, loop)) == verdicts[-1], (text_of(tree), trace)
            formula = progress(formula, trace[position])
    assert 0.3 < np.mean(verdicts) < 0.7


def test_printed_and_pickled_formulas_come_back_equal():
    rng = random.Random(1)
    for _ in range(300):
        formula = parse(text_of(random_tree(rng, 4)))
        for version in formula, progress(formula, rng.choice("abc")):
            assert {parse(str(version)), pickle.loads(pickle.dumps(version))} == {version}


def test_token_numbers_are_fixed():
    assert list(parse("!a U (z & X F G b)").tokens) == [9, 3, 10, 7, 35, 4, 5, 6, 11]
    assert list(parse("c | a | b").tokens) == [8, 10, 8, 11, 12]
    assert (TRUE.tokens, FALSE.tokens, len(ARITIES)) == (b"\1", b"\2", 36)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("not a until b and eventually c", "F c & (!a U b)"),
        ("¬a ∧ ~b && <>c \N{LOGICAL OR} []d || NEXT e", "(!a & !b & F c) | X e | G d"),
        ("GFa", "G F a"),
        ("aUbUc", "a U (b U c)"),
        ("a -> b -> c", "c | !a | !b"),
        ("!F(a & X b)", "G(!a | X !b)"),
        ("!(a U b)", "!(a U b)"),
        ("F(a & F b) | F b", "F b"),
        ("F(a & F b) & F b", "F(a & F b)"),
        ("(b & True) & (a & b)", "a & b"),
        ("a & !a", "false"),
        ("(" * 1500 + "a" + ")" * 1500, "a"),
    ],
    ids=lambda text: text[:20],
)
def test_spellings_precedence_and_simplification(text, printed):
    assert str(parse(text)) == printed


@pytest.mark.parametrize(
    ("text", "position", "advice"),
    [
        ("", 1, "Add a letter"),
        ("a &", 4, "Add a letter"),
        ("a & | b", 5, "Put a letter"),
        ("F (a & b", 3, "Add a ')'"),
        ("a)", 2, "Remove it"),
        ("a u b", 3, "only as capitals"),
        ("eventualy a", 1, "Write 'eventually'"),
        ("F A", 3, "small letters"),
        ("F z", 3, "Use one of a, b, c, d"),
        ("X " * 1000 + "a", 2 * (999 - MAX_DEPTH) + 1, "nested too deeply"),
        (" & ".join("X" * n + c for n in (31, 32) for c in "abcd"), 34, "too long"),
        ("a" + " " * 5000, 4001, "Keep it to 4000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_give_the_position_and_the_fix(text, position, advice):
    with pytest.raises(FormulaError, match=f"character {position} .*{re.escape(advice)}"):
        parse(text, "abcd")


def test_the_deepest_formulas_can_be_compared_and_progressed():
    levels = MAX_DEPTH // 2 - 1
    one, other = ("".join(f"F({c} & " for c in (pair * levels)[:levels]) for pair in ("ab", "ba"))
    text = f"{one}F c{')' * levels} | {other}F c{')' * levels}"
    assert parse(text).depth == MAX_DEPTH
    assert after(text, *"ab" * levels, "c") == TRUE


def test_next_waits_one_step():
    assert after("X a", "a") == parse("a")
    assert (after("X a", "", "a"), after("X a", "a", "")) == (TRUE, FALSE)


@pytest.mark.parametrize(
    "text", ["G a U G b", "F c U F d", "G F c & F G a", "(F c U G a) U F d", "!(F c U F d)"]
)
def test_formulas_stop_growing(text):
    early = after(text, *["ab"] * 5)
    assert early.letters
    assert after(text, *["ab"] * 50) == early


def drawn(name, count=100, letters=TWELVE):
    sampler, rng = find_sampler(name, letters), np.random.default_rng(0)
    return [sampler.draw(rng, letters) for _ in range(count)]


def shapes(name):
    return {re.sub("[a-l]", "p", str(formula)) for formula in drawn(name)}


def test_samplers_draw_their_shapes():
    assert shapes("Default") == {"!p U (p & (!p U p))"}
    assert shapes("Sequence_2_3") == {"F(p & F p)", "F(p & F(p & F p))"}
    assert shapes("Until_1_1_1_2") == {"!p U p", "(!p U p) & (!p U p)"}
    assert shapes("Eventually_1_1_1_1") == {"F p", "F(p | p)"}
    assert shapes("Sequence_2_2_OR_Until_1_1_1_1") >= {"(!p U p) | F(p & F p)"}
    assert shapes("OrSampler") >= {"F(p & F p) | F(p & F(p & F p))"}
    assert shapes("SuperSampler") >= {"!p U (p & (!p U p))", "F(p & F(p & F p))", "!p U p"}
    assert set(map(str, drawn("Adversarial"))) == {"F(a & F b)", "F(a & F c)"}


def test_samplers_keep_letters_apart():
    for formula in drawn("Until_1_3_1_2"):
        assert len(re.findall("[a-l]", str(formula))) == len(formula.letters)
    pairs = []
    for formula in drawn("Eventually_5_5_1_1", letters="abcd"):
        terms = [set(re.findall("[a-d]", term)) for term in str(formula).split("&")]
        assert len(terms) == 5
        assert all(one.isdisjoint(other) for one, other in pairwise(terms))
        pairs += [len(term) == 2 for term in terms]
    assert 0.2 < np.mean(pairs) < 0.3


@pytest.mark.parametrize(
    "name",
    [
        "Default",
        "Sequence_2_4",
        "Until_1_3_1_2",
        "Until_6_6_1_1",
        "Eventually_1_5_1_4",
        "SuperSampler",
        "OrSampler",
        "Adversarial",
        "Until_1_3_1_2_OR_Eventually_1_5_1_4",
    ],
)
def test_sampled_tasks_always_fit(name):
    sampler, rng = find_sampler(name, TWELVE), random.Random(3)
    for formula in drawn(name, 12):
        for _ in range(12):
            assert len(formula.tokens) <= sampler.length <= FORMULA_LENGTH
            assert formula.depth <= sampler.depth <= MAX_DEPTH
            outcomes = [rest for letter in TWELVE if (rest := progress(formula, letter)).letters]
            longest = max(outcomes, key=lambda rest: len(rest.tokens))
            formula = longest if longest != formula else rng.choice(outcomes)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Untill_1_3_1_2", "Did you mean 'Until_1_3_1_2'"),
        ("SequenceSampler", "Valid names are Default, Sequence_2_4"),
        ("Default_OR_", "no sampler ''"),
        ("Until_1_3", "Until_lmin_lmax_cmin_cmax"),
        ("Sequence_4_2", "min <= max"),
        ("Sequence_0_2", "1 <= min"),
        ("Until_1_4_1_2", "needs 16 letters and this world has 12"),
        ("Eventually_1_15_1_4", "too long"),
        ("Sequence_1_30", "nested too deeply"),
    ],
)
def test_bad_sampler_names_are_refused(name, advice):
    with pytest.raises(ValueError, match=advice):
        find_sampler(name, TWELVE)
