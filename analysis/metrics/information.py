"""How much messages say about meanings. Probabilities are counts, and information is in bits."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from analysis.metrics.corpus import Rows, as_tuples, paired_rows


def entropy(outcomes: Iterable[Hashable]) -> float:
    """The entropy of the outcomes' frequencies; NaN if there are none."""
    counts = Counter(outcomes).values()
    total = sum(counts)
    # fsum gives the same last digit in whatever order the rows come.
    return math.fsum(count / total * math.log2(total / count) for count in counts) if total else math.nan


def mutual_information(pairs: Sequence[tuple[Hashable, Hashable]]) -> float:
    """The information that one side of the pairs holds about the other; NaN if there are none."""
    if not pairs:
        return math.nan
    firsts, seconds = zip(*pairs, strict=True)
    return max(0.0, round(entropy(firsts) + entropy(seconds) - entropy(pairs), 12))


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
    rows = paired_rows(meanings, messages)
    at_stake = entropy(meaning for meaning, _ in rows)
    left_open = entropy(rows) - entropy(message for _, message in rows)
    return round(left_open / at_stake, 12) if at_stake > 0 else math.nan
