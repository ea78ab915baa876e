"""Context independence: whether each concept has a symbol of its own, whatever else is being said."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import product
from statistics import fmean
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from analysis.core.errors import check_choice
from analysis.metrics.corpus import Rows, paired_rows


def context_independence(
    meanings: Rows,
    messages: Rows,
    silence: Hashable = None,
    *,
    counting: Literal["presence", "cooccurrence"] = "presence",
) -> float:
    """Context independence: how far each attribute value has a symbol of its own, whatever else is said.

    It is the mean over concepts c of p(c | v) p(v | c), where v is the symbol with the highest p(c | v).
    A concept is one value of one attribute. Among symbols tied on p(c | v), the highest p(v | c) wins.

    Args:
        meanings: [rows][attributes].
        messages: [rows][length]; lengths may differ.
        silence: A symbol to leave out.
        counting: "presence" takes probabilities as shares of rows, so a language with one symbol per
            concept scores 1. "cooccurrence" takes them as shares of all (concept, symbol) pairings.

    Returns:
        A number from 0 to 1, or NaN if nothing is said.
    """
    check_choice("counting", counting, ("presence", "cooccurrence"))
    by_presence = counting == "presence"
    together: Counter[tuple[Hashable, Hashable]] = Counter()
    concept_totals: Counter[Hashable] = Counter()
    symbol_totals: Counter[Hashable] = Counter()
    for meaning, message in paired_rows(meanings, messages):
        concepts = list(enumerate(meaning))
        symbols = [symbol for symbol in (set(message) if by_presence else message) if symbol != silence]
        together.update(product(concepts, symbols))
        concept_totals.update(concepts if by_presence else concepts * len(symbols))
        symbol_totals.update(symbols if by_presence else symbols * len(concepts))
    if not together:
        return math.nan

    best: defaultdict[Hashable, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
    for (concept, symbol), count in together.items():
        best[concept] = max(best[concept], (count / symbol_totals[symbol], count / concept_totals[concept]))
    return fmean(math.prod(best[concept]) for concept in concept_totals)


def best_matching(meanings: Rows, messages: Rows, silence: Hashable = None) -> float:
    """Concept best matching (Carmeli et al., 2024): how far symbols match attribute values one to one.

    It counts each symbol's occurrences in rows that have its matched value, repeats included. The divisor
    is the sum over rows of their symbols or their attributes, whichever are more. NaN if nothing is said.
    """
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching  # slow to import

    symbols, values, met, most = dict[Hashable, int](), dict[Hashable, int](), Counter[tuple[int, int]](), 0
    for (meaning, message), count in Counter(paired_rows(meanings, messages)).items():
        said = Counter(symbols.setdefault(each, len(symbols)) for each in message if each != silence)
        meant = [values.setdefault(each, len(values)) for each in enumerate(meaning)]
        met.update({(symbol, value): count * said[symbol] for symbol, value in product(said, meant)})
        most += count * max(said.total(), len(meant))
    if not met:
        return math.nan
    # A symbol may stay unmatched, in a column of its own. A weight of 0 would be no edge, so all gain 1.
    met.update({(symbol, len(values) + symbol): 0 for symbol in range(len(symbols))})
    weights = csr_array((np.array(list(met.values())) + 1.0, np.array(list(met), np.int32).T))
    matches = min_weight_full_bipartite_matching(weights, maximize=True)
    return float(weights[matches].sum() - len(symbols)) / most
