"""Time and peak memory of the default lineage: `python -m benchmarks.cost [GENERATIONS]`. Linux or macOS.

Analysis is everything but starting, training and scoring: measures, transcripts, media and the report.
"""

import contextlib
import importlib
import io
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

spent: list[float] = []


def timed(function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments)
        spent.append(time.perf_counter() - started)
        return result

    return wrapper


def main(generations: int) -> None:
    started = time.perf_counter()
    from experiment.iterated import train

    method = timed(importlib.import_module)("experiment.iterated.method")  # with pandas
    rescoring = importlib.import_module("experiment.iterated.rescoring")
    for owner, name in (
        (method, "our_measures"),
        (rescoring, "write_transcripts"),
        (rescoring.Transcript, "add"),
        (method.Results, "show"),
        (method.Results, "finish"),
    ):
        setattr(owner, name, timed(getattr(owner, name)))
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        train(out=folder, generations=generations, seed=100)
    total, analysis = time.perf_counter() - started, sum(spent)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{generations} generations: {total:.0f} s, peak memory {peak / 1e6:.0f} MB")
    print(f"analysis and media: {analysis:.1f} s, adding {analysis / (total - analysis):.0%} to the rest")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
