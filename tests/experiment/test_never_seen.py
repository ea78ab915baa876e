"""Meanings that a user chooses to withhold: as a list, or by a function."""

import json

import numpy as np
import pytest

import analysis
from analysis.core.errors import InputError
from experiment.iterated import train, train_batch
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from tests.toy_lineages import GAMES, SIGNALLING, WALKING

CORNER = "examples.held_out_region:corner"
TRAINED = set()


def watching(interaction):
    TRAINED.update(interaction.meanings[:, 0].tolist())
    return 0 * interaction.logits.mean()


def first_row(meaning):
    return meaning[0] == 0


def nearly_first_row(meaning):
    return meaning[0] == 0 and any(meaning)


def at_random(meaning):
    return np.random.random() < 0.3


def a_number(meaning):
    return meaning[0]


def broken(meaning):
    return meaning[7]


def named(function):
    return f"{__name__}:{function.__name__}"


def lineage_of(**settings):
    return Lineage(resolve(SIGNALLING | settings))


@pytest.mark.parametrize("game", GAMES)
def test_the_example_withholds_its_corner_from_every_generation(game, tmp_path, generations):
    run = train(**GAMES[game], never_seen=CORNER, out=tmp_path)
    corner, episodes = {0, 1, 3, 4}, analysis.load_run(run).episodes()
    assert set(episodes.query("condition == 'never_seen'")["target"]) == corner
    for record in generations(run):
        assert corner.isdisjoint(record["train_kinds"] + record["held_out_kinds"])
        assert len(record["train_kinds"]) == 5


@pytest.mark.parametrize("game", GAMES)
def test_a_whole_value_never_reaches_training(game, tmp_path):
    TRAINED.clear()
    train(**GAMES[game], never_seen=first_row, losses=[watching], out=tmp_path)
    assert {1, 2} == TRAINED


def test_meanings_may_be_value_numbers_or_names():
    chosen = [(0, 1), ("green", "large"), ("blue", 0), "red small"]
    assert Lineage(resolve(WALKING | {"never_seen": chosen})).never_seen == [0, 1, 5, 6]


@pytest.mark.parametrize("attributes", [(4, 4), (20, 20, 20)], ids=str)
@pytest.mark.parametrize(("region", "first_value"), [(first_row, 1), (nearly_first_row, 0)])
def test_the_values_that_remain_are_covered(attributes, region, first_value):
    lineage = lineage_of(
        attributes=attributes, never_seen=named(region), train_kinds=3 * attributes[0] // 2 + 3
    )
    kinds = lineage.talk.kinds
    assert len(lineage.never_seen) == len(kinds) // attributes[0] - (first_value == 0)
    for generation in range(1, 6):
        training = list(lineage.splits.training(generation))
        held_out = list(lineage.splits.held_out(lineage.splits.training(generation)))
        assert sorted(training + held_out + lineage.never_seen) == list(range(len(kinds)))
        first, *others = (set(values) for values in kinds.values_of(training).T)
        assert first == set(range(first_value, attributes[0]))
        assert all(len(values) == attributes[0] for values in others)


def test_a_region_of_labelled_vectors_takes_their_twins_along(tmp_path):
    vectors, labels = np.random.default_rng(0).normal(size=(60, 8)), np.arange(60) % 4
    vectors[1] = vectors[0] + 1e-4
    np.savez(file := tmp_path / "vectors.npz", features=vectors, labels=labels)
    settings = {key: value for key, value in SIGNALLING.items() if key != "attributes"}
    with pytest.warns(UserWarning, match="1 more referents are never seen"):
        lineage = Lineage(
            resolve(settings | {"referents": file, "candidates": 3, "never_seen": named(first_row)})
        )
    assert lineage.never_seen == sorted([1, *range(0, 60, 4)])
    assert set(lineage.splits.training(1)).isdisjoint(lineage.never_seen)


def test_a_tables_own_numbers_are_not_silently_taken_for_value_numbers(tmp_path):
    rows = [f"{size},{weight}" for size in (1, 2, 3) for weight in (1, 2, 3)]
    (file := tmp_path / "table.csv").write_text("\n".join(["size,weight", *rows]))
    settings = {key: value for key, value in SIGNALLING.items() if key != "attributes"} | {"referents": file}
    with pytest.warns(
        UserWarning, match="counts each attribute's values from 0, and so is 'size-2 weight-2'"
    ):
        assert Lineage(resolve(settings | {"never_seen": [(1, 1)]})).never_seen == [4]
    assert Lineage(resolve(settings | {"never_seen": [("size-1", "weight-1")]})).never_seen == [0]


def test_a_random_region_follows_the_seed_and_a_stored_run_keeps_it(tmp_path, monkeypatch):
    settings = SIGNALLING | {"attributes": (5, 5), "never_seen": named(at_random)}
    runs = train_batch([settings | {"seed": seed, "out": tmp_path / str(seed)} for seed in (1, 2)], "")
    one, two = (json.loads((run / "summary.json").read_text())["never_seen_kinds"] for run in runs)
    assert one != two == lineage_of(**settings, seed=2).never_seen
    monkeypatch.setattr(np.random, "random", lambda: 0.0)
    assert Lineage.open(runs[0], allow_import=True).never_seen == one


def test_a_warm_start_must_not_have_trained_on_the_region(tmp_path):
    source = train(**SIGNALLING, never_seen=[(0, 0), (1, 1)], out=tmp_path / "source")
    train(**SIGNALLING, never_seen=[(1, 1)], warm_start=source, out=tmp_path / "within")
    with pytest.raises(InputError, match="may have trained on this run's never-seen"):
        train(**SIGNALLING, never_seen=[(2, 2)], warm_start=source, out=tmp_path / "beyond")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"never_seen": CORNER, "never_seen_args": {"size": 0}}, "withholds no meaning"),
        ({"never_seen": CORNER, "never_seen_args": {"size": 3}}, "withholds every meaning"),
        ({"never_seen": CORNER, "candidates": 6}, "It takes 6 kinds.*With 4 never seen"),
        ({"never_seen": CORNER, "train_kinds": 6}, "6 training kinds and 4 never seen"),
        ({"never_seen": [(0, 3)]}, r"has \(0, 3\), which is not a meaning"),
        ({"never_seen": [(0,)]}, "not a meaning"),
        ({"never_seen": [("mauve", 0)]}, "not a meaning"),
        ({"never_seen": named(a_number)}, r"a_number returned 0 for \(0, 0\). It must return True or False"),
        ({"never_seen": CORNER, "attributes": (100,) * 4}, "would have to try 100,000,000 meanings"),
    ],
    ids=str,
)
def test_a_region_that_cannot_work_is_refused_before_a_folder_is_made(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(**SIGNALLING | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_bug_in_the_function_keeps_its_traceback():
    with pytest.raises(IndexError) as caught:
        lineage_of(never_seen=named(broken))
    assert caught.traceback[-1].name == "broken"
