"""How much messages say about meanings. Probabilities are counts, and information is in bits."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable

from analysis.metrics.corpus import Rows, as_tuples, paired_rows


def entropy(outcomes: Iterable[Hashable]) -> float:
    """The entropy of the outcomes' frequencies; NaN if there are none."""
    return _entropy_of(Counter(outcomes).values())


def mutual_information(pairs: Iterable[tuple[Hashable, Hashable]]) -> float:
    """The information that one side of the pairs holds about the other; NaN if there are none."""
    together, firsts, seconds = Counter(pairs), Counter[Hashable](), Counter[Hashable]()
    for (first, second), count in together.items():
        firsts[first] += count
        seconds[second] += count
    apart = _entropy_of(firsts.values()) + _entropy_of(seconds.values())
    return max(0.0, round(apart - _entropy_of(together.values()), 12)) if together else math.nan


def _entropy_of(counts: Collection[int]) -> float:
    total = sum(counts)
    # fsum gives the same last digit in whatever order the rows come.
    return math.fsum(count / total * math.log2(total / count) for count in counts) if total else math.nan


def message_entropy(messages: Rows) -> float:
    """The entropy, in bits, of whole `messages` [rows][length]. It is 0 if all messages are the same."""
    return entropy(as_tuples(messages))


def attribute_information(meanings: Rows, messages: Rows) -> list[float]:
    """The mutual information, in bits, between the whole message and each attribute of the meanings."""
    rows = paired_rows(meanings, messages)
    attributes = len(rows[0][0]) if rows else 0
    return [
        mutual_information([(meaning[attribute], message) for meaning, message in rows])
        for attribute in range(attributes)
    ]


def ambiguity(meanings: Rows, messages: Rows) -> float:
    """The share of a meaning's information that its message leaves open: H(meaning | message) / H(meaning).

    It is 0 if no two meanings share a message, 1 if messages say nothing, and NaN with a single meaning.
    """
    rows = paired_rows(meanings, messages, any_shape=True)
    at_stake = entropy(meaning for meaning, _ in rows)
    left_open = entropy(rows) - entropy(message for _, message in rows)
    return round(left_open / at_stake, 12) if at_stake > 0 else math.nan
