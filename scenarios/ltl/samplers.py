"""Families of random tasks, known by name. Ranges in a name are inclusive and drawn uniformly.

| Name | Formula |
|---|---|
| `Default` | `!p U (q & (!r U s))`, with four different letters |
| `Sequence_min_max` | `F(p & F(q & ...))`, neighbours differing. Episodes last at most 25 steps |
| `Until_lmin_lmax_cmin_cmax` | c chains `!p U (q & ...)` of depth l, all required; no letter repeats |
| `Eventually_lmin_lmax_cmin_cmax` | c sequences of length l, all required; 1 term in 4 is `p or q` |
| `SuperSampler` | One of `Default`, `Sequence_2_4`, `Until_1_2_1_2` and `Eventually_1_4_1_3` |
| `X_OR_Y` | Either of two tasks, one from sampler X and one from sampler Y |
| `OrSampler` | `Sequence_2_4_OR_Sequence_2_4` |
| `Adversarial` | `F(a & F b)` or `F(a & F c)`, the task of the two rooms |
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from numpy.random import Generator

from scenarios.ltl.formula import LETTERS, TRUE, Formula, excess
from scenarios.ltl.operators import conjunction, disjunction, eventually, negation, until

_EXAMPLES = (
    "Default",
    "Sequence_2_4",
    "Until_1_3_1_2",
    "Eventually_1_5_1_4",
    "SuperSampler",
    "OrSampler",
    "Adversarial",
)
_MIXTURE = ("Default", "Sequence_2_4", "Until_1_2_1_2", "Eventually_1_4_1_3")
_RANGES = {"Sequence": "min_max", "Until": "lmin_lmax_cmin_cmax", "Eventually": "lmin_lmax_cmin_cmax"}

Range = tuple[int, int]


@dataclass(frozen=True)
class Sampler:
    draw: Callable[[Generator, str], Formula]  # from a generator and the world's letters
    letters_needed: int
    length: int  # `length` and `depth` bound its formulas, however they progress
    depth: int
    max_steps: int | None = None  # replaces the world's time limit


def find_sampler(name: str, letters: str) -> Sampler:
    """The sampler of this name, if a world with these letters can pose all its tasks."""
    if not isinstance(name, str):
        raise ValueError(f"sampler must be a name, such as 'Until_1_3_1_2', not {name!r}.")
    parts = [_named(part) for part in name.split("_OR_")]
    sampler = parts[0] if len(parts) == 1 else _any_of(parts)
    if sampler.letters_needed > len(letters):
        raise ValueError(
            f"Sampler {name!r} needs {sampler.letters_needed} letters and this world has {len(letters)}. "
            f"Choose a smaller one, such as {default_sampler(letters)!r}."
        )
    if problem := excess(sampler.length, sampler.depth):
        raise ValueError(f"Sampler {name!r} can lead to formulas that are {problem}. Ask for smaller ones.")
    return sampler


def default_sampler(letters: str) -> str:
    """The name of the avoidance tasks, cut down if there are fewer than twelve letters."""
    return "Until_1_3_1_2" if len(letters) >= 12 else f"Until_1_{min(3, len(letters) // 2)}_1_1"


def _named(name: str) -> Sampler:
    if name == "Default":
        return _until((2, 2), (1, 1))
    if name == "SuperSampler":
        return _one_of([_named(part) for part in _MIXTURE])
    if name == "OrSampler":
        return _any_of([_named("Sequence_2_4")] * 2)
    if name == "Adversarial":
        return Sampler(_draw_adversarial, letters_needed=3, length=5, depth=3)
    family = name.partition("_")[0]
    if family not in _RANGES:
        nearest = get_close_matches(name, _EXAMPLES, n=1, cutoff=0.5)
        raise ValueError(
            f"There is no sampler {name!r}. {f'Did you mean {nearest[0]!r}? ' if nearest else ''}"
            f"Valid names are {', '.join(_EXAMPLES)}, the same with other numbers, and two joined by _OR_."
        )
    ranges = _read_ranges(name, family)
    if family == "Sequence":
        return _sequence(*ranges)
    return _until(*ranges) if family == "Until" else _eventually(*ranges)


def _read_ranges(name: str, family: str) -> list[Range]:
    numbers = name.split("_")[1:]
    if len(numbers) == len(_RANGES[family].split("_")) and all(
        re.fullmatch("[0-9]{1,6}", n) for n in numbers
    ):
        ranges = [(int(low), int(high)) for low, high in zip(numbers[::2], numbers[1::2], strict=True)]
        if all(1 <= low <= high for low, high in ranges):
            return ranges
    example = next(example for example in _EXAMPLES if example.startswith(family))
    raise ValueError(
        f"Sampler {name!r} must read {family}_{_RANGES[family]}, in whole numbers with 1 <= min <= max, "
        f"such as {example!r}."
    )


def _sequence(lengths: Range) -> Sampler:
    longest = lengths[1]
    draw = partial(_draw_sequences, lengths, (1, 1), 0.0)
    return Sampler(draw, min(2, longest), length=3 * longest - 1, depth=2 * longest - 1, max_steps=25)


def _eventually(lengths: Range, counts: Range) -> Sampler:
    longest, most = lengths[1], counts[1]
    draw = partial(_draw_sequences, lengths, counts, 0.25)
    return Sampler(draw, min(4, 2 * longest), length=5 * longest * most - 1, depth=2 * longest + 1)


def _until(depths: Range, counts: Range) -> Sampler:
    deepest, most = depths[1], counts[1]
    # A chain may always be started afresh, so it can grow into the disjunction of all its tails.
    length = most * deepest * (3 * deepest + 2) - 1
    return Sampler(partial(_draw_chains, depths, counts), 2 * deepest * most, length, depth=2 * deepest + 2)


def _one_of(parts: list[Sampler]) -> Sampler:
    needed, depth = max(part.letters_needed for part in parts), max(part.depth for part in parts)
    return Sampler(partial(_draw_one, parts), needed, max(part.length for part in parts), depth)


def _any_of(parts: list[Sampler]) -> Sampler:
    needed, depth = max(part.letters_needed for part in parts), max(part.depth for part in parts)
    return Sampler(partial(_draw_any, parts), needed, sum(part.length + 1 for part in parts) - 1, depth + 1)


def _draw_chains(depths: Range, counts: Range, rng: Generator, letters: str) -> Formula:
    unused = [LETTERS[letter] for letter in letters]
    rng.shuffle(unused)
    chains = []
    for _ in range(_between(rng, *counts)):
        chain = TRUE
        for _ in range(_between(rng, *depths)):
            chain = until(negation(unused.pop()), conjunction(unused.pop(), chain))
        chains.append(chain)
    return conjunction(*chains)


def _draw_sequences(
    lengths: Range, counts: Range, pair_chance: float, rng: Generator, letters: str
) -> Formula:
    sequences = []
    for _ in range(_between(rng, *counts)):
        sequence, term = TRUE, TRUE
        for _ in range(_between(rng, *lengths)):
            free = [LETTERS[letter] for letter in letters if letter not in term.letters]
            rng.shuffle(free)
            term = disjunction(*free[:2]) if rng.random() < pair_chance else free[0]
            sequence = eventually(conjunction(term, sequence))
        sequences.append(sequence)
    return conjunction(*sequences)


def _draw_adversarial(rng: Generator, letters: str) -> Formula:
    return eventually(conjunction(LETTERS[letters[0]], eventually(LETTERS[letters[_between(rng, 1, 2)]])))


def _draw_one(parts: list[Sampler], rng: Generator, letters: str) -> Formula:
    return parts[rng.integers(len(parts))].draw(rng, letters)


def _draw_any(parts: list[Sampler], rng: Generator, letters: str) -> Formula:
    return disjunction(*(part.draw(rng, letters) for part in parts))


def _between(rng: Generator, low: int, high: int) -> int:
    return low + int(rng.random() * (high - low + 1))  # several times quicker than rng.integers
