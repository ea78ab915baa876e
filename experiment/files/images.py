"""Referents from a folder of images: their pixels, or the vectors that a frozen model gives them once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from rich.console import Console
from rich.progress import track

from analysis.core.errors import InputError
from analysis.core.stored import read_arrays, reading
from experiment.core.machine import choose_device
from experiment.core.missing_libraries import check_for_missing_library
from experiment.core.pretrained import load_image_encoder, need_images_extra
from experiment.files import referent_rows as rows
from experiment.files.image_colours import FolderColours
from experiment.files.image_inputs import WholeImages, fitted
from experiment.files.image_labels import LABELS, folder_labels, image_title, listed_labels
from experiment.files.stored_referents import write_arrays
from scenarios.batched.referents import Referents

SUFFIXES = {
    ".avif",
    ".bmp",
    ".gif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
THUMBNAIL = 48
_ENCODER_WEIGHTS = 10**7  # roughly, for `--device auto`, which chooses before a model is loaded
_BATCH = 16
_RECIPE = 2  # Raise it when the same images and model would give other vectors or thumbnails.


def read_images(folder: Path, how: rows.Reading, notes: list[str]) -> Referents:
    """A referent for each image."""
    found = {image_title(file.relative_to(folder).as_posix()): file for file in _files(folder, ())}
    titles = sorted(title for title, file in found.items() if file.suffix.lower() in SUFFIXES)
    table = next((title for title in found if title.lower() == LABELS), None)
    if len(titles) < rows.FEWEST:
        raise InputError(
            f"A game needs at least {rows.FEWEST} images, such as PNG or JPEG files, and it has "
            f"{len(titles)}. Add more, or give the path of a table or an array."
        )
    if others := sorted(found.keys() - {*titles, table}):
        notes.append(f"Files that are not images ({len(others):,}) were left out, such as {others[0]}.")
    if how.image_size:
        pixels = rows.blank_images(len(titles), how.image_size)
    else:
        rows.check_bytes(len(titles) * THUMBNAIL**2 * 3)
    try:
        labels = (
            listed_labels(found[table], titles, notes, how.attributes)
            if table
            else folder_labels(titles, notes)
        )
    except InputError as error:
        raise InputError(f"In {table}: {error}" if table else str(error)) from None
    files = [found[title] for title in titles]
    if side := how.image_size:
        colours = FolderColours(_shown(files, "reading images"))
        for place, image in enumerate(map(colours.read, _shown(files, "fitting images"))):
            pixels[place] = fitted(image, (side, side), colours.backdrop)
        return rows.from_pixels(pixels, labels, notes, titles)
    vectors, pictures = _cached(files, how.image_model, choose_device(how.device, _ENCODER_WEIGHTS))
    return rows.from_vectors(vectors, labels, notes, titles, pictures)


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, unless they lead in a circle."""
    if folder.resolve() not in above:
        for path in folder.iterdir():
            if not path.name.startswith(".") and path.name != "__MACOSX":
                yield from _files(path, (*above, folder.resolve())) if path.is_dir() else [path]


def _cached(files: list[Path], model: str, device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """The vectors and the thumbnails."""
    need_images_extra()
    from huggingface_hub import cached_assets_path

    key = _key(files, model, device)
    try:
        cache = cached_assets_path("glossogeny", "images") / f"{key}.npz"
        with FileLock(cache.with_suffix(".lock")):  # A study's runs start together, and one encodes for all.
            with suppress(InputError), reading(cache):
                arrays = read_arrays(cache, "vectors", "pictures")
                if len(arrays["vectors"]) == len(arrays["pictures"]) == len(files):
                    return arrays["vectors"], arrays["pictures"]
            vectors, pictures = _encode(files, model, device)
            write_arrays(cache, vectors=vectors, pictures=pictures)
    except OSError as error:
        raise InputError(
            f"The vectors cannot be kept in {error.filename}: {error.strerror}. "
            "Set HF_ASSETS_CACHE to a folder that can be written."
        ) from None
    return vectors, pictures


def _key(files: list[Path], model: str, device: torch.device) -> str:
    key = sha256(repr((_RECIPE, model, device.type)).encode())  # Each type of device rounds in its own way.
    if Path(model).is_dir():  # Its weights may be saved again, and are too large to read each time.
        for file in sorted(filter(Path.is_file, Path(model).iterdir())):
            key.update(repr((str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns)).encode())
    for file in files:
        with file.open("rb") as content:
            key.update(file_digest(content, "sha256").digest())
    return key.hexdigest()


def _encode(files: list[Path], name: str, device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    # Every image is opened first, so that a bad one is named before the slow part.
    colours = FolderColours(_shown(files, "reading images"))
    pictures, originals = [], []
    firsts: dict[tuple[tuple[int, int], bytes], int] = {}
    for place, image in enumerate(map(colours.read, _shown(files, "drawing thumbnails"))):
        pictures.append(fitted(image, (THUMBNAIL, THUMBNAIL), colours.backdrop))
        originals.append(firsts.setdefault((image.size, sha256(image.tobytes()).digest()), place))
    batches = []
    # Loading draws random numbers, and a run must not depend on whether its vectors were cached.
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        processor, model, trained_pooler = load_image_encoder(name)
        with _encoding(name):
            model, as_input = model.to(device), WholeImages(processor, colours.backdrop)
        for start in _shown(range(0, len(files), _BATCH), "encoding images"):
            images = list(map(colours.read, files[start : start + _BATCH]))
            with _encoding(name):
                output = model(pixel_values=as_input(images).to(device))
                batches.append(_pooled(output, trained_pooler).cpu().numpy())
    vectors = np.concatenate(batches)[originals]  # Equal images can round differently in two batches.
    if not np.isfinite(vectors).all():
        raise InputError(f"{name} gives vectors that are not finite. Choose another model.")
    return vectors, np.stack(pictures)


@contextmanager
def _encoding(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each family of models raises its own kinds
        check_for_missing_library(error, name)
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{name} cannot encode the images: {cause}. Choose another model.") from error


def _pooled(output: Any, trained_pooler: bool) -> torch.Tensor:
    """The model's own summary of each image, or else the mean over its patches."""
    if trained_pooler and output.get("pooler_output") is not None:
        return output.pooler_output.flatten(1)
    states = output.last_hidden_state
    return states.mean(1) if states.ndim == 3 else states.mean((2, 3))


def _shown(items: Any, description: str) -> Any:
    console = Console(stderr=True)
    return track(items, description, console=console, transient=True) if console.is_terminal else items
