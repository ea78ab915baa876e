"""What a report adds where meanings are points in a space: each word's region, and their efficiency."""

from typing import Any

import numpy as np
import pandas as pd

from analysis import colour, figures
from analysis.metrics.efficiency import blur, efficiency
from analysis.report.embedding import figure_address
from analysis.runs.run import Run, need_and_namings

_HEADINGS = {
    "complexity": "Complexity (bits)",
    "accuracy": "Accuracy (bits)",
    "inefficiency": "Inefficiency (bits)",
    "gnid_to_optimum": "gNID to the optimum",
    "gnid_to_people": "gNID to the nearest human language",
}


def space_part(run: Run, generations: list[int]) -> dict[str, Any] | None:
    """Of these `generations`. None unless the meanings are points."""
    if run.points.empty:
        return None
    part = {
        "are_chips": np.array_equal(run.points, colour.points()),
        "maps": {f"Generation {n}": figure_address(figures.regions(run, n)) for n in generations},
    }
    if not run.settings.get("blur"):
        return part
    table = run.generations.loc[generations, list(_HEADINGS)].rename(columns=_HEADINGS).T.dropna(how="all")
    return part | {
        "plane": figure_address(figures.efficiency_plane(run)),
        "table": table,
        "people": _people(run),
    }


def _people(run: Run) -> str:
    need, namings = need_and_namings(run)
    if not namings:
        return ""
    beliefs = blur(run.points.to_numpy(), run.settings["blur"])
    found = [efficiency(each, beliefs, need) for each in namings]
    complexity = pd.Series([each.complexity for each in found])
    return (
        f"Under the same need, the {len(found)} human language{'s have' if found[1:] else ' has'} a mean "
        f"inefficiency of {np.mean([each.inefficiency for each in found]):.2f}, at complexities from "
        f"{complexity.min():.2f} to {complexity.max():.2f}."
    )
