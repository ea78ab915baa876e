"""The World Color Survey's languages beside the bound: `python -m benchmarks.survey NAMINGS [CHIPS]`.

NAMINGS is term.rda of github.com/jvosten/wcs, saved as CSV. CHIPS is its cnum-vhcm-lab-new.txt.
"""

import os
import sys
import tempfile
import time

import numpy as np

import analysis
from analysis.score import score

COLUMNS = {"message": "term_abb", "chip": "chip_nr", "by": "lang_nr"}


def main(namings: str, chips: str | None = None) -> None:
    for visit in "first", "second":
        started = time.perf_counter()
        points = len(analysis.efficiency(np.eye(330), analysis.colour.beliefs()).bound.accuracy)
        print(f"The bound of {points} points, the {visit} time: {time.perf_counter() - started:.1f} s.")
    for need in "uniform", "capacity":
        started = time.perf_counter()
        found = score(namings, **COLUMNS, chips=chips, need=need, turn_hues=[5, 10, 20, 30, 35])
        print(f"Need {need}, {len(found['languages'])} languages, {time.perf_counter() - started:.0f} s:")
        for name, each in found["summary"].items():
            print("  {}: {mean:.3f} (SD {sd:.3f}, from {min:.3f} to {max:.3f})".format(name, **each))
        print(f"  turns that are worse: {sum(each['worse'] for each in found['turns'].values())}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GLOSSOGENY_CACHE"]:
        main(*sys.argv[1:])
