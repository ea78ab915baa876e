"""The most that a file or an option may ask of analysis. docs/metrics.md lists these."""

from pathlib import Path

from rich.filesize import decimal

from analysis.core.errors import InputError

# A table, and the options that score a language
TABLE_BYTES = 50_000_000
TABLE_LINES = 1_000_000
TABLE_LINE_CHARACTERS = 100_000  # within the csv module's limit on a cell
SHEET_CELLS = 2_000_000
COLUMNS = 256
GROUPS = 10_000
MESSAGE_SYMBOLS = 1000
SHUFFLES = 1_000_000
SAMPLE_ROWS = 10_000  # Topsim needs a few GB for this many.

# A run or a study
DOCUMENT_BYTES = 250_000_000  # about 100,000 generations in a summary
RUN_FILE_BYTES = 1_000_000_000
KINDS = 10_000
WORD_SYMBOLS = 100_000
SEEDS = 10_000
CELLS = 100_000
CLAIMS = 20
SET_UPS = 1000
MAGNITUDE = 1e100  # Sums of squares and the ticks of an axis stay finite.


def check_size(path: Path, size: int, largest: int) -> None:
    if size > largest:
        raise InputError(
            f"{path} holds more than the limit of {decimal(largest)}. "
            "Check that it is the right file, or make it smaller."
        )
