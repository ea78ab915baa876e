"""A language's grammar: which symbols stand for each value, in what order, and the exceptions."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.core.ordering import natural_order
from analysis.metrics.corpus import Rows, as_tuples, paired_rows
from analysis.metrics.rule_search import Row, Word, best_rule, say, share_said

MOST_ROWS = 2000  # distinct ones that the search reads
_FEW_ROWS, _TOO_FEW_ROWS = 200, 9
_ESTABLISHED = 0.8  # the share of a value's words that have its part


def grammar(meanings: Rows, messages: Rows, *, names: Sequence[str] | None = None) -> "Grammar":
    """Find the grammar that best predicts `messages` [rows][length] from `meanings` [rows][attributes].

    `names` names the attributes. The default is a data frame's columns, a dict's keys, or else numbers.
    """
    return Grammar(*counted_rows(meanings, messages, names))


def counted_rows(
    meanings: Rows, messages: Rows, names: Sequence[str] | None, any_shape: bool = False
) -> tuple[Counter[Row], list[str]]:
    """A language's distinct rows with their counts, and its attributes' names."""
    if not hasattr(meanings, "columns") and not hasattr(meanings, "tolist"):
        meanings = list(meanings)
        if names is None and meanings and isinstance(meanings[0], Mapping):
            names = list(meanings[0])
    rows = paired_rows(meanings, messages, any_shape)
    if not rows:
        raise InputError("There are no rows to search. Give some meanings and their messages.")
    numbered = [f"attribute {number + 1}" for number in range(len(rows[0][0]))]
    if names is None:
        columns = getattr(meanings, "columns", ())
        names = columns if len(columns) == len(numbered) else numbered
    names = list(map(str, names))
    if len(names) != len(numbered) or len(set(names)) < len(names):
        raise InputError(f"There are {len(numbered)} attributes. Give each a name of its own.")
    # Sorted, so that the order of the rows settles no tie.
    return Counter(dict(sorted(Counter(rows).items(), key=repr))), names


class Grammar:
    """A rule that builds words from a run of symbols for each attribute value, with its exceptions.

    `analysis.grammar` finds one, and printing it states the rule in plain words. `coverage` is the share of
    rows whose message the rule predicts exactly, and `names` are the attributes' names.
    """

    def __init__(self, counts: Counter[Row], names: list[str]) -> None:
        self._counts, self._sampled = counts, sampled_rows(counts)
        self._slots = best_rule(self._sampled)
        self._shuffles = 10 if len(self._sampled) <= _FEW_ROWS else 1
        self._random, self._shares = np.random.default_rng(0), list[float]()
        self.names: list[str] = names
        self.coverage: float = share_said(self._slots, counts)

    def __repr__(self) -> str:
        return f"<Grammar: {self}>"

    def __str__(self) -> str:
        if not self.found:
            if len(self.names) == 1:
                return "There is no grammar to find, because a meaning has only one attribute."
            if len({word for _, word in self._counts}) == 1:
                return "There is no grammar: every meaning has the same word."
            beside = (
                f", against {self.shuffled_coverage:.0%} of shuffled ones" if self.coverage >= 0.5 else ""
            )
            return f"There is no grammar: the best rule says {self.coverage:.0%} of the words{beside}."
        sentences = [self._order_in_words()]
        if unsaid := [name for name in self.names if name not in self.order]:
            sentences.append(f"Nothing names {' or '.join(unsaid)}.")
        listed = f"{len(self.exceptions) or 'no'} exception{'s' * (len(self.exceptions) != 1)}"
        if self.coverage < 1 and len({meaning for meaning, _ in self._counts}) < len(self._counts):
            listed += " among the meanings' commonest words"
        share = self.coverage if self.coverage == 1 else min(self.coverage, 0.99)
        sentences.append(
            f"This rule says {share:.0%} of the words, with {listed}. "
            f"If they are shuffled, the best rule says {self.shuffled_coverage:.0%}."
        )
        if len(self._counts) < _TOO_FEW_ROWS:
            sentences.append("So few words can fit a rule by luck.")
        return " ".join(sentences)

    @cached_property
    def found(self) -> bool:
        """Whether the language has a grammar: `coverage` gets half way from `shuffled_coverage` to 1."""
        if len(self.names) < 2 or self.coverage < 0.5:
            return False
        # Each shuffle takes a search, so stop once those that remain cannot change the answer.
        for done in range(self._shuffles + 1):
            shares, left = self._shuffled_shares(done), self._shuffles - done
            answers = {2 * self.coverage - 1 >= fmean(shares + [share] * left) < 1 for share in (0, 1)}
            if len(answers) == 1:
                break
        return answers.pop()

    @property
    def shuffled_coverage(self) -> float:
        """The best rule's mean coverage when words are dealt to meanings at random. Few words raise it."""
        return fmean(self._shuffled_shares(self._shuffles))

    @property
    def order(self) -> list[str]:
        """The attributes in the order that a word names them. One that is named twice is listed twice."""
        return [
            self.names[slot.attribute] for slot in self._slots if slot.attribute is not None and self.found
        ]

    @property
    def parts(self) -> dict[str, dict[Hashable, list[Word]]]:
        """The symbols for each value: `parts[attribute][value]` has a run for each place that names it."""
        parts: dict[str, dict[Hashable, list[Word]]] = {name: {} for name in self.order}
        for slot in self._slots:
            if self.found and slot.attribute is not None:
                for value in sorted(slot.runs, key=natural_order):
                    parts[self.names[slot.attribute]].setdefault(value, []).append(slot.runs[value])
        return parts

    @cached_property
    def exceptions(self) -> dict[tuple[Hashable, ...], Word]:
        """The meanings whose commonest word breaks the rule, with that word. All, if there is no grammar."""
        usual = dict(row for row, _ in reversed(self._counts.most_common()))
        regular = {
            meaning
            for (meaning, word), count in self._counts.items()
            if word == self._by_rule(meaning) and count == self._counts[meaning, usual[meaning]]
        }
        return {meaning: usual[meaning] for meaning, _ in self._counts if meaning not in regular}

    def say(self, meaning: Any) -> Word | None:
        """The word for `meaning`: its listed exception, or else the rule's word. None if neither exists."""
        if hasattr(meaning, "keys") and set(self.names) <= {str(key) for key in meaning.keys()}:  # noqa: SIM118
            by_name = {str(key): value for key, value in meaning.items()}
            meaning = [by_name[name] for name in self.names]
        elif isinstance(meaning, Mapping):
            raise InputError(f"{meaning!r} is no meaning of this language. Its attributes are {self.names}.")
        [values] = as_tuples([meaning])
        if len(values) != len(self.names):
            raise InputError(f"{meaning!r} is no meaning of this language. Give {len(self.names)} values.")
        return self.exceptions.get(values, self._by_rule(values))

    def _shuffled_shares(self, count: int) -> list[float]:
        """The best rule's coverage in each of the first `count` shuffles."""
        while len(self._shares) < count:
            meanings = list(dict.fromkeys(meaning for meaning, _ in self._sampled))
            dealt = [meanings[at] for at in self._random.permutation(len(meanings))]
            other = dict(zip(meanings, dealt, strict=True))
            shuffled = Counter({(other[m], word): times for (m, word), times in self._sampled.items()})
            self._shares.append(share_said(best_rule(shuffled), shuffled))
        return self._shares[:count]

    def _by_rule(self, meaning: Sequence[Hashable]) -> Word | None:
        return say(self._slots, meaning) if self.found else None

    def _order_in_words(self) -> str:
        if any(len(set(map(len, slot.runs.values()))) > 1 for slot in self._slots):
            fixed = {False: "a fixed part", True: "padding"}
            steps = [
                fixed[bool(s.fills_to)] if s.attribute is None else self.names[s.attribute]
                for s in self._slots
            ]
            return f"A word says {', then '.join(steps)}."
        owners = [slot.attribute for slot in self._slots for _ in next(iter(slot.runs.values()))]
        clauses = []
        for attribute in dict.fromkeys(owner for owner in owners if owner is not None):
            *others, last = (str(place) for place, owner in enumerate(owners, 1) if owner == attribute)
            places = f"symbols {', '.join(others)} and {last} name" if others else f"symbol {last} names"
            clauses.append(f"{places} {self.names[attribute]}")
        return f"In each word, {'; '.join(clauses)}."


