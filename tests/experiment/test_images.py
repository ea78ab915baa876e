"""Images keep their content on the way to a model's vectors."""

import struct
import zlib
from functools import partial

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from PIL import TiffImagePlugin as tiff_tags

from analysis import InputError
from experiment.files import images
from experiment.files.image_inputs import WholeImages
from experiment.files.referent_rows import Reading
from tests.manual_inputs import tiny_image_model

WHITE, GREY, BLACK = (255, 255, 255), (128, 128, 128), (0, 0, 0)
RAMP = np.linspace(0, 1, 48 * 48).reshape(48, 48)
SQUARE = {"height": 16, "width": 16}
PROCESSORS = {
    "a centre crop": partial(transformers.BitImageProcessorPil, size={"shortest_edge": 20}, crop_size=SQUARE),
    "a crop without a switch": partial(transformers.ConvNextImageProcessorPil, size={"shortest_edge": 16}),
    "channels in reverse": partial(
        transformers.MobileViTImageProcessorPil, size={"shortest_edge": 20}, crop_size=SQUARE
    ),
    "no crop": partial(transformers.ViTImageProcessorPil, size=SQUARE),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_image_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def read(model, tmp_path, monkeypatch):
    """Reads a folder of these images or files' bytes, with a cache of its own."""
    cache = partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "cache")
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", cache)
    (folder := tmp_path / "images").mkdir()

    def read(contents, suffix="png", **options):
        for number, content in enumerate(contents):
            path = folder / f"{number:02}.{suffix}"
            path.write_bytes(content) if isinstance(content, bytes) else content.save(path)
        return images.read_images(folder, Reading(image_model=model, **options), [])

    return read


def marked(size, *places):
    """White images, each with one black pixel."""
    found = [Image.new("RGB", size, WHITE) for _ in places]
    for image, place in zip(found, places, strict=True):
        image.putpixel(place, BLACK)
    return found


CORNERS = marked((48, 24), (0, 0), (47, 0), (0, 23), (47, 23))


def test_images_that_differ_only_at_their_edges_are_different_referents(read):
    assert len(read(CORNERS + marked((24, 48), (0, 0), (23, 47)) + marked((32, 32), (0, 0), (31, 31)))) == 8


@pytest.mark.parametrize("name", PROCESSORS)
def test_a_model_gets_its_processors_size_and_colours_but_no_crop(name):
    processor = PROCESSORS[name]()
    as_input, plain = WholeImages(processor, WHITE), [Image.new("RGB", (30, 30), (200, 30, 90))]
    torch.testing.assert_close(as_input(plain), processor(images=plain, return_tensors="pt")["pixel_values"])
    assert len(as_input(CORNERS).unique(dim=0)) == 4


def test_a_processor_that_cannot_be_followed_is_refused():
    def squaring(images, return_tensors):
        return {"pixel_values": torch.tensor(np.stack(images)).permute(0, 3, 1, 2).float() ** 2}

    with pytest.raises(ValueError, match="linearly"):
        WholeImages(squaring, WHITE)


def test_vectors_of_an_earlier_recipe_are_not_reused(read, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(images, "_RECIPE", 1)
        earlier.setattr(images, "_encode", lambda *_: (np.eye(4), np.zeros((4, 48, 48, 3), np.uint8)))
        assert read(CORNERS).vectors.shape == (4, 4)
    assert read(CORNERS).vectors.shape == (4, 8)


def icon(colour, width):
    image = Image.new("RGBA", (48, 48), (*colour, 0))
    image.paste((*colour, 255), (0, 0, width, 48))
    return image


@pytest.mark.parametrize("colours", [[WHITE], [BLACK], [WHITE, BLACK], [WHITE, GREY, BLACK]], ids=str)
def test_icons_stand_out_from_what_is_transparent(colours, read):
    pictures = read([icon(colour, width) for colour in colours for width in (8, 16, 24, 32)]).pictures
    assert len(pictures) == 4 * len(colours) and len(np.unique(pictures[:, 0, -1], axis=0)) == 1
    assert np.abs(pictures[:, 0, 0].astype(int) - pictures[:, 0, -1]).max(1).min() >= 90


def test_a_white_detail_differs_from_a_hole(read):
    icons = [icon(BLACK, 40) for _ in range(4)]
    for image, detail in zip(
        icons, [(*WHITE, 255), (*WHITE, 0), (*BLACK, 255), (255, 0, 0, 255)], strict=True
    ):
        image.paste(detail, (8, 8, 12, 12))
    assert len(read(icons)) == 4


def tiff(levels, order="<", compressed=False):
    """A grey TIFF of any type of number. Pillow writes only some."""
    pixels = levels.astype(levels.dtype.newbyteorder(order)).tobytes()
    pixels = zlib.compress(pixels) if compressed else pixels
    tags = {
        tiff_tags.IMAGEWIDTH: levels.shape[1],
        tiff_tags.IMAGELENGTH: levels.shape[0],
        tiff_tags.BITSPERSAMPLE: 8 * levels.itemsize,
        tiff_tags.COMPRESSION: 8 if compressed else 1,
        tiff_tags.PHOTOMETRIC_INTERPRETATION: 1,
        tiff_tags.STRIPOFFSETS: 8,
        tiff_tags.STRIPBYTECOUNTS: len(pixels),
        tiff_tags.SAMPLEFORMAT: 1 + "uif".index(levels.dtype.kind),
    }
    table = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(pixels))
    return start + pixels + struct.pack(f"{order}H", len(tags)) + table + bytes(4)


