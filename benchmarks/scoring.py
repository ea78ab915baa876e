"""What scoring and filming cost as the job grows: `python -m benchmarks.scoring [NAME...]`.

The names are meanings, languages and clips. It exits with status 1 if a target is missed.
"""

import contextlib
import io
import random
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from unittest import mock

from benchmarks.scaling import watch

MOST_GROWTH = 5  # of the time to score, from 400 meanings to 4,096
MOST_SECONDS = 10  # for 200 languages
MOST_MEMORY_GROWTH = 1.1  # for a clip that is ten times as long
SYLLABLES = [consonant + vowel for consonant in "ghklmnpw" for vowel in "aeiou"]


def seconds_to_score(attributes: tuple[int, ...], folder: Path) -> float:
    """Processor time to store, score and measure a first generation, with its untrained baselines."""
    from experiment.iterated import method, train

    seconds, store_and_score = [], method.store_and_score

    def timed(*arguments: object) -> None:
        started = time.process_time()
        store_and_score(*arguments)
        seconds.append(time.process_time() - started)

    with mock.patch.object(method, "store_and_score", timed), contextlib.redirect_stdout(io.StringIO()):
        for _ in range(2):
            out = tempfile.mkdtemp(dir=folder)
            train(
                scenario="signalling",
                attributes=attributes,
                generations=1,
                first_updates=1,
                report=False,
                out=out,
            )
    return min(seconds)


def meanings(folder: Path) -> bool:
    shapes = [(20, 20), (64, 64), (65, 65), (8,) * 4, (2,) * 12]
    seconds = {shape: seconds_to_score(shape, folder) for shape in shapes}
    for shape, taken in seconds.items():
        print(f"--attributes {' '.join(map(str, shape))}: {taken:.2f} s, {taken / seconds[20, 20]:.1f}x")
    print(f"The target for 64 64 is {MOST_GROWTH}x.")
    return seconds[64, 64] <= MOST_GROWTH * seconds[20, 20]


def chains(regular_share: float | None) -> str:
    """A table of 20 chains of 10 languages of 9 words. Without a `regular_share`, it grows along a chain."""
    draw, lines = random.Random(0), ["chain,generation,colour,shape,message"]
    colours, shapes = ("red", "blue", "black"), ("circle", "square", "triangle")

    def word(fewest: int, most: int) -> str:
        return "".join(draw.choices(SYLLABLES, k=draw.randint(fewest, most)))

    for chain, generation in product(range(20), range(10)):
        parts = {value: word(1, 2) for value in colours + shapes}
        share = generation / 9 if regular_share is None else regular_share
        for colour, shape in product(colours, shapes):
            said = parts[colour] + parts[shape] if draw.random() < share else word(2, 4)
            lines.append(f"{chain},{generation},{colour},{shape},{said}")
    return "\n".join(lines)


def languages(folder: Path) -> bool:
    slowest = 0.0
    for name, share in ("random", 0.0), ("growing regular", None), ("regular", 1.0):
        (table := folder / "chains.csv").write_text(chains(share))
        command = "-m", "analysis.score", str(table), "--by", "chain", "--generation", "generation"
        seconds, as_json = watch(*command)[0], watch(*command, "--json")[0]
        print(f"200 languages, {name}: {seconds:.1f} s, {as_json:.1f} s with --json (target {MOST_SECONDS})")
        slowest = max(slowest, seconds, as_json)
    return slowest <= MOST_SECONDS


def clips(folder: Path) -> bool:
    run, growths = str(folder / "run"), []
    watch("-m", "experiment.iterated", "--preset", "smoke", "--generations", "1", "--no-report", "--out", run)
    for ending in "gif", "mp4":
        few, many = (
            max(
                watch("-m", "experiment.play", run, "--episodes", count, "--out", f"{run}-{count}.{ending}")[
                    1
                ]
            )
            for count in ("10", "100")
        )
        print(f".{ending} of 100 episodes against 10: {many / 1e6:.0f} against {few / 1e6:.0f} MB")
        growths.append(many / few)
    return max(growths) <= MOST_MEMORY_GROWTH


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (meanings, languages, clips)}
    with tempfile.TemporaryDirectory() as scratch:
        met = [jobs[name](Path(scratch)) for name in sys.argv[1:] or jobs]
    sys.exit(not all(met))