def owners(rule: Grammar, meaning: Sequence[Hashable], word: Word) -> list[int | None]:
    """For each symbol of the `word`, the attribute whose regular part it is in, if any."""
    found: list[int | None] = [None] * len(word)
    for attribute, places in _parts_in(rule, meaning, word):
        for place in places or ():
            found[place] = attribute
    return found


def first_generations(rule: Grammar, history: Mapping[Any, Sequence[Row]]) -> dict[tuple[str, Hashable], Any]:
    """For each attribute's name and value, the generation since which most of its words have had its part.

    `history` has each generation's rows, and ends with those of the `rule`.
    """
    since: dict[tuple[str, Hashable], Any] = {}
    lost: set[tuple[str, Hashable]] = set()
    for generation, rows in reversed(list(history.items())):
        words, with_part = Counter[tuple[str, Hashable]](), Counter[tuple[str, Hashable]]()
        for meaning, word in rows:
            parts = list(_parts_in(rule, meaning, word))
            for attribute in {attribute for attribute, _ in parts}:
                words[key := (rule.names[attribute], meaning[attribute])] += 1
                with_part[key] += all(places is not None for each, places in parts if each == attribute)
        lost |= {key for key, count in words.items() if with_part[key] < _ESTABLISHED * count}
        since |= dict.fromkeys(words.keys() - lost, generation)
    return since


def _parts_in(rule: Grammar, meaning: Sequence[Hashable], word: Word) -> Iterator[tuple[int, range | None]]:
    """Each slot's attribute, and where the `word` has its run, counting from the start or the end."""
    if (regular := rule._by_rule(meaning)) is None:
        return
    runs = [slot.run(meaning) or () for slot in rule._slots]
    for slot, run, start in zip(rule._slots, runs, accumulate(map(len, runs), initial=0), strict=False):
        if slot.attribute is not None:
            starts = (at for at in (start, start + len(word) - len(regular)) if at >= 0)
            places = (range(at, at + len(run)) for at in starts if word[at : at + len(run)] == run)
            yield slot.attribute, next(places, None)


def sampled_rows(counts: Counter[Row], most: int = MOST_ROWS) -> Counter[Row]:
    if len(counts) <= most:
        return counts
    rows, chances = list(counts), np.array(list(counts.values())) / counts.total()
    drawn = np.random.default_rng(0).multinomial(most, chances)
    return Counter({rows[at]: int(drawn[at]) for at in np.flatnonzero(drawn)})
