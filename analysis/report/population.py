"""What the report of a population adds to that of a lineage."""

import math
from typing import Any

from analysis import figures
from analysis.metrics.dialects import ONE_DIALECT
from analysis.report.embedding import figure_address
from analysis.report.findings import percent
from analysis.runs.run import Run


def population_part(run: Run) -> dict[str, Any]:
    last, talks = run.generations.iloc[-1], not run.kinds.empty
    sentences, drawn = [], {}
    if not math.isnan(last["pair_success"]):
        sentences.append(f"The mean pair of different members succeeded in {percent(last['pair_success'])}.")
        drawn["Success of each pair, in the last generation"] = figures.pairs(run)
    if not math.isnan(last["stranger_success"]):
        sentences.append(f"Pairs that never met succeeded in {percent(last['stranger_success'])}.")
    if talks:
        sentences.append(f"The mean synchrony of two members is {last['synchrony']:.2f}.")
        drawn["How alike their words are"] = figures.pairs(run, "synchrony")
        drawn["Dialects, generation by generation"] = figures.dialects(run)
    return {
        "findings": sentences,
        "figures": {caption: figure_address(figure) for caption, figure in drawn.items()},
        "one_dialect": talks and ONE_DIALECT,
    }
