"""How well morphemes are found, and how fast messages are segmented: `python -m benchmarks.morphemes`."""

import json
import random
import tempfile
from itertools import product
from pathlib import Path
from statistics import fmean

import analysis
from benchmarks.runs import FIRST_SEED
from benchmarks.scaling import watch

SEEDS, MEANINGS = range(FIRST_SEED, FIRST_SEED + 20), list(product(range(5), repeat=3))
# The symbols there are, and the shortest and longest form.
KINDS = [(30, 1, 1), (26, 2, 4), (8, 1, 3), (6, 3, 3)]


def language(draw: random.Random, symbols: int, shortest: int, longest: int) -> tuple[list[tuple], set]:
    """A word for each meaning, from two synonyms a value in any order; and each (form, attribute, value)."""
    forms: dict[tuple, None] = {}
    while len(forms) < 30:
        forms[tuple(draw.choices(range(symbols), k=draw.randint(shortest, longest)))] = None
    dealt = iter(draw.sample(list(forms), 30))
    synonyms = {part: [next(dealt), next(dealt)] for part in product("abc", range(5))}
    words = [
        sum(draw.sample([draw.choice(synonyms[part]) for part in zip("abc", meaning, strict=True)], 3), ())
        for meaning in MEANINGS
    ]
    return words, {(form, part) for part, own in synonyms.items() for form in own}


def find_morphemes() -> None:
    for kind in KINDS:
        recalls, precisions, in_shuffled = [], [], 0
        for draw in map(random.Random, SEEDS):
            words, true = language(draw, *kind)
            found = {(m.form, *m.meaning.items()) for m in analysis.morphemes(MEANINGS, words, names="abc")}
            recalls.append(len(found & true) / len(true))
            precisions.append(len(found & true) / max(1, len(found)))
            in_shuffled += len(analysis.morphemes(MEANINGS, draw.sample(words, len(words))))
        print(
            "{} symbols, forms of {} to {}:".format(*kind),
            f"finds {fmean(recalls):.3f} (at worst {min(recalls):.2f}); {fmean(precisions):.3f}",
            f"of those found are right; {in_shuffled} in shuffled languages.",
        )


def segment_a_corpus() -> None:
    draw = random.Random(FIRST_SEED)
    words = [draw.choices(range(8), k=draw.randint(2, 6)) for _ in range(50)]
    corpora = {
        "8 words of a lexicon of 50": lambda: [each for word in draw.choices(words, k=8) for each in word],
        "32 random symbols of 2": lambda: draw.choices(range(2), k=32),
    }
    for name, message in corpora.items():
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "corpus.jsonl")
            path.write_text("".join(json.dumps(message()) + "\n" for _ in range(100_000)))
            code = f"import json, analysis; analysis.segments(map(json.loads, open({str(path)!r})))"
            for way, command in {
                "segments": ("-c", code),
                "score": ("-m", "analysis.score", str(path)),
            }.items():
                seconds, memory = watch(*command)
                print(f"100,000 messages of {name}, {way}: {seconds:.0f} s, {max(memory) / 1e6:.0f} MB.")


if __name__ == "__main__":
    find_morphemes()
    segment_a_corpus()
