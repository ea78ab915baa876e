"""A lineage as lines of text."""

import math

from experiment.core.recorder import Record
from scenarios.referential import Game

# Column title: condition and measure. Titles are padded to their column's width.
_GAME_COLUMNS = {
    "seen": ("seen", "success"),
    "held": ("held_out", "success"),
    "hard": ("held_out_hard", "success"),
    "never": ("never_seen", "success"),
    " all": ("all", "success"),
    "teacher": ("with_teacher", "success"),
    "scrambled": ("scrambled", "success"),
    "return": ("seen", "return"),
    " norm": ("seen", "normalised_return"),
    "topsim": ("topsim", None),
}
_KEY = "held, hard and never are on withheld kinds."
_RETURN_COLUMNS = {"    return": ("seen", "return"), "with teacher": ("with_teacher", "return")}


def heading(game: Game | None) -> str:
    titles = "  ".join(["gen", *(_GAME_COLUMNS if game else _RETURN_COLUMNS)])
    return f"Success, where chance is {1 / game.landmarks:.2f}. {_KEY}\n{titles}" if game else titles


def row(game: Game | None, record: Record) -> str:
    cells = [f"{record['generation']:>3}"]
    for title, (name, measure) in (_GAME_COLUMNS if game else _RETURN_COLUMNS).items():
        value = record[name][measure] if record[name] and measure else record[name]
        cells.append(("-" if value is None or math.isnan(value) else f"{value:.2f}").rjust(len(title)))
    return "  ".join(cells)


def dictionary(rows: list[list[str]], limit: int = 30) -> str:
    """`rows` are a kind, its word and its status."""
    widths = [max(len(row[column]) for row in rows[:limit]) for column in (0, 1)]
    lines = [f"  {kind:<{widths[0]}}  {word:<{widths[1]}}  {status}" for kind, word, status in rows[:limit]]
    return "\n".join(lines + [f"  and {len(rows) - limit} more"] * (len(rows) > limit))