def turned(levels):
    return [np.rot90(levels, turns) for turns in range(4)]


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("u2", 0, 4095),
        ("u2", 0, 65535),
        ("u2", 30000, 30400),
        ("u4", 0, 2**32 - 1),
        ("i1", -128, 127),
        ("i2", -2000, 2000),
        ("i4", 0, 255),
        ("i4", -(2**31), 2**31 - 1),
        ("f4", 0, 1),
        ("f4", -3, 3),
        ("f4", 0, 1e-6),
    ],
)
def test_deep_levels_run_from_black_to_white(dtype, low, high, read):
    referents = read(map(tiff, turned((low + RAMP * (high - low)).astype(dtype))), "tif")
    assert np.abs(referents.pictures[..., 0] - 255 * np.stack(turned(RAMP))).max() < 2


@pytest.mark.parametrize("suffix", ["png", "pgm", "tif"])
def test_images_that_differ_only_in_brightness_keep_that_difference(suffix, read):
    brightest = np.array([500, 1000, 2000, 4000])
    referents = read([Image.fromarray((RAMP * each).astype(np.uint16)) for each in brightest], suffix)
    assert np.abs(referents.pictures.max((1, 2, 3)) - 255 * brightest / 4000).max() < 1


def test_each_type_of_level_has_a_range_of_its_own(read):
    tops = {"f4": 1, "u2": 4095, "i2": 30000, "i4": 10**9}
    levels = [(ramp * tops[dtype]).astype(dtype) for ramp, dtype in zip(turned(RAMP), tops, strict=True)]
    assert read(map(tiff, levels), "tif").pictures.max((1, 2, 3)).tolist() == [255] * 4


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (RAMP / 1000, "03.tif would be nearly blank"),
        (RAMP + 1e-7 * (RAMP == 0), "00.tif and .*03.tif differ by less"),
        (np.where(RAMP < 1, RAMP, np.nan), "03.tif holds NaN"),
    ],
    ids=range(3),
)
def test_levels_that_cannot_be_kept_are_refused(last, cause, read):
    with pytest.raises(InputError, match=cause):
        read([tiff(each.astype("f4")) for each in (*turned(RAMP)[:3], last)], "tif")


def test_a_tiff_that_pillow_would_scramble_is_refused(read):
    levels = turned((RAMP * 1000).astype("i4"))
    for order, compressed in (">", False), ("<", True):
        pictures = read([tiff(each, order, compressed) for each in levels], "tif").pictures
        assert np.abs(pictures[0, ..., 0] - 255 * RAMP).max() < 2
    with pytest.raises(InputError, match="Save it without compression"):
        read([tiff(each, ">", compressed=True) for each in levels], "tif")


def deep_colour(levels, suffix):
    """A file with 16 bits for each of red, green and blue, which Pillow does not write."""
    rows = [row.tobytes() for row in np.repeat(levels, 3, axis=1).astype(">u2")]
    if suffix == "ppm":
        return b"P6 48 48 65535\n" + b"".join(rows)
    header, pixels = struct.pack(">IIBB3x", 48, 48, 16, 2), zlib.compress(b"\0" + b"\0".join(rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + pixels, b"IEND")
    )


@pytest.mark.parametrize("suffix", ["png", "ppm"])
def test_deep_colours_are_read_unless_they_would_be_nearly_black(suffix, read):
    assert read([deep_colour(each * 65535, suffix) for each in turned(RAMP)], suffix).pictures.max() == 255
    with pytest.raises(InputError, match="16 bits for each colour"):
        read([deep_colour(each * 4095, suffix) for each in turned(RAMP)], suffix)


@pytest.mark.parametrize("suffix", ["gif", "png", "tif"])
def test_several_frames_are_refused(suffix, read, tmp_path):
    first, *others = marked((8, 8), (0, 0), (4, 4))
    first.save(tmp_path / f"images/film.{suffix}", save_all=True, append_images=others)
    with pytest.raises(InputError, match=f"film.{suffix} has several frames"):
        read(CORNERS)


def test_a_preview_is_no_further_frame(read, tmp_path):
    Image.new("RGB", (48, 48), "red").save(
        tmp_path / "images/scan.tif", save_all=True, append_images=[Image.new("RGB", (4, 4))]
    )
    assert read(CORNERS).pictures[-1, 0, 0].tolist() == [255, 0, 0]


def test_a_pillow_without_avif_reads_the_other_formats(read, monkeypatch):
    Image.init()
    monkeypatch.delitem(Image.OPEN, "AVIF", raising=False)
    assert len(read(CORNERS)) == 4
    with pytest.raises(InputError, match="pip install --upgrade pillow"):
        read([b""], "avif")


@pytest.mark.parametrize(
    ("device", "expected"), [("cpu", "cpu"), ("auto", "cuda"), ("cuda:1", "cuda:1"), ("mps", "mps")]
)
def test_images_are_encoded_on_the_device_that_is_named(device, expected, read, monkeypatch):
    asked = []

    def stay(moved, device):
        asked.append(str(device))
        return moved

    def load(name, load=images.load_image_encoder):
        loaded = load(name)
        monkeypatch.setattr(type(loaded[1]), "to", stay)
        monkeypatch.setattr(torch.Tensor, "to", stay)
        return loaded

    monkeypatch.setattr(images, "load_image_encoder", load)
    monkeypatch.setattr(images, "WholeImages", lambda *_: lambda batch: torch.rand(len(batch), 3, 16, 16))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    read(CORNERS, device=device)
    assert asked == [expected] * 2


def test_a_device_that_is_not_there_is_refused(read):
    with pytest.raises(InputError, match="--device cuda:99 is not available"):
        read(CORNERS, device="cuda:99")
