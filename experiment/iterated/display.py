"""A lineage as lines of text."""

import math
from collections.abc import Mapping

from experiment.core.recorder import Record
from experiment.iterated.lineage import Lineage

# Column title: condition and measure. Titles are padded to their column's width.
_TALK_COLUMNS = {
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
_POPULATION_COLUMNS = {"strangers": ("stranger_success", None), "synchrony": ("synchrony", None)}
_RETURN_COLUMNS = {
    "    return": ("seen", "return"),
    "with teacher": ("with_teacher", "return"),
    "success": ("seen", "success"),
}


def heading(lineage: Lineage) -> str:
    columns = _columns(lineage)
    titles = "  ".join(["gen", *columns])
    if lineage.talk is None:
        return titles
    digits = ".2g" if (lineage.chance or 1) < 0.01 else ".2f"
    chance = "" if lineage.chance is None else f", where chance is {lineage.chance:{digits}}"
    return f"Success{chance}. held{', hard' * ('hard' in columns)} and never are on withheld kinds.\n{titles}"


def row(lineage: Lineage, record: Record) -> str:
    cells = [f"{record['generation']:>3}"]
    for title, (name, measure) in _columns(lineage).items():
        value = record[name][measure] if record[name] and measure else record[name]
        cells.append(("-" if value is None or math.isnan(value) else f"{value:.2f}").rjust(len(title)))
    return "  ".join(cells)


def _columns(lineage: Lineage) -> Mapping[str, tuple[str, str | None]]:
    if lineage.talk is None:
        return _RETURN_COLUMNS
    lacking = lineage.scenario.lacking_scores
    columns = _TALK_COLUMNS
    if lineage.population.size > 1:
        columns, lacking = columns | _POPULATION_COLUMNS, lacking | {"with_teacher"}
    return {title: names for title, names in columns.items() if lacking.isdisjoint(names)}


def dictionary(rows: list[list[str]], kinds: int, limit: int = 30) -> str:
    """`rows` are a kind, its word and its status."""
    widths = [max(len(row[column]) for row in rows[:limit]) for column in (0, 1)]
    lines = [f"  {kind:<{widths[0]}}  {word:<{widths[1]}}  {status}" for kind, word, status in rows[:limit]]
    return "\n".join(lines + [f"  and {kinds - limit:,} more"] * (kinds > limit))
