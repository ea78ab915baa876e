"""A lineage as lines of text."""

import math
from collections.abc import Mapping

from analysis.metrics.chance import chance_level
from experiment.core.recorder import Record
from experiment.iterated.lineage import Lineage

_BASELINE = "baseline"
# Column title: condition and measure. Titles are padded to their column's width.
_TALK_COLUMNS = {
    "seen": ("seen", "success"),
    "held": ("held_out", "success"),
    "hard": ("held_out_hard", "success"),
    "never": ("never_seen", "success"),
    " all": ("all", "success"),
    "teacher": ("with_teacher", "success"),
    "return": ("seen", "return"),
    " norm": ("seen", "normalised_return"),
    "topsim": ("topsim", None),
}
_BEFORE_PLAY_COLUMNS = {"before play": ("language_score_before_play", None)}
_LINK_COLUMNS = {
    "recall": ("lesson_recall", None),
    "unanswered": ("unanswered", None),
    "unpicked": ("unpicked", None),
}
_POPULATION_COLUMNS = {"strangers": ("stranger_success", None), "synchrony": ("synchrony", None)}
_RETURN_COLUMNS = {
    "    return": ("seen", "return"),
    "with teacher": ("with_teacher", "return"),
    "success": ("seen", "success"),
}


def heading(lineage: Lineage) -> str:
    columns = [*_columns(lineage), *_measure_titles(lineage).values()]
    if lineage.talk is None:
        return "  ".join(["gen", *columns])
    withheld = f"held{', hard' * ('hard' in columns)} and never are on withheld kinds."
    titles = "  ".join(["gen".rjust(len(_BASELINE)), *columns])
    return (
        f"Success. {withheld}\nA baseline is the success with messages taken from other episodes, "
        f"or chance if that is higher.\n{titles}"
    )


def row(lineage: Lineage, record: Record) -> str:
    """A generation's scores and, in a game that talks, a second line with the baseline of each success."""
    scores = [f"{record['generation']:>{len(_BASELINE) if lineage.talk else 3}}"]
    baselines = [_BASELINE]
    for title, (name, measure) in _columns(lineage).items():
        score = record.get(name)
        scores.append(_text(score[measure] if score and measure else score).rjust(len(title)))
        if measure == "success":
            level = chance_level(name, _baseline(record, name), record.get("chance"), record.get("guess"))
            baselines.append(_text(level).rjust(len(title)))
    for name, title in _measure_titles(lineage).items():
        scores.append(("-" if record.get(name) is None else f"{record[name]:.3g}").rjust(len(title)))
    scores += [record["link"]] if record.get("link") else []
    return "\n".join("  ".join(line) for line in ([scores, baselines] if lineage.talk else [scores]))


def _baseline(record: Record, condition: str) -> float | None:
    if condition == "seen" and record["scrambled"]:  # where earlier formats hold it too
        return record["scrambled"]["success"]
    return (record[condition] or {}).get("baseline")


def _text(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.2f}"


def _columns(lineage: Lineage) -> Mapping[str, tuple[str, str | None]]:
    if lineage.talk is None:
        return _RETURN_COLUMNS
    lacking = lineage.scenario.lacking_scores
    columns = _TALK_COLUMNS
    if lineage.language:
        columns = columns | {"language": ("language_score", None)}
        columns |= _LINK_COLUMNS if lineage.settings.chain.has_links else _BEFORE_PLAY_COLUMNS
    if lineage.settings.efficiency.blur:
        columns = columns | {name: (name, None) for name in ("complexity", "accuracy", "inefficiency")}
    if lineage.population.size > 1:
        columns, lacking = columns | _POPULATION_COLUMNS, lacking | {"with_teacher"}
    return {title: names for title, names in columns.items() if lacking.isdisjoint(names)}


def _measure_titles(lineage: Lineage) -> dict[str, str]:
    """The padded title of each of the user's measures, by its name."""
    return {each.__name__: each.__name__.rjust(len("-0.123")) for each in lineage.scenario.parts.measures}


def dictionary(rows: list[list[str]], kinds: int, limit: int = 30) -> str:
    """The first `limit` rows of a dictionary, each a kind's name, its word and its status."""
    widths = [max(len(row[column]) for row in rows[:limit]) for column in (0, 1)]
    lines = [f"  {kind:<{widths[0]}}  {word:<{widths[1]}}  {status}" for kind, word, status in rows[:limit]]
    return "\n".join(lines + [f"  and {kinds - limit:,} more"] * (kinds > limit))
