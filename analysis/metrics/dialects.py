"""How alike the languages of many speakers are, and which of them share a dialect."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from analysis.core.errors import InputError
from analysis.metrics.corpus import Rows, as_tuples
from analysis.metrics.words import unpadded

ONE_DIALECT = 0.6  # the least mean synchrony between two groups of speakers that share a dialect


def synchrony(languages: Sequence[Rows], silence: Hashable = None) -> np.ndarray:
    """How alike each two speakers' languages are, from 0 to 1, as an array [speakers, speakers].

    `languages` is [speakers][meanings][length]. An entry is 1 minus the `word_change` between two speakers.
    """
    words = [[unpadded(word, silence) for word in as_tuples(language)] for language in languages]
    if len(set(map(len, words))) != 1 or not words[0]:
        raise InputError("Give each speaker's words for the same kinds, in the same order.")
    distances = (cdist(own, own, scorer=Levenshtein.normalized_distance) for own in zip(*words, strict=True))
    return 1 - sum(distances, np.zeros((len(words), len(words)))) / len(words[0])


def dialects(generations: Iterable[Sequence[Rows]], silence: Hashable = None) -> Iterator[np.ndarray]:
    """Yield each generation's dialect numbers [speakers], with 0 for a speaker who shares no dialect.

    A dialect keeps its number while its most typical speaker stays close to that of the generation before.
    """
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import
    from scipy.spatial.distance import squareform

    typical: dict[int, Rows] = {}
    unused = count(1)
    for languages in generations:
        alike = synchrony(languages, silence)
        groups = fcluster(
            linkage(squareform(1 - alike, checks=False), "average"), 1 - ONE_DIALECT, "distance"
        )
        before, typical, numbers = typical, {}, np.zeros(len(languages), int)
        for group in sorted(dict.fromkeys(groups), key=lambda each: -(groups == each).sum()):
            if len(members := np.flatnonzero(groups == group)) < 2:
                break
            words = languages[members[alike[np.ix_(members, members)].sum(1).argmax()]]
            kinship = dict(zip(before, synchrony([words, *before.values()], silence)[0, 1:], strict=True))
            parents = [number for number, near in kinship.items() if near >= ONE_DIALECT]
            number = max(parents, key=kinship.__getitem__) if parents else next(unused)
            before.pop(number, None)  # so that the smaller half of a split gets a new number
            numbers[members], typical[number] = number, words
        yield numbers
