"""Decode the text files that people bring."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from analysis.errors import InputError

# Left to choose among every encoding it knows, the detector misreads short cp1252 files. UTF-16 needs
# its byte order mark: allowed to go without, it is also chosen for UTF-8 that is dense with accents.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or cp1252 file, without its byte order mark. Line ends are as saved."""
    # Invented words look like noise to the detector, so its limit on noise is lifted.
    match = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not plain text in UTF-8, cp1252 or UTF-16 with a byte order mark. Save it as UTF-8."
        )
    return str(match).removeprefix("\ufeff")
