"""The most that a file or an option may ask of analysis. docs/metrics.md lists these."""

import json
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from analysis.core.errors import InputError

# A language table, and the options that score it
TABLE_BYTES = 50_000_000
TABLE_LINES = 1_000_000
TABLE_LINE_CHARACTERS = 100_000  # within the csv module's limit on a cell
COLUMNS = 256
MESSAGE_SYMBOLS = 1000
SHUFFLES = 1_000_000
SAMPLE_ROWS = 10_000  # Topsim needs a few GB for this many.

# A run or a study
DOCUMENT_BYTES = 250_000_000  # about 100,000 generations in a summary
RUN_FILE_BYTES = 1_000_000_000
LOG_LINE_BYTES = 1_000_000
LOG_NAMES = 10_000
KINDS = 10_000
WORD_SYMBOLS = 100_000
SEEDS = 10_000
CELLS = 100_000
MAGNITUDE = 1e100  # Sums of squares and the ticks of an axis stay finite.

JSON_DEPTH = 100


def check_size(path: Path, size: int, largest: int) -> None:
    if size > largest:
        raise InputError(
            f"{path} holds more than the limit of {decimal(largest)}. "
            "Check that it is the right file, or make it smaller."
        )


def parse_json(text: str | bytes, place: object, **options: Any) -> Any:
    """`json.loads`, for JSON shallow enough that nothing recursive fails on it later. `place` names it."""
    try:
        value = json.loads(text, **options)
        if _is_shallow(value):
            return value
    except RecursionError:
        pass
    raise InputError(
        f"{place} nests JSON more than {JSON_DEPTH} deep. Flatten it, or restore it from a copy."
    )


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(JSON_DEPTH + 1):
        level = [item for item in level if isinstance(item, (list, dict))]
        if not level:
            return True
        level = [item for nest in level for item in (nest.values() if isinstance(nest, dict) else nest)]
    return False
