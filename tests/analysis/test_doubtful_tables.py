"""Where a language's table can be read in two ways, scoring stops and names the flag that settles it."""

from itertools import product

import pytest

from analysis import InputError
from analysis.score import Settings, score_file

WORDS = [(hue, limb, hue[0] + limb[0]) for hue in ("red", "green", "blue") for limb in ("arm", "leg", "wing")]
HEADER = ("hue", "limb", "message")


@pytest.fixture
def score(tmp_path):
    def score(rows, separator=",", **options):
        path = tmp_path / "language.txt"
        path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
        return score_file(Settings((path,), shuffles=1, **options))

    return score


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("participant", [n // 9 for n in range(27)]),
        ("Subject_ID", [n // 9 for n in range(27)]),
        ("who", [f"P0{n // 9}" for n in range(27)]),
        ("wer", [["Ann", "Bo", "Cy"][n // 9] for n in range(27)]),
        ("serial", range(27)),
        ("gloss", [*(f"thing {n}" for n in range(8)), "thing 7"]),
        ("effort", [0.5, 0.25] * 9),
        ("ok", ["yes", "no", "no"] * 2 + ["no", "yes", "no"]),
        ("slips", [0, 1, 2, 3, 0, 0, 1, 0, 4] * 2 + [1, 0, 0, 0, 2, 0, 0, 3, 0]),
    ],
)
def test_a_column_that_may_be_no_attribute_must_be_settled(name, cells, score):
    rows = [(name, *HEADER), *((cell, *WORDS[n % 9]) for n, cell in enumerate(cells))]
    with pytest.raises(InputError, match=f"meaning: '{name.lower()}' [^;]*--attributes.*--ignore"):
        score(rows)
    assert score(rows, attributes=("hue", "limb"))["topsim"] == score(rows, ignore=(name,))["topsim"] == 1
    assert name.lower() in score(rows, attributes=("hue", "limb", name))["attribute_entropy"]


@pytest.mark.parametrize("step", [1, 0.25])
def test_a_measurement_is_not_taken_for_the_only_attribute(step, score):
    rows = [(lap, f"w{n}x{lap}", n % 3 * step * lap) for lap in range(3) for n in range(8)]
    with pytest.raises(InputError, match=r"'misses' holds .* like a measurement"):
        score([("lap", "message", "misses"), *rows], generation="lap")


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *WORDS],
        [HEADER, *WORDS * 3],
        [HEADER, *WORDS[:5], WORDS[7]],
        [("colour", "limb", "message"), *((hue, limb, word[1]) for hue, limb, word in WORDS)],
        [("gloss", "message"), *((hue + limb, word) for hue, limb, word in WORDS)],
        [("width", "limb", "message"), *((len(hue) / 2, limb, word) for hue, limb, word in WORDS)],
        [("shape_id", "colour_id", "message"), *((a, b, f"{a}{b}") for a, b in product(range(3), repeat=2))],
        [("legs", "arms", "eyes", "message")]
        + [(*row, "{}{}{}".format(*row)) for row in product(range(4), repeat=3) if sum(row) % 2],
    ],
    ids=["full", "repeated", "part", "colour unsaid", "holistic", "fractions", "numbered values", "half"],
)
def test_an_ordinary_language_needs_no_flag(rows, score):
    found = score(rows)
    assert set(found["attribute_entropy"]) == set(rows[0][:-1]) and found["rows"]["read"] == len(rows) - 1


def test_naming_a_quantity_settles_that_it_is_an_attribute(score):
    rows = [("tilt", "limb", "message"), *((n / 7, limb, word) for n, (_, limb, word) in enumerate(WORDS))]
    assert score(rows, quantities=("tilt",))["distances"]["meaning"] == ["category", "quantity"]


def test_a_column_that_only_describes_the_group_does_not_hide_what_was_handed_on(score):
    rows = [(age, person, *row) for age, person in enumerate(["Ann", "Bo"]) for row in WORDS]
    last = score([("age", "who", *HEADER), *rows], generation="age")["groups"][1]
    assert (last["shared_meanings"], last["stability"]) == (9, 1)


def test_groups_with_fractions_are_in_order_of_size(score):
    rows = [(noise, *row) for noise in (10, 0.5, 0.25, 2) for row in WORDS]
    groups = score([("noise", *HEADER), *rows], by=("noise",))["groups"]
    assert [group["by"]["noise"] for group in groups] == ["0.25", "0.5", "2", "10"]


def test_na_is_missing_unless_it_is_said_to_be_a_word(score):
    rows = [HEADER, ("red", "arm", "NA"), ("red", "leg", "na"), *WORDS[2:]]
    with pytest.raises(InputError, match=r"Line 2 has the message 'NA'.*--where 'message!=NA'.*--keep-na"):
        score(rows)
    assert score(rows, keep_na=True)["rows"]["read"] == 9
    assert score(rows, where=("message!=NA",))["rows"]["read"] == 8
    rows = [HEADER, *((hue.replace("red", "NA"), *rest) for hue, *rest in WORDS)]
    with pytest.raises(InputError, match=r"Line 2 has 'NA' for 'hue'.*--keep-na"):
        score(rows)
    assert score(rows, keep_na=True)["topsim"] == 1


@pytest.mark.parametrize("separator", ",\t;")
def test_a_missing_header_is_noticed_and_columns_can_be_named(separator, score):
    for options in {}, {"message": "ra"}, {"message": "ra", "attributes": ("red", "arm")}:
        with pytest.raises(InputError, match=r"header (is|seems to be) missing.*--columns"):
            score(WORDS, separator, **options)
    assert score(WORDS, separator, columns=HEADER) == score([HEADER, *WORDS])


def test_named_columns_never_turn_a_header_into_a_row(score):
    assert score([HEADER, *WORDS], columns=HEADER)["rows"]["read"] == 9
    with pytest.raises(InputError, match=r"Line 1 .* looks like a header"):
        score([HEADER, *WORDS], columns=("colour", "part", "message"))
    with pytest.raises(InputError, match="Line 1 has 3 cells but --columns names 2"):
        score(WORDS, columns=("hue", "message"))
    with pytest.raises(InputError, match="no column 'message'"):
        score(WORDS, columns=("hue", "limb", "word"))


def test_a_message_may_look_like_a_comment(score):
    rows = [("message", "hue", "limb"), *((f"# {word}", hue, limb) for hue, limb, word in WORDS)]
    assert score(rows)["rows"]["read"] == 9
