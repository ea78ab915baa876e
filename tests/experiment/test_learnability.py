"""`glossogeny learnability`: how fast fresh speakers learn a table's languages, and how they extend them."""

import json
from itertools import product

import numpy as np
import pytest

from analysis import InputError
from experiment.learnability import learnability, main

QUICK = {"speaker": "mlp", "steps": 20, "learners": 3}


@pytest.fixture
def languages(tmp_path):
    """Four languages with the same words, of which more and more have changed places."""
    meanings, rng, rows = (
        list(product(range(5), repeat=2)),
        np.random.default_rng(0),
        ["kind,colour,shape,message"],
    )
    for moved in 0, 8, 16, 25:
        words, places = np.array(["abcde"[a] + "vwxyz"[b] for a, b in meanings]), rng.permutation(25)[:moved]
        words[places] = words[np.roll(places, 1)]
        rows += [f"moved {moved},{a},{b},{word}" for (a, b), word in zip(meanings, words, strict=True)]
    (tmp_path / "languages.csv").write_text("\n".join(rows))
    return tmp_path / "languages.csv"


def test_regular_languages_are_learnt_sooner_and_extended_better(languages):
    found = learnability(languages, by=["kind"], **QUICK)
    table = found.languages
    assert table["speed"].is_monotonic_decreasing and (table["low"] < table["speed"]).all()
    assert table.loc["moved 0", "withheld"] == 1 and table.loc["moved 25", "withheld"] < 0.4
    assert table.loc["moved 0", "generalisation"] == pytest.approx(1)
    assert found.correlation.r == pytest.approx(np.corrcoef(table["topsim"], table["speed"])[0, 1])
    assert found.correlation.low < found.correlation.r and found.curves.loc[0].max() < 0.4


def test_an_angle_is_extended_to_its_neighbours_only_if_it_is_known_as_one(tmp_path):
    rows = [f"{angle},{'nesw'[(angle + 45) // 90 % 4]}" for angle in range(0, 360, 10)]
    (tmp_path / "angles.csv").write_text("\n".join(["angle,message", *rows]))
    plain, circular = (
        learnability(tmp_path / "angles.csv", attributes=["angle"], circular=circle, **QUICK)
        .languages["withheld"]
        .item()
        for circle in ([], ["angle=360"])
    )
    assert plain < 0.5 and circular > 0.8


def test_the_command_prints_json_and_keeps_an_existing_figure(languages, tmp_path, capsys):
    flags = [
        str(languages),
        "--by",
        "kind",
        "--steps",
        "3",
        "--learners",
        "2",
        "--figure",
        str(tmp_path / "c.png"),
    ]
    main([*flags, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert len(printed["learners"]) == 8 and printed["correlation"]["languages"] == 4
    with pytest.raises(InputError, match="Name a new"):
        main(flags)


@pytest.mark.parametrize(
    ("options", "message"), [({"withheld": 1.0}, "--withheld cannot"), ({"speaker": "x"}, "no speaker")]
)
def test_bad_options_are_refused(languages, options, message):
    with pytest.raises(InputError, match=message):
        learnability(languages, by=["kind"], **options)
