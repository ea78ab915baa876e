"""Token ids for any text, with no vocabulary to download, learn or store. This module does not import torch.

Stored agents depend on these ids, so they must never change.
"""

import re
import zlib
from functools import lru_cache

VOCABULARY = 2048
_PLACES = range(-4, 4)  # powers of ten. Digits further out share the ids of the outermost
_DIGITS = 2 * 10 * len(_PLACES)
_PIECE = re.compile(r"-?[0-9]+(?:\.[0-9]+)?|[^\W0-9]+")


def word_ids(text: str) -> list[int]:
    """A word's id is a hash, so two may share one. Each digit's id also tells its place and sign."""
    return [token for piece in _PIECE.findall(text.lower()) for token in _ids(piece)]


@lru_cache(maxsize=65_536)
def _ids(piece: str) -> tuple[int, ...]:
    if piece[-1] not in "0123456789":
        return (_DIGITS + zlib.crc32(piece.encode()) % (VOCABULARY - _DIGITS),)
    whole, _, fraction = piece.lstrip("-").partition(".")
    places = (min(max(len(whole) - 1 - i, _PLACES[0]), _PLACES[-1]) for i in range(len(whole + fraction)))
    return tuple(
        20 * _PLACES.index(place) + 10 * piece.startswith("-") + int(digit)
        for place, digit in zip(places, whole + fraction, strict=True)
    )
