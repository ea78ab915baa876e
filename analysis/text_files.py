"""Decode the text files that people bring."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from analysis.errors import InputError

# Left to choose among every encoding it knows, the detector misreads short cp1252 files.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or cp1252 file, without its byte order mark. Line ends are as saved."""
    # Invented words look like noise to the detector, so its limit on noise is lifted.
    match = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf).best()
    if match is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8 text.")
    return str(match).removeprefix("\ufeff")
