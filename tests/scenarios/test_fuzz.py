"""Seeded fuzzing of what the worlds parse: each input gives a result that round-trips, or a proper error."""

import json
import re
from random import Random

import numpy as np
from gymnasium import spaces

from scenarios.babyai_text import Wording
from scenarios.core.errors import WorldError
from scenarios.core.registry import find_spec
from scenarios.grid import WORDS, Rows
from scenarios.grid.missions import VOCABULARY, word_ids
from scenarios.ltl import FORMULA_LENGTH, FormulaError, parse, progress
from scenarios.ltl.formula import MAX_DEPTH
from scenarios.ltl.maps import EMPTY, FIXED_MAPS, START, shuffled
from scenarios.ltl.samplers import find_sampler
from scenarios.ltl.tokens import ALPHABET

ODD = [*" \n\0é7_-", "\N{LATIN SMALL LETTER LONG S}", "\N{ARABIC-INDIC DIGIT THREE}", "\ud800", "9" * 50]


def mutated(rng, text, pieces):
    """The text, with up to two short stretches replaced, removed or added."""
    for _ in range(rng.randint(0, 2)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *pieces, rng.choice(ODD)]) + text[at + rng.randint(0, 2) :]
    return text


def accepted(read, inputs, proper_error):
    """Each input that can be read, with its result. Both outcomes must be common."""
    results = []
    for each in inputs:
        try:
            results.append((each, read(each)))
        except proper_error as error:
            assert "." in str(error) and str(error).encode(), each  # a sentence, which can be printed
    assert 0.05 < len(results) / len(inputs) < 0.95
    return results


def formula_text(rng, size):
    if size <= 1:
        return rng.choice([*"abcd" * 8, "true", "False"])
    if rng.random() < 0.4:
        return rng.choice(["!", "X", "F", "G", "not ", "<>", "[]"]) + f"({formula_text(rng, size - 1)})"
    left, sign = rng.randint(1, size - 1), rng.choice(["&", "&&", "|", "or", "U", "until", "->"])
    return rng.choice(["({} {} {})", "{} {} {}"]).format(
        formula_text(rng, left), sign, formula_text(rng, size - left)
    )


def test_formulas():
    rng, pieces = Random(0), [*"az()!&|UFGX<[", "->", "true", "Until", "X" * 40]
    texts = [mutated(rng, formula_text(rng, rng.choice([2, 5, 10, 40])), pieces) for _ in range(1500)]
    for text, formula in accepted(lambda text: parse(text, "abcd"), texts, FormulaError):
        assert len(formula.tokens) <= FORMULA_LENGTH and formula.depth <= MAX_DEPTH
        assert formula.letters <= set("abcd")
        assert parse(str(formula)) == formula, text


def sampler_name(rng):
    family, count = rng.choice([("Sequence", 1), ("Until", 2), ("Eventually", 2)])
    numbers = [n for _ in range(count) for n in sorted(rng.choices([1, 1, 2, 2, 3, 4, 6, 19], k=2))]
    fixed = rng.choice(["Default", "SuperSampler", "OrSampler", "Adversarial"])
    return fixed if rng.random() < 0.2 else "_".join([family, *map(str, numbers)])


def test_sampler_names():
    rng, draws = Random(0), np.random.default_rng(0)
    names = ["_OR_".join(sampler_name(rng) for _ in range(rng.choice([1, 1, 2, 3]))) for _ in range(600)]
    inputs = [(mutated(rng, name, [*"012_", "_OR_"]), ALPHABET[: rng.randint(2, 26)]) for name in names]
    for (name, letters), sampler in accepted(lambda each: find_sampler(*each), inputs, ValueError):
        formula = sampler.draw(draws, letters)
        assert formula.letters and parse(str(formula), letters) == formula, name
        for _ in range(10):
            formula = progress(formula, rng.choice(letters))
            assert len(formula.tokens) <= sampler.length and formula.depth <= sampler.depth, name


def test_shuffled_maps_keep_their_letters_and_an_empty_start():
    draws = np.random.default_rng(0)
    for cells in [*FIXED_MAPS.values()] * 20:
        again = shuffled(cells, draws)
        assert sorted(again) == sorted(cells) and again[START] == EMPTY


def test_ids():
    rng, ids = Random(0), ["CartPole-v1", "Letter-7x7-v3", "BabyAI-GoToLocal-v0", "gymnasium:Acrobot-v1"]
    inputs = [mutated(rng, rng.choice(ids), [*"v01./"]) for _ in range(60)]
    for env_id, spec in accepted(find_spec, inputs, ValueError):
        assert spec.id == env_id.rpartition(":")[2]


def test_missions():
    rng = Random(0)
    missions = [" ".join(rng.choices(VOCABULARY, k=rng.randint(0, 90))) for _ in range(200)]
    for mission, ids in accepted(word_ids, missions, WorldError):
        assert " ".join(VOCABULARY[int(each) - 1] for each in ids if each) == mission
        assert word_ids(mutated(rng, mission[:50], ODD)).max() < WORDS

    def in_french(mission):
        return Wording(language="french").prompt(mission, [[]], [])

    missions = [mutated(rng, "go to the red ball", ["a ", "blue ", "key"]) for _ in range(200)]
    for _, prompt in accepted(in_french, missions, WorldError):
        assert re.search("aller à (la|une) (balle|clef)", prompt)


def test_action_names():
    rng = Random(0)
    names = [
        "turn_left",
        "turn left",
        "tourner à gauche",
        "rotate left",
        "drop",
        "canonical",
        "",
        " ",
        "_",
        5,
    ]
    changes = [{}, {"language": "french"}, {"swap": "actions"}]
    inputs = [{"actions": rng.choices(names, k=rng.randint(0, 3)), **rng.choice(changes)} for _ in range(500)]
    for arguments, wording in accepted(lambda each: Wording(**each), inputs, ValueError):
        assert Wording(wording.action_names).action_names == wording.action_names, arguments


def test_stored_descriptions_of_rows():
    rng, parts = Random(0), [spaces.Discrete(3), spaces.MultiDiscrete([2, 2]), spaces.Box(0, 1, (2,))]
    space = spaces.Dict(image=spaces.Box(0, 9, (2, 2, 1)), rest=spaces.Tuple(parts), mission=spaces.Text(5))
    stored = json.dumps(Rows(space, text=True).describe())
    values = list(re.finditer(r'(\d+|true|"\w+"(?!:)|\[[\d, ]+\])', stored))
    others = ["0", "-1", "2", "2.5", "1e999", "NaN", "9" * 12, "9" * 30, '"Box"', "null", "[]", "[3]", "{}"]
    texts = [
        stored[: found.start()] + rng.choice(others) + stored[found.end() :]
        for found in rng.choices(values, k=400)
    ]
    for _, rows in accepted(lambda text: Rows.described(json.loads(text)), texts, ValueError):
        assert Rows.described(rows.describe()).layout == rows.layout
        assert all(0 <= length < 10**9 for shape in rows.layout.values() for length in shape)
