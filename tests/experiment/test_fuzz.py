"""Mangled settings and typed input either parse, or get a message."""

import contextlib
import json
import random
from collections import Counter

import pytest

from analysis.core.errors import InputError
from experiment.core.command import given_flags
from experiment.core.settings import build, flatten, read_toml, settings_in
from experiment.iterated.settings import Settings
from experiment.social.interactive import read_action
from experiment.study.design import SHIPPED, read_design

SCRAPS = [
    *"[]{}()\"'=,.#\n\\ \0é-",
    "1e999",
    "nan",
    "9" * 5000,
    "true",
    "[grid]\n",
    "1979-05-27",
    "{1}",
    "b''",
]
SETTINGS = (
    "attributes = [3, 2]\nworlds = 16\nscenario_args = {a = [1, {b = 2}]}\nwandb_tags = ['x']\nclip = 0.1\n"
)


def mangled(text, count):
    chance = random.Random(0)
    for _ in range(count):
        changed = text
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(changed) + 1)
            changed = changed[:start] + chance.choice(SCRAPS) + changed[start + chance.choice([0, 1, 4]) :]
        yield changed


def outcomes(read, texts):
    counts = Counter()
    for text in texts:
        try:
            read(text)
            counts["read"] += 1
        except InputError as error:
            assert len(str(error)) < 1000 or "9" * 100 in str(error)
            counts["refused"] += 1
    return set(counts)


def read_settings(file):
    return build(Settings, settings_in(Settings, read_toml(file), "the file"))


@pytest.mark.parametrize(
    ("read", "sample"),
    [(read_settings, SETTINGS), (read_design, SHIPPED["flagship"].read_text())],
    ids=["settings", "study"],
)
def test_files(read, sample, tmp_path):
    def through_a_file(text):
        (tmp_path / "fuzz.toml").write_text(text, encoding="utf-8")
        read(tmp_path / "fuzz.toml")

    assert outcomes(through_a_file, mangled(sample, 300)) == {"read", "refused"}


def test_arguments_are_stored_as_they_were_read():
    read = 0
    for word in mangled("sizes=[1, (2.5, 'a'), {'b': None}]", 25):
        with contextlib.suppress(SystemExit, InputError):
            given = given_flags("test", Settings, ["--scenario-args", word])
            assert (
                flatten(build(Settings, given))["scenario_args"]
                == json.loads(json.dumps(given))["scenario_args"]
            )
            read += 1
    assert read


def test_typed_actions():
    assert outcomes(read_action, mangled("forward, Help please", 300)) == {"read", "refused"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("attributes = " + "[" * 5000 + "]" * 5000, "not valid TOML"),
        ("scenario_args = {a = " + "[" * 250 + "]" * 250 + "}", "nested too deeply"),
        ("worlds = " + "9" * 5000, "not valid TOML"),
        ("#" * 300_000, "fuzz.toml"),
        ("epochs = 1000000", "less than or equal to 10000"),
    ],
    ids=range(5),
)
def test_limits(text, cause, tmp_path):
    (tmp_path / "fuzz.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_settings(tmp_path / "fuzz.toml")
