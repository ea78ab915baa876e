"""Morphemes: forms that stand for parts of meanings wherever they are in a message."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from analysis.core.ordering import natural_order
from analysis.metrics.corpus import Rows, is_whole
from analysis.metrics.grammars import MOST_ROWS, counted_rows, sampled_rows
from analysis.metrics.morpheme_search import Pairing, pairings
from analysis.metrics.rule_search import Row, Word
from analysis.metrics.words import unpadded

_MOST_SYMBOLS, _MOST_PAIRS = 30_000, 250_000  # that the search reads: symbols, and symbols times parts
_FEWEST_MEANINGS, _FEW_MEANINGS = 7, 25  # with fewer, no pair can be beyond chance; or few can


@dataclass(frozen=True)
class Morpheme:
    """A form, and the part of a meaning that it stands for."""

    form: Word  # its symbols, with ... in the place of a gap
    meaning: dict[str, Hashable] | frozenset[Hashable]  # one or two attributes' values, or items of a shape
    share: float  # of the rows that have this part, those that say it by this form

    @property
    def gloss(self) -> str:
        """The meaning as text, such as "colour red"."""
        if isinstance(self.meaning, dict):
            return " + ".join(f"{name} {value}" for name, value in self.meaning.items())
        return " + ".join(sorted(map(str, self.meaning)))


def morphemes(
    meanings: Rows, messages: Rows, silence: Hashable = None, *, names: Sequence[str] | None = None
) -> "Morphemes":
    """Pair runs of symbols in `messages` [rows][length] with parts of `meanings`, in any order.

    A meaning's parts are its attributes' values, or the items of a set, a tree or a sequence. `names` is as
    for `grammar`. `silence` is stripped from the ends of messages first.
    """
    counts, names = counted_rows(meanings, messages, names, any_shape=True)
    rows = Counter[Row]()
    for (meaning, word), count in counts.items():
        rows[_parts(meaning, names), unpadded(word, silence)] += count
    return Morphemes(rows)


class Morphemes:
    """The morphemes of a language, which a loop gives in the order of their meanings.

    `analysis.morphemes` finds them, and printing them sums them up in plain words. `coverage` is the share of
    the meanings' parts that a morpheme says, and `found` is whether there is any.
    """

    def __init__(self, counts: Counter[Row]) -> None:
        parts, length = (1 + fmean(map(len, side)) for side in zip(*counts, strict=True))
        most = int(min(MOST_ROWS, _MOST_SYMBOLS / length, _MOST_PAIRS / length / parts))
        self._sample_size = max(1, most) if len(counts) > most else None
        counts = sampled_rows(counts, max(1, most))
        self._meanings = len({meaning for meaning, _ in counts})
        found = pairings(counts) if self._meanings >= _FEWEST_MEANINGS else []
        rows, times = list(counts), list(counts.values())
        said = sum(len(each.parts) * times[row] for each in found for row in each.rows)
        # A part that every meaning has needs no saying.
        constant = len(set.intersection(*(set(meaning) for meaning, _ in rows)))
        to_say = sum((len(meaning) - constant) * count for (meaning, _), count in counts.items())
        listed = [_morpheme(each, counts) for each in found]
        self._listed = sorted(
            listed, key=lambda each: (len(each.meaning), natural_order(each.gloss), -each.share)
        )
        self.coverage: float = min(1.0, said / to_say) if found else 0.0
        self.found: bool = bool(found)

    def __iter__(self) -> Iterator[Morpheme]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __repr__(self) -> str:
        return f"<Morphemes: {self}>"

    def __str__(self) -> str:
        sample = f" This is from a sample of {self._sample_size:,} rows." if self._sample_size else ""
        if not self.found:
            few = " So few meanings can hardly show one." * (self._meanings < _FEW_MEANINGS)
            return f"No run of symbols stands for a part of the meanings beyond chance.{few}{sample}"
        share = self.coverage if self.coverage == 1 else min(self.coverage, 0.99)
        subject = "1 morpheme says" if len(self) == 1 else f"{len(self)} morphemes say"
        return f"Wherever they stand in a word, {subject} {share:.0%} of the parts of the meanings.{sample}"


def _parts(meaning: tuple[Any, ...], names: list[str]) -> tuple[Hashable, ...]:
    """Each is an attribute's name and its value, or None and an item."""
    if is_whole(meaning):
        return tuple((None, item) for item in meaning[0].leaves())
    return tuple(zip(names, meaning, strict=True))


def _morpheme(pairing: Pairing, counts: Counter[Row]) -> Morpheme:
    first, *second = pairing.form
    parts: Any = pairing.parts
    times = list(counts.values())
    with_parts = sum(count for (meaning, _), count in counts.items() if all(p in meaning for p in parts))
    return Morpheme(
        (*first, ..., *second[0]) if second else first,
        frozenset(item for _, item in parts) if parts[0][0] is None else dict(parts),
        sum(times[row] for row in pairing.rows) / with_parts,
    )


def spell_form(form: Word, spell: Callable[[Word], str]) -> str:
    """A morpheme's form as text, with the function that spells a run of symbols."""
    if ... not in form:
        return spell(form)
    return f"{spell(form[: form.index(...)])} … {spell(form[form.index(...) + 1 :])}"
