import io
import json
import pickle
import shutil
from collections import Counter
from functools import partial
from itertools import product

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from analysis.core import limits
from analysis.core.errors import InputError
from experiment.files import images
from experiment.files.referent_files import read_referents
from experiment.files.referent_rows import Reading
from experiment.files.stored_referents import load_referents, save_referents, write_arrays
from scenarios.signalling import shapes

ROWS = list(product(["red", "écru"], ["10", "2", "4"]))
TABLE = "colour,legs\n" + "".join(f"{colour},{legs}\n" for colour, legs in ROWS)
VECTORS = np.arange(12.0).reshape(6, 2) / 7


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes, an array, or a dict of arrays, from a file whose name tells nothing."""

    def read(content):
        path = tmp_path / "brought"
        with path.open("wb") as file:
            if isinstance(content, dict):
                np.savez(file, **content)
            elif isinstance(content, np.ndarray):
                np.save(file, content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
        return read_referents(path, Reading())

    return read


def noted(brought, words):
    return any(words in note for note in brought.notes)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (TABLE, None),
        (TABLE.encode("utf-8-sig"), None),
        (TABLE.replace(",", "\t").encode("utf-16"), None),
        (TABLE.replace(",", ";").replace("\n", "\r\n").encode("cp1252"), None),
        ("My animals,\nSaved on Monday\n\n# one, two\n" + TABLE.replace("red,2", ",\n# more\nred,2"), None),
        ("".join(json.dumps({"colour": colour, "legs": int(legs)}) + "\n" for colour, legs in ROWS), None),
        ("colour,legs\n" + "".join(f"{colour},{legs}\n" for colour, legs in reversed(ROWS)), None),
        (TABLE.replace("red,2", " RED , 2.0"), "taken as one value"),
        (TABLE.replace("10", "1.0e+01"), None),
        (json.dumps([{"colour": colour, "legs": int(legs)} for colour, legs in ROWS], indent=1), None),
        (TABLE + TABLE, "6 referents of 12"),
        (",colour,legs\n" + "".join(f"{i},{a},{b}\n" for i, (a, b) in enumerate(ROWS)), "row numbers"),
        ("id,colour,legs\n" + "".join(f"n{i},{a},{b}\n" for i, (a, b) in enumerate(ROWS)), "'id' differs"),
        ("colour,kind,legs\n" + "".join(f"{a},toy,{b}\n" for a, b in ROWS), "'kind' is the same"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content, note):
    brought = read(content)
    names = [("colour", ["red", "écru"]), ("legs", ["legs-2", "legs-4", "legs-10"])]
    assert list(brought.referents.names.items()) == names
    assert brought.referents.values.tolist() == [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]]
    assert brought.referents.vectors is None and brought.candidates is None
    assert noted(brought, note) if note else not brought.notes


def test_a_likely_typing_slip_is_pointed_out(read):
    assert noted(read(TABLE.replace("red,2", "rde,2")), "occur once: ['rde']")


def test_a_value_may_start_with_a_hash_and_a_table_may_have_one_column(read):
    assert read("ink\n#f00\n#0f0\n#00f\n#fff\n").referents.names == {"ink": ["#00f", "#0f0", "#f00", "#fff"]}


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("0 7\n0 10\n1 7\n1 10\n0 7\n", None),
        ("0,7\n0,10\n1,7\n1,10\n", None),
        ("# x y\n0.0e+00 7.0e+00\n0 1.0e+01\n1 7\n1 10\n", None),
        ("0 7 . 0 10 . 1 7 . 2\n1 10 . 0 7 . 1 7 . 0\n", 3),
    ],
)
def test_lines_of_numbers_have_no_header(read, text, candidates):
    brought = read(text)
    assert brought.referents.names == {"a1": ["a1-0", "a1-1"], "a2": ["a2-7", "a2-10"]}
    assert brought.referents.values.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert brought.candidates == candidates
    assert noted(brought, "draws its own" if candidates else "not as a header")


@pytest.mark.parametrize("scale", [1.0, 0.5])
def test_line_ups_in_an_archive_give_the_objects_of_every_part(read, scale):
    parts = {"train": [[[1, 1], [1, 2]]], "valid": [[[2, 1], [1, 1]]], "test": [[[2, 2], [1, 2]]]}
    brought = read({name: scale * np.array(part) for name, part in parts.items()} | {"n_distractors": 1})
    assert brought.candidates == 2
    if scale == 1:
        assert brought.referents.values.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    else:
        assert brought.referents.vectors.tolist() == [[0.5, 0.5], [0.5, 1], [1, 0.5], [1, 1]]


@pytest.mark.parametrize("dtype", ["float64", "float16", "uint8", ">f4"])
def test_vectors_are_flattened_and_keep_their_type(read, dtype):
    array = np.asfortranarray(np.arange(24).reshape(6, 2, 2).astype(dtype))
    referents = read(array).referents
    assert referents.vectors.dtype == dtype and referents.vectors[1].tolist() == [4, 5, 6, 7]
    assert referents.names == {} and referents.values.shape == (6, 0)


@pytest.mark.parametrize("keys", [("features", "labels"), ("X", "y"), ("arr_0", "arr_1")])
def test_labels_are_found_under_their_usual_names(read, keys):
    referents = read(dict(zip(keys, [VECTORS, [10, 3, 3, 10, 3, 3]], strict=True))).referents
    assert referents.names == {"label": ["label-3", "label-10"]}
    assert referents.values[:, 0].tolist() == [1, 0, 0, 1, 0, 0]
    assert np.array_equal(referents.vectors, VECTORS)


def test_columns_of_labels_can_be_named(read):
    brought = read({"features": VECTORS, "labels": ROWS, "attributes": [b"colour", b"legs"], "ids": [1]})
    assert brought.referents.names == read(TABLE).referents.names
    assert brought.notes == ("These arrays were not used: ids.",)
    assert len(read({"embeddings": VECTORS}).referents) == 6


def test_duplicate_vectors_are_merged_and_rows_keep_their_numbers(read):
    vectors = np.array([[0.0], [1], [-0.0], [2], [3]])
    brought = read({"features": vectors, "labels": ["cat", "dog", "eel", "cat", "dog"]})
    assert brought.referents.titles == ["row 0", "row 1", "row 3", "row 4"]
    assert brought.referents.names == {"label": ["cat", "dog"]}
    assert noted(brought, "row 2 with row 0") and noted(brought, "other labels")


def cut_short(save):
    content = io.BytesIO()
    save(content, VECTORS)
    return content.getvalue()[:-30]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n# nothing\n", "It is empty"),
        ("colour,legs\n", "no rows under the header"),
        (TABLE.replace("red,2", "red,"), "Line 3 has no value for 'legs'"),
        (TABLE.replace("red,2", "NA,2"), "Line 3 has 'NA' for 'colour'"),
        (TABLE.replace("red,2", "red.,2"), "Line 3 has 'red.' for 'colour'"),
        ('{"columns": ["a", "b"], "rows": [[1, 2]]}', "one JSON object, and no table"),
        (TABLE.replace("red,2", "red"), "Line 3 .* too few cells"),
        (TABLE.replace("red,2", "red,2,3"), "Line 3 has 3 cells"),
        (TABLE.replace("red,2", "red,2.5"), "Line 3 has the fraction 2.5 .* --referent-numbers"),
        (TABLE.replace(",", " "), "Put commas between columns"),
        (TABLE.partition("\n")[2], "looks like a row of values"),
        ("colour,legs\nred,2\nred,4\nblue,2\nred,2\n", "at least 4 distinct referents, and it has 3"),
        ("0.1,2\n0.3,4\n", "Line 1 has the fraction 0.1"),
        ("1;0,2\n3;0,4\n", "Line 1 has the fraction 0,2"),
        ("0 1\n0 1 2\n", "Line 2 has an object of 3 values"),
        ("0 1\n0 nan\n", "Line 2 has 'nan' among numbers"),
        ("My objects\n0 1\n1 1\n1 0\n0 0\n", "remove all text above"),
        ("0 1 . 1 1 . 0\n0 1 . 1 1 . 2\n", "Line 2 needs .* the target's index"),
        ("0 1 . 1 1 . 0\n0 1 . 1 1 . 1 0 . 2\n", "Line 2 has 3 candidates, but line 1 has 2"),
        (pickle.dumps([1]), "needs unpickling"),
        (VECTORS.astype(object), "needs unpickling"),
        ({"features": VECTORS, "labels": np.array(list("ababab"), object)}, "'labels' holds Python objects"),
        (cut_short(np.save), "damaged or cut short"),
        (cut_short(np.savez), "damaged or cut short"),
        (np.where(VECTORS == 1, np.nan, VECTORS), "nan in row 3, column 1"),
        (VECTORS.astype(complex), "not real numbers"),
        (np.arange(6), r"shape \(6,\)"),
        (VECTORS[:3], "at least 4"),
        (np.ones((6, 2)), "All 6 vectors are equal"),
        ({"a": VECTORS, "b": VECTORS}, r"\(a, b\) is named 'features'"),
        ({"features": VECTORS, "labels": [1, 2]}, r"'labels' has shape \(2,\)"),
        ({"features": VECTORS, "labels": VECTORS[:, 0]}, "Row 1 of 'labels' has the fraction"),
        ({"features": VECTORS, "labels": ROWS, "attributes": ["a", "a"]}, "Give 2 different names"),
        ({"train": VECTORS, "n_distractors": 1}, r"'train' has shape \(6, 2\)"),
        ({"train": VECTORS.reshape(3, 2, 2), "n_distractors": 4}, "Set it to 1"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_place(read, content, message):
    with pytest.raises(InputError, match=f"brought as referents.*{message}"):
        read(content)


def test_missing_and_oversized_files_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"Cannot read .*absent: No such file"):
        read_referents(tmp_path / "absent", Reading())
    monkeypatch.setattr(limits, "RUN_FILE_BYTES", 10_000)
    np.savez_compressed(tmp_path / "small.npz", np.zeros((100, 100)))
    with pytest.raises(InputError, match="the limit is"):
        read_referents(tmp_path / "small.npz", Reading())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A tiny classifier, whose checkpoint has no pooler."""
    folder = tmp_path_factory.mktemp("model")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.ViTConfig(image_size=16, patch_size=8, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)
    transformers.BertModel(transformers.BertConfig(vocab_size=4, **sizes)).save_pretrained(folder / "text")
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Eight shapes, with a cache of their own."""
    cache = partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "cache")
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", cache)
    shapes.main(tmp_path / "shapes", count=8)
    return tmp_path / "shapes"


def test_images_are_encoded_once_and_alike_each_time(folder, model, tmp_path, monkeypatch, capsys):
    capsys.readouterr()
    state = torch.get_rng_state()
    first = read_referents(folder, Reading(image_model=str(model))).referents
    assert torch.equal(state, torch.get_rng_state()) and capsys.readouterr() == ("", "")
    assert first.vectors.shape == (8, 8) and first.pictures.shape == (8, 48, 48, 3)
    listed = [",".join([first.name(i), *map(first.value_name, range(3), first.values[i])]) for i in range(8)]
    assert listed == (folder / "attributes.csv").read_text().split()[1:]
    assert len(list(folder.iterdir())) == 9

    [cache] = (tmp_path / "cache").rglob("*.npz")
    cache.write_bytes(cache.read_bytes()[:200])
    torch.rand(1)  # A pooler that was drawn at random would now differ.
    assert np.array_equal(
        read_referents(folder, Reading(image_model=str(model))).referents.vectors, first.vectors
    )

    monkeypatch.setattr(images, "load_image_encoder", lambda _: pytest.fail("loaded"))
    assert np.array_equal(
        read_referents(folder, Reading(image_model=str(model))).referents.vectors, first.vectors
    )
    Image.new("RGB", (9, 9)).save(folder / "0.png")
    with pytest.raises(pytest.fail.Exception):
        read_referents(folder, Reading(image_model=str(model)))


def test_subfolders_are_labels_and_every_kind_of_image_is_upright_rgb(folder, model):
    shutil.rmtree(folder)
    for name in ("cat", "dog", "__MACOSX", ".hidden"):
        (folder / name).mkdir(parents=True)
        (folder / name / "._a.png").write_text("no image")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (40, 10)).save(folder / "cat/a.JPG", exif=turned)
    Image.new("RGBA", (8, 8)).save(folder / "cat/b.png")
    Image.new("I;16", (8, 8), 100 * 256).save(folder / "dog/c.png")
    Image.new("RGB", (1, 3), "red").convert("P").save(folder / "dog/d.gif")
    shutil.copy(folder / "dog/d.gif", folder / "dog/e.gif")
    (folder / "notes.txt").touch()
    brought = read_referents(folder, Reading(image_model=str(model)))
    referents = brought.referents
    assert referents.titles == ["cat/a.JPG", "cat/b.png", "dog/c.png", "dog/d.gif"]
    assert referents.names == {"label": ["cat", "dog"]} and referents.values[:, 0].tolist() == [0, 0, 1, 1]
    assert referents.pictures[:, 24, 24].tolist() == [[0, 0, 0], [255] * 3, [100] * 3, [255, 0, 0]]
    assert referents.pictures[0, 0, 24, 0] == 0 and referents.pictures[0, 24, 0, 0] == 255
    assert noted(brought, "notes.txt") and noted(brought, "dog/e.gif with dog/d.gif")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "3.png").write_text("text"), "3.png is damaged"),
        (lambda folder: (folder / "3.png").unlink(), "attributes.csv: Line 5 names '3.png'"),
        (lambda folder: shutil.copy(folder / "3.png", folder / "new.png"), "no row for 'new.png'"),
        (lambda folder: (folder / "attributes.csv").write_text("a,b\nc,d"), "no 'file' column"),
        (lambda folder: [path.unlink() for path in folder.glob("*.png")], "at least 4 images"),
    ],
)
def test_a_folder_is_refused_by_the_name_at_fault(folder, model, spoil, message):
    spoil(folder)
    with pytest.raises(InputError, match=message):
        read_referents(folder, Reading(image_model=str(model)))


def test_a_text_model_is_refused(folder, model):
    with pytest.raises(InputError, match="does not encode images"):
        read_referents(folder, Reading(image_model=str(model / "text")))


def test_a_stored_copy_is_exact(read, folder, model, tmp_path):
    path = tmp_path / "referents.npz"
    for brought in (read(TABLE), read(VECTORS), read_referents(folder, Reading(image_model=str(model)))):
        save_referents(path, brought.referents)
        loaded = load_referents(path)
        assert list(loaded.names.items()) == list(brought.referents.names.items())
        for name in ("values", "vectors", "titles", "pictures", "features"):
            np.testing.assert_array_equal(
                getattr(loaded, name), getattr(brought.referents, name), strict=True
            )
    for length in (0, 300):
        (tmp_path / "cut").write_bytes(path.read_bytes()[:length])
        with pytest.raises(InputError, match="is damaged"):
            load_referents(tmp_path / "cut")
    write_arrays(path, format=99)
    with pytest.raises(InputError, match="has format 99"):
        load_referents(path)


def test_shapes_are_balanced_and_repeatable_and_overwrite_nothing(tmp_path):
    for name in "ab":
        shapes.main(tmp_path / name, count=120)
    lines = (tmp_path / "a/attributes.csv").read_text().split()[1:]
    assert list(Counter(line.partition(",")[2] for line in lines).values()) == [2] * 60
    assert (tmp_path / "a/119.png").read_bytes() == (tmp_path / "b/119.png").read_bytes()
    with Image.open(tmp_path / "a/000.png") as image:
        assert shapes.COLOURS[lines[0].split(",")[1]] in {colour for _, colour in image.getcolors(4096)}
    with pytest.raises(ValueError, match="not an empty folder"):
        shapes.main(tmp_path / "a")
