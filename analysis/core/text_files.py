"""Decode the text files that people bring."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from analysis.core.errors import InputError
from analysis.core.limits import TABLE_BYTES, check_size

# Left to choose among every encoding it knows, the detector misreads short cp1252 files. UTF-16 needs
# its byte order mark: allowed to go without, it is also chosen for UTF-8 that is dense with accents.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, largest: int = TABLE_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or cp1252 file, without its byte order mark. Line ends are as saved.

    Raises InputError if the file cannot be read, is not text, or has more than `largest` bytes.
    """
    try:
        with path.open("rb") as file:
            content = file.read(largest + 1)  # A pipe or a device has no size to ask for.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the path of a readable file.") from None
    check_size(path, len(content), largest)
    # Invented words look like noise to the detector, so its limit on noise is lifted.
    match = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not plain text in UTF-8, cp1252 or UTF-16 with a byte order mark. "
            "Save it as UTF-8, with no NUL characters."
        )
    return str(match).removeprefix("\ufeff")
