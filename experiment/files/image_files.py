"""Decoding one image file, with all the depth that it has."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import BITSPERSAMPLE, SAMPLEFORMAT

from analysis.core.errors import InputError

_FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")  # Pillow would run an EPS file
_TIFF_KINDS = {1: "u", 2: "i", 3: "f"}  # NumPy's letter for each sample format
_DARK = 64  # of 255, which data of 14 bits or fewer never reach in a file of 16


def decode(path: Path) -> Image.Image | np.ndarray:
    """An upright image in RGBA or, if it is grey and no plain 8 bits deep, its levels [height, width]."""
    Image.init()
    if path.suffix.lower() == ".avif" and "AVIF" not in Image.OPEN:
        raise InputError(f"This Pillow cannot read {path}. Run: pip install --upgrade pillow")
    try:
        with Image.open(path, formats=[each for each in _FORMATS if each in Image.OPEN]) as opened:
            return _decoded(opened, path)
    except InputError:
        raise
    except Exception as error:  # each decoder raises its own kinds
        raise InputError(
            f"The image {path} is damaged, too large, or of a kind that Pillow cannot read. "
            "Save it again as an 8-bit PNG, or remove it."
        ) from error


def _decoded(opened: Any, path: Path) -> Image.Image | np.ndarray:
    level_type, is_deep = _level_type(opened), _is_deep(opened)
    if _has_more_frames(opened):
        raise InputError(f"The image {path} has several frames. Save the one that you mean, or remove it.")
    if level_type is not None and _is_misread(opened):
        raise InputError(
            f"Pillow misreads {path}, a compressed big-endian TIFF. Save it without compression."
        )
    image = ImageOps.exif_transpose(opened)
    if level_type is not None:
        levels = np.asarray(image).astype(level_type)
        if not np.isfinite(levels).all():
            raise InputError(f"The image {path} holds NaN or infinity. Replace those pixels, or remove it.")
        return levels
    image = image.convert("RGBA")
    # Pillow keeps only the highest 8 bits of a colour.
    if is_deep and np.asarray(image)[..., :3].max() < _DARK and not np.ptp(np.asarray(image)[..., 3]):
        raise InputError(
            f"The image {path} has 16 bits for each colour, but leaves the highest unused, and would be "
            "nearly black. Scale the folder's images to the whole range, or save them with 8 bits."
        )
    return image


def _level_type(opened: Any) -> np.dtype | None:
    """The type of a grey image's levels, or None if Pillow's own conversion keeps them."""
    is_wide = opened.mode.startswith(("I", "F"))
    if opened.format != "TIFF":
        return np.dtype("f4" if opened.mode == "F" else "u2") if is_wide else None
    # Pillow takes unsigned levels of 32 bits for signed ones, and signed ones of 8 bits for unsigned.
    kind = _TIFF_KINDS[opened.tag_v2.get(SAMPLEFORMAT, (1,))[0]]
    size = (opened.tag_v2.get(BITSPERSAMPLE, (1,))[0] + 7) // 8
    return np.dtype(f"{kind}{size}") if is_wide or kind == "i" else None


def _is_misread(opened: Any) -> bool:
    """Pillow swaps the bytes of such signed or float levels once too often."""
    is_big_endian = opened.format == "TIFF" and opened.tag_v2.prefix == b"MM"
    return is_big_endian and opened.mode in ("I", "F") and opened.info["compression"] != "raw"


def _is_deep(opened: Any) -> bool:
    """Whether the file has more than 8 bits in a channel. Loading the pixels erases this."""
    if opened.format == "TIFF":
        return max(opened.tag_v2.get(BITSPERSAMPLE, (1,))) > 8
    if opened.format not in ("PNG", "PPM"):
        return False
    *_, layout = opened.tile[0]
    return ";16" in layout if isinstance(layout, str) else layout[-1] > 255  # a PPM's highest level


def _has_more_frames(opened: Any) -> bool:
    """A smaller frame is a preview, and so are the further frames of a camera's JPEG."""
    if opened.format == "MPO" or not getattr(opened, "is_animated", False):
        return False
    size = opened.size
    opened.seek(1)
    is_as_large = opened.size >= size
    opened.seek(0)
    return is_as_large
