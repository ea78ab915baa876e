"""The efficiency of a table's namings, ready for JSON: what is undefined is None."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from analysis import colour
from analysis.core.errors import InputError
from analysis.metrics.distributions import need_distribution
from analysis.metrics.efficiency import blur, capacity_need, efficiency
from analysis.tables.chips import Chips, read_chips, read_need, write_need
from analysis.tables.namings import read_namings
from analysis.tables.options import ScoreOptions
from analysis.tables.scoring import nan_to_none

MEASURES = ("complexity", "accuracy", "inefficiency", "gnid", "beta")


def score_namings(paths: Sequence[Path], options: ScoreOptions) -> dict[str, Any]:
    chips, notes = read_chips(options.chips), list[str]()
    notes += [f"The chips' coordinates are the columns {chips.coordinates}."] * bool(options.chips)
    width = _blur_width(chips, options)
    beliefs = blur(chips.points, width)
    _check_turns(chips, options.turn_hues)
    need = need_distribution(None, len(chips.names))
    if options.need not in ("uniform", "capacity"):
        need = _need_from_file(Path(options.need), chips)
    namings = read_namings(paths, options, chips, notes)
    if options.need == "capacity":
        need = capacity_need([each.probabilities for each in namings])
    if options.write_need:
        write_need(options.write_need, need, chips)
        notes.append(f"The need is in {options.write_need}.")
    languages: list[dict[str, Any]] = []
    for by, naming, answers in namings:
        found = efficiency(naming, beliefs, need)
        turned = {str(n): colour.turn_hues(naming, n) for n in options.turn_hues}
        languages.append(
            {
                "by": by,
                "answers": answers,
                "words": naming.shape[1],
                **{name: getattr(found, name) for name in MEASURES},
                "turned": {n: efficiency(each, beliefs, need).inefficiency for n, each in turned.items()},
            }
        )
    return {
        "languages": list(map(nan_to_none, languages)),
        "summary": {name: _summary([each[name] for each in languages]) for name in MEASURES},
        "turns": _turns(languages),
        "bound": {"complexity": found.bound.complexity.tolist(), "accuracy": found.bound.accuracy.tolist()},
        "chips": len(chips.names),
        "blur": width,
        "need": options.need,
        "notes": list(dict.fromkeys(notes)),
    }


def _blur_width(chips: Chips, options: ScoreOptions) -> float:
    if options.blur is None and not chips.are_colours:
        raise InputError(
            f"{chips.source} has no columns L, a and b, so no usual blur applies. Give --blur, in the units "
            "of its coordinates."
        )
    return colour.BLUR_WIDTH if options.blur is None else options.blur


def _check_turns(chips: Chips, turns: Sequence[int]) -> None:
    if turns and not chips.are_the_surveys:
        raise InputError("--turn-hues needs the grid of the World Color Survey's chips. Leave it out.")
    for turn in (turn for turn in turns if turn % colour.HUES == 0):
        raise InputError(f"A turn by {turn} hue columns changes nothing. Give 1 to {colour.HUES - 1}.")


def _need_from_file(path: Path, chips: Chips) -> np.ndarray:
    if not path.exists():
        raise InputError(
            f"--need is {str(path)!r}, which is no file. Give uniform, capacity or a file's path."
        )
    return read_need(path, chips)


def _summary(values: list[float]) -> dict[str, float | None]:
    """Over the languages for which a measure is defined."""
    if not (values := [each for each in values if not np.isnan(each)]):
        return dict.fromkeys(("mean", "sd", "min", "max"))
    spread = stdev(values) if len(values) > 1 else None
    return {"mean": fmean(values), "sd": spread, "min": min(values), "max": max(values)}


def _turns(languages: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """For each turn, the turned languages' mean inefficiency, and how many are worse than they were."""
    return {
        turn: {
            "inefficiency": fmean(each["turned"][turn] for each in languages),
            "worse": sum(each["turned"][turn] > each["inefficiency"] + 1e-9 for each in languages),
        }
        for turn in languages[0]["turned"]
    }
