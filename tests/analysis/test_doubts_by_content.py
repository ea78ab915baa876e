"""Columns and headers that only their content puts in doubt."""

from itertools import product

import pytest

from analysis import score
from analysis.core.errors import InputError
from experiment.files.referent_files import read_referents
from experiment.files.referent_rows import Reading

MEANINGS = list(product(["red", "tan", "jet"], ["box", "cup", "pan"]))


def saved(tmp_path, header, rows):
    (path := tmp_path / "table.csv").write_text(
        "\n".join([*header, *(",".join(map(str, row)) for row in rows)])
    )
    return path


def words(letters):
    return [first + second for first, second in product(letters[:3], letters[3:])]


def test_people_with_languages_of_their_own_are_no_attribute_under_any_name(tmp_path, capsys):
    languages = {"ann": "abcdef", "bo": "ghijkl", "cy": "mnopqr"}
    rows = [
        (*m, who, word)
        for who, own in languages.items()
        for m, word in zip(MEANINGS, words(own), strict=True)
    ]
    assert score.main([str(saved(tmp_path, ["colour,shape,pupil,message"], rows))]) == 1
    assert "'pupil' changes whole messages" in capsys.readouterr().err
    # A true attribute may have the longest part of a word.
    rows = [
        (*m, who, own + word)
        for who, own in languages.items()
        for m, word in zip(MEANINGS, words("uvwxyz"), strict=True)
    ]
    assert score.main([str(saved(tmp_path, ["colour,shape,pupil,message"], rows))]) == 0


@pytest.mark.parametrize("name", ["slips", "prolific_pid"])
def test_a_measurement_beside_most_meanings_is_doubted(name, tmp_path, capsys):
    rows = [
        (*meaning, n % 2, word)
        for n, (meaning, word) in enumerate(zip(MEANINGS, words("abcdef"), strict=True))
    ]
    assert score.main([str(saved(tmp_path, [f"colour,shape,{name},message"], rows[:-1]))]) == 1
    assert f"'{name}'" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "values"), [("owner", ["P01", "P02"]), ("session", [1, 2])])
def test_referents_have_the_doubts_of_languages(name, values, tmp_path):
    rows = [(*meaning, value) for value in values for meaning in MEANINGS]
    with pytest.raises(InputError, match=f"'{name}'.*--referent-attributes"):
        read_referents(saved(tmp_path, [f"colour,shape,{name}"], rows), Reading())


def test_a_header_is_not_taken_for_a_row_nor_a_row_for_a_header(tmp_path):
    with pytest.raises(InputError, match="looks like a header"):
        read_referents(saved(tmp_path, ["colour,shape"], MEANINGS), Reading(["a", "b"]))
    with pytest.raises(InputError, match="header seems to be missing"):
        read_referents(saved(tmp_path, ["pink,urn,big"], [(*each, "big") for each in MEANINGS]), Reading())
