"""Where referents or edges can be read in two ways, reading stops and names the flag that settles it."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest

from analysis import InputError
from experiment.files import referent_files
from experiment.files.edge_files import read_edges
from experiment.files.image_labels import listed_labels
from experiment.files.referent_files import read_referents
from experiment.files.referent_rows import Reading
from experiment.iterated.batched.rules import referent_arguments
from experiment.iterated.resolve import resolve

BIRDS = pd.DataFrame(product(["blue", "grey", "red"], ["fen", "sea", "wood"]), columns=["coat", "home"])
NAMES = {name: sorted(set(values)) for name, values in BIRDS.items()}
TAGS = [f"bird{n}" for n in (0, 1, 2, 3, 4, 5, 6, 7, 7)]
EDGES = ((0, 3), (3, 1), (1, 2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "brought.xlsx"  # which only pandas takes at its word


def names(path, **options):
    return read_referents(path, Reading(**options)).referents.names


@pytest.mark.parametrize(
    ("name", "cells"),
    [("tag", TAGS), ("mass", [31, 28, 95, 40, 40, 77, 12, 66, 51]), ("annotator", [*"aabababbb"])],
)
def test_a_doubtful_column_of_referents_or_labels_must_be_settled(name, cells, path, tmp_path):
    table, titles = BIRDS.assign(**{name: cells}), [f"{n}.png" for n in range(9)]
    table.to_csv(path, index=False)
    np.savez(tmp_path / "a.npz", features=np.eye(9), labels=table.to_numpy(str), attributes=list(table))
    table.assign(file=titles).to_csv(tmp_path / "attributes.csv", index=False)
    for read in (
        lambda chosen: names(path, attributes=chosen),
        lambda chosen: names(tmp_path / "a.npz", attributes=chosen),
        lambda chosen: listed_labels(tmp_path / "attributes.csv", titles, [], chosen),
    ):
        with pytest.raises(InputError, match=f"'{name}' .*--referent-attributes"):
            read(())
        assert list(read(("Home", "coat"))) == ["coat", "home"]
        assert list(read(("coat", name))) == ["coat", name]


def test_a_unique_column_is_left_out_only_if_no_referent_goes_with_it(path):
    BIRDS.assign(tilt=range(9)).to_csv(path, index=False)
    assert names(path) == NAMES
    pd.concat([BIRDS, BIRDS]).assign(tilt=range(18)).to_csv(path, index=False)
    with pytest.raises(InputError, match="'tilt' differs in nearly every row"):
        names(path)


@pytest.mark.parametrize("table", [BIRDS, BIRDS.assign(n=range(9), tag=TAGS)], ids=["plain", "with ids"])
def test_referents_without_a_header_are_noticed_and_can_be_named(table, path):
    table.to_csv(path, index=False, header=False)
    with pytest.raises(InputError, match=r"header seems to be missing.*--referent-columns"):
        names(path)
    referents = read_referents(path, Reading(list(table), list(BIRDS))).referents
    assert (referents.names, len(referents)) == (NAMES, 9)


def test_the_header_that_pandas_gives_an_array_is_not_guessed_at(path):
    pd.DataFrame(product([5, 6], [7, 8])).to_csv(path, index=False)
    with pytest.raises(InputError, match=r"Line 1 .* header that pandas gives.*--referent-columns"):
        names(path)
    assert names(path, columns=["0", "1"]) == {"0": ["0-5", "0-6"], "1": ["1-7", "1-8"]}
    assert names(path, columns=["x", "y"])["x"] == ["x-0", "x-5", "x-6"]


def test_one_column_beside_row_numbers_keeps_its_header(path):
    pd.Series(["ant", "bee", "cat", "dog"], name="beast").to_csv(path)
    assert names(path) == {"beast": ["ant", "bee", "cat", "dog"]}


@pytest.mark.parametrize("index", [False, True])
def test_referents_and_edges_can_be_workbooks(index, path):
    BIRDS.to_excel(path, index=index)
    assert names(path) == NAMES
    pd.DataFrame(EDGES, columns=["from", "to"]).to_excel(path, index=index)
    assert read_edges(path) == EDGES


@pytest.mark.parametrize("flag", ["columns", "attributes"])
def test_a_flag_for_tables_is_refused_for_other_referents(flag, tmp_path):
    np.save(tmp_path / "a.npy", np.eye(4))
    np.savez(tmp_path / "a.npz", features=np.eye(4))
    for path in tmp_path / "a.npy", tmp_path / "a.npz", tmp_path:
        with pytest.raises(InputError, match=f"--referent-{flag} has no effect"):
            names(path, **{flag: ["a"]})


def settings_with(**given):
    return resolve({"scenario": "signalling", "candidates": 2} | given)


def test_the_flags_reach_the_reader_and_each_note_is_one_warning(path):
    BIRDS.assign(tag=TAGS, sort="bird").to_csv(path, index=False, header=False)
    flags = {"referent_columns": [*BIRDS, "tag", "sort"], "referent_attributes": [*BIRDS, "sort"]}
    with warnings.catch_warnings(record=True, action="always") as caught:
        settings = settings_with(referents=path, **flags)
        assert referent_arguments(settings)["referents"].names == NAMES
    assert [str(each.message) for each in caught] == [
        "'sort' is the same for every referent, and was left out."
    ]


def test_images_are_encoded_on_the_runs_device(path, tmp_path, monkeypatch):
    BIRDS.to_csv(path, index=False)
    referents, devices = read_referents(path, Reading()).referents, []
    monkeypatch.setattr(
        referent_files, "read_images", lambda *given: devices.append(given[1].device) or referents
    )
    for device in "cpu", "auto":
        settings_with(referents=tmp_path, device=device)
    assert devices == ["cpu", "auto"]


@pytest.mark.parametrize("separator", ",\t")
def test_a_first_line_that_may_be_an_edge_or_a_header_must_be_settled(separator, path):
    pd.DataFrame(EDGES).to_csv(path, index=False, sep=separator)
    with pytest.raises(InputError, match=r"Line 1 .*--no-graph-header.*--graph-header"):
        read_edges(path)
    assert read_edges(path, has_header=False) == ((0, 1), *EDGES)
    assert settings_with(population=4, graph=str(path), graph_header=True).members.edges == EDGES


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (",0,1\n0,0,3\n1,3,1\n2,1,2\n", EDGES),
        ('"","V1","V2"\n"1",0,3\n"2",3,1\n"3",1,2\n', EDGES),
        ("Our graph,,\n\nsource,target,weight\n0,3,1\n3,1,1\n1,2,1\n", EDGES),
        ("from to\n0,3\n3,1\n1,2\n", EDGES),
        ("{0, 3}\n{3, 1}\n{1, 2}\n", EDGES),
        ("[[0, 3], [3, 1], [1, 2]]", EDGES),
        ('{"from": 0, "to": 3}\n{"from": 3, "to": 1}\n{"from": 1, "to": 2}\n', EDGES),
        ("0 1\n1 2\n2 0\n", ((0, 1), (1, 2), (2, 0))),
        ("0,1\n1,2\n", ((0, 1), (1, 2))),
        ("0,1\n1,0\n1,2\n", ((0, 1), (1, 0), (1, 2))),
    ],
)
def test_edges_with_one_reading_need_no_flag(text, edges, path):
    path.write_text(text)
    assert read_edges(path) == edges


@pytest.mark.parametrize("text", ["a,b,weight\n0,1,1\n1,2,3\n", "a,b\nNA,NA\n0,1\n", "a,b\n,5\n0,1\n"])
def test_neither_a_weight_nor_a_broken_edge_is_skipped(text, path):
    path.write_text(text)
    with pytest.raises(InputError, match="Line 2 is"):
        read_edges(path)
