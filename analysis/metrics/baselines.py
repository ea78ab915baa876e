"""Set the structure scores beside what the same messages score when dealt to meanings at random."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from analysis.core.errors import InputError
from analysis.metrics.corpus import Corpus, Rows, as_tuples
from analysis.metrics.disentanglement import Disentanglement
from analysis.metrics.distances import Correlation, MeaningDistance, MessageDistance, check_message_distance
from analysis.metrics.pictures import read_meanings
from analysis.metrics.topography import MAX_ROWS, Topography, topography

STRUCTURE_SCORES = ("topsim", "posdis", "bosdis")
BATCH_ELEMENTS = 200_000  # Shuffles are scored together in arrays of about this size, which stay in cache.
_MOST_SHUFFLES = 999  # unless a number is given
TIE = 1e-9  # Scores this close are equal but for rounding.


@dataclass(frozen=True)
class StructureScore:
    """A language's topsim, posdis or bosdis, with its permutation test. Undefined numbers are NaN."""

    value: float = math.nan
    shuffled_mean: float = math.nan
    shuffled_p95: float = math.nan  # the 95th percentile of the shuffled scores
    p_value: float = math.nan  # the chance of a shuffled score at least as high
    shuffles: int = 0
    exact: bool = False  # whether the shuffles were all the permutations there are
    z: float = math.nan  # (value - shuffled_mean) / the shuffles' standard deviation: for topsim, Mantel's z


@dataclass(frozen=True)
class Structure:
    """A language's topsim, posdis and bosdis, and the numbers of rows and meanings that were scored."""

    topsim: StructureScore
    posdis: StructureScore
    bosdis: StructureScore
    rows: int
    distinct_rows: int
    meanings: int
    sampled_rows: int | None  # the size of topsim's sample, or None if it used every row


def structure(
    meanings: Rows,
    messages: Rows,
    silence: Hashable = None,
    *,
    shuffles: int | None = None,
    max_rows: int | None = MAX_ROWS,
    seed: int = 0,
    message_distance: MessageDistance = "edit",
    meaning_distance: MeaningDistance = "hamming",
    correlation: Correlation = "spearman",
) -> Structure:
    """Test a language's topsim, posdis and bosdis against shuffles of it, with one-sided p-values.

    A shuffle hands all of a meaning's messages to another meaning. The language stays as informative as it
    was, so the test is of structure alone, and repeating the rows adds no false certainty.

    Args:
        meanings: [rows][attributes].
        messages: [rows][length]; lengths may differ.
        silence: A symbol that bosdis leaves out.
        shuffles: The number of shuffles: by default 999, or 99 with more than 200 meanings. If the meanings
            have no more permutations than this, each is used once and the test is exact.
        max_rows: With more distinct rows than this, topsim uses a sample of this size. None uses them all.
        seed: The seed of the shuffles and of topsim's sample.
        message_distance, meaning_distance, correlation: As for `topsim`.
    """
    if shuffles is not None and shuffles < 1:
        raise InputError(f"A baseline cannot be made from {shuffles} shuffles. Ask for 1 or more.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Use 0 or more.")
    check_message_distance(message_distance)
    (values, measured), messages = read_meanings(meanings, meaning_distance), as_tuples(messages)
    corpus = Corpus.of(values, messages, silence)
    for_topsim = corpus if measured == values else Corpus.of(measured, messages, silence)
    sample = for_topsim.sample(max_rows, seed)
    topsim = posdis = bosdis = StructureScore()
    if len(sample.meanings) > 1:
        scorer = topography(
            sample, message_distance, meaning_distance, correlation, shuffles or _MOST_SHUFFLES
        )
        topsim = _permutation_test(scorer, scorer.meanings, shuffles, seed)
    if corpus.messages:
        posdis = _permutation_test(Disentanglement.of_positions(corpus), corpus.meanings, shuffles, seed)
        bosdis = _permutation_test(Disentanglement.of_symbol_counts(corpus), corpus.meanings, shuffles, seed)
    return Structure(
        topsim,
        posdis,
        bosdis,
        rows=int(corpus.counts.sum()),
        distinct_rows=len(corpus.counts),
        meanings=len(corpus.meanings),
        sampled_rows=None if sample is for_topsim else max_rows,
    )


def _permutation_test(
    scorer: Topography | Disentanglement, meanings: np.ndarray, shuffles: int | None, seed: int
) -> StructureScore:
    value = float(scorer.score(meanings[np.newaxis])[0])
    if math.isnan(value):
        return StructureScore()
    count = len(meanings)
    shuffles = shuffles or (_MOST_SHUFFLES if count <= 200 else 99)
    exact = math.factorial(min(count, 20)) <= shuffles
    batches = _orders(count, shuffles, exact, max(1, BATCH_ELEMENTS // scorer.size), seed)
    scores = np.concatenate([scorer.score(meanings[orders]) for orders in batches])
    as_high = int((scores >= value - TIE).sum())
    # Random shuffles may miss the observed order, which is one of the permutations, so it is added.
    p_value = as_high / len(scores) if exact else (as_high + 1) / (len(scores) + 1)
    return StructureScore(
        value,
        round(float(scores.mean()), 12) + 0.0,
        float(np.quantile(scores, 0.95)),
        p_value,
        len(scores),
        exact,
        float((value - scores.mean()) / scores.std()) if scores.std() > TIE else math.nan,
    )


def _orders(count: int, shuffles: int, exact: bool, batch: int, seed: int) -> Iterator[np.ndarray]:
    """Permutations of `count` meanings, in arrays [at most `batch`, count]."""
    if exact:
        every = np.array(list(permutations(range(count))))
        yield from np.split(every, range(batch, len(every), batch))
        return
    generator = np.random.default_rng(seed)
    for done in range(0, shuffles, batch):
        yield generator.permuted(np.tile(np.arange(count), (min(batch, shuffles - done), 1)), axis=1)
