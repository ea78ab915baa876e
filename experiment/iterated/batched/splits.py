"""Splits of more kinds than can be listed, and of a user's referents."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from analysis.core.errors import InputError
from analysis.core.twins import joined_groups, twin_groups
from experiment.core.seeds import derive_seed
from experiment.iterated.meanings import MOST_LISTED
from experiment.iterated.settings import Settings
from experiment.iterated.splits import COVER_ATTEMPTS, NeverSeen, Splits, greedy_cover, training_count
from scenarios.batched.game import BatchedGame
from scenarios.batched.pools import Listed, Pool, Shuffled
from scenarios.batched.referents import Referents
from scenarios.kinds import Kinds

_MOST_NEVER_SEEN = 100_000  # summary.json lists them
_KINDS_PER_VALUE = 40  # Among so many random kinds for each value, none is missing.


class SampledSplits(Splits):
    """Each generation trains on the first kinds of a shuffle.

    If it `covers` and those lack a value, later kinds that have it take the place of some.
    """

    def __init__(
        self,
        kinds: Kinds,
        per_generation: int | None,
        never_seen: NeverSeen,
        seed: int,
        fewest: int,
        covers: bool,
    ) -> None:
        withheld = len(never_seen) if isinstance(never_seen, list) else never_seen
        if withheld > _MOST_NEVER_SEEN:
            raise InputError(
                f"--never-seen is at most {_MOST_NEVER_SEEN:,} meanings, and here is {withheld:,}. Lower it."
            )
        self._kinds, self._total, self._seed = kinds, len(kinds), seed
        self._is_chosen = isinstance(never_seen, list)
        self._value_counts = _values_left(kinds, never_seen if isinstance(never_seen, list) else [])
        least = max(*self._value_counts, fewest)
        self.per_generation = training_count(per_generation, withheld, self._total, least)
        drawn = Shuffled(self._total, derive_seed(seed, "never seen"), range(withheld))
        self.never_seen = never_seen if isinstance(never_seen, list) else sorted(drawn)
        self._spare = self._find_spare() if covers else None

    def _drawn(self, generation: int) -> Pool:
        if self._spare is None or self._shows_all(self._first_kinds(generation, self.per_generation)):
            return self._shuffled(generation, self.per_generation)
        cover = self._cover_of(generation)
        cover = cover if len(cover) <= self.per_generation and self._shows_all(cover) else self._spare
        rest = self._shuffled(generation, self.per_generation).listed
        return Listed(np.r_[cover, rest[~np.isin(rest, cover)]][: self.per_generation])

    def held_out(self, training: Collection[int]) -> Shuffled:
        if isinstance(training, Shuffled):
            return training.rest()
        out = [*training, *self.never_seen]
        return Shuffled(self._total, self._seed, range(self._total - len(out)), out)

    def _find_spare(self) -> np.ndarray:
        """Kinds that show every value and fit a generation, for one whose own shuffle yields none."""
        if self._shows_all(first := self._first_kinds(1, self.per_generation // 2)):
            return first
        cover = self._cover_of(1)
        if self._is_chosen and not self._shows_all(cover):  # a value has few examples left, so look at all
            kinds = self._shuffled(1, min(self._total - len(self.never_seen), MOST_LISTED)).listed
            firsts = [np.unique(values, return_index=True)[1] for values in self._kinds.values_of(kinds).T]
            kinds = np.r_[cover, kinds[np.concatenate(firsts)]]
            cover = kinds[greedy_cover(self._kinds.values_of(kinds))]
        if not self._shows_all(cover):
            raise InputError(
                "The never-seen kinds take every example of an attribute value. "
                "Lower --never-seen, or give --no-cover-values."
            )
        _check_room(len(cover), self.per_generation, "kinds")
        return cover

    def _shuffled(self, generation: int, count: int) -> Shuffled:
        seed = derive_seed(self._seed, "split", generation)
        return Shuffled(self._total, seed, range(count), self.never_seen)

    def _first_kinds(self, generation: int, most: int) -> np.ndarray:
        return self._shuffled(generation, min(most, _KINDS_PER_VALUE * max(self._kinds.attributes))).listed

    def _cover_of(self, generation: int) -> np.ndarray:
        kinds = self._first_kinds(generation, self._total - len(self.never_seen))
        return kinds[greedy_cover(self._kinds.values_of(kinds))]

    def _shows_all(self, kinds: np.ndarray) -> bool:
        return tuple(len(set(values)) for values in self._kinds.values_of(kinds).T) == self._value_counts


def _values_left(kinds: Kinds, withheld: list[int]) -> tuple[int, ...]:
    """For each attribute, how many of its values some kind has that is not `withheld`."""
    columns = zip(kinds.values_of(withheld).T, kinds.attributes, strict=True)
    return tuple(
        int((np.bincount(each, minlength=count) < len(kinds) // count).sum()) for each, count in columns
    )


@dataclass(frozen=True)
class Grouping:
    """Which referents stay together in a split. Each array is [referents], and holds a referent's number."""

    groups: np.ndarray  # the first referent of each one's group
    counted: np.ndarray  # those with one number count as one, in --train-kinds and --never-seen
    noun: str  # for what is counted
    withholds_values: bool  # whether a group is a whole value of the only attribute
    label_is_answer: bool  # whether the label is the answer


def group_referents(game: BatchedGame, settings: Settings) -> Grouping:
    """Near twins stay together. So do referents with equal labels, if those are counted or are the answer."""
    referents, by_label = game.referents, settings.referent.split_by == "label"
    assert referents is not None
    groups = counted = referents.labels if by_label else np.arange(len(referents))
    is_grouped = referents.vectors is not None and not settings.lineage.before_format_3
    label_is_answer = is_grouped and not game.candidates
    if referents.vectors is not None and is_grouped:
        twins = twin_groups(referents.vectors, referents.pictures)
        groups = joined_groups(referents.labels if label_is_answer else counted, twins)
    withholds_values = (by_label or label_is_answer) and len(referents.attributes) == 1
    return Grouping(groups, counted, "labels" if by_label else "kinds", withholds_values, label_is_answer)


class ReferentSplits(Splits):
    """Whole groups of referents are trained on or withheld, so the counts are rounded up to whole groups.

    If it `covers`, every generation's referents show every value of every attribute. A split that is stored
    from `before_format_3` does so only where a random order happens to.
    """

    def __init__(
        self,
        referents: Referents,
        grouping: Grouping,
        per_generation: int | None,
        never_seen: NeverSeen,
        seed: int,
        fewest: int,
        covers: bool,
        before_format_3: bool,
    ) -> None:
        self._values, self._group_of = referents.values, grouping.groups
        self._seed, self._covers = seed, covers
        self._must_cover = covers and not before_format_3 and not grouping.withholds_values
        self._counts = np.bincount(self._group_of[np.unique(grouping.counted)], minlength=len(referents))
        groups, total, noun = np.unique(self._group_of), int(self._counts.sum()), grouping.noun
        sizes = np.unique(grouping.counted, return_counts=True)[1]
        least = max(2, int(np.sort(sizes).cumsum().searchsorted(fewest)) + 1)
        chosen = np.unique(self._group_of[never_seen if isinstance(never_seen, list) else []])
        count = int(self._counts[chosen].sum()) if isinstance(never_seen, list) else never_seen
        self.per_generation = training_count(per_generation, count, total, least, noun)
        room = self.per_generation if self._must_cover else total - count
        order, covering = self._cover_first(
            np.setdiff1d(groups, chosen), derive_seed(seed, "never seen"), room
        )
        if isinstance(never_seen, list):
            self._allowed, withheld = order, chosen
        else:
            self._allowed, withheld = np.split(order, [len(order) - self._needed(order[::-1], count)])
        self._spare, self.never_seen = order[:covering], self._members(withheld)
        if isinstance(never_seen, list) and (more := len(self.never_seen) - len(never_seen)):
            warnings.warn(
                f"{more:,} more referents are never seen than --never-seen chose. They are near twins of "
                "chosen ones, or have their labels, and so must stay on the same side of the split.",
                stacklevel=1,
            )
        if per_generation is None and covers and grouping.withholds_values and grouping.label_is_answer:
            self.per_generation = total  # as with any one attribute: a label that is held out cannot be named
        elif per_generation is None:
            self.per_generation = max(self.per_generation, covering * self._must_cover)
        if self._must_cover:
            _check_room(covering, min(self.per_generation, len(self._allowed)), noun)
        if len(self._allowed) < 2 or self._counts[self._allowed].sum() < least:
            alike = "Near twins, and equal labels," if grouping.label_is_answer else "Near twins"
            raise InputError(
                f"Too few referents are left to train on. {alike} stay on one side of a split, which makes "
                f"{len(groups)} groups of these. Lower --never-seen, or bring more referents."
            )

    def _drawn(self, generation: int) -> list[int]:
        seed = derive_seed(self._seed, "split", generation)
        order, covering = self._cover_first(self._allowed, seed, self.per_generation)
        if covering > self.per_generation:
            order, covering = np.r_[self._spare, order[~np.isin(order, self._spare)]], len(self._spare)
        count = max(2, self._needed(order, self.per_generation), covering * self._must_cover)
        return self._members(order[:count])

    def held_out(self, training: Collection[int]) -> list[int]:
        return sorted(set(self._members(self._allowed)).difference(training))

    def _members(self, groups: np.ndarray) -> list[int]:
        return np.flatnonzero(np.isin(self._group_of, groups)).tolist()

    def _needed(self, groups: np.ndarray, count: int) -> int:
        """How many of the first `groups` it takes to reach this `count`."""
        return min(len(groups), int(np.r_[0, self._counts[groups].cumsum()].searchsorted(count)))

    def _cover_first(self, groups: np.ndarray, seed: int, room: int) -> tuple[np.ndarray, int]:
        """The `groups` in a random order, led by some that show every value, and how many those are.

        Where values need not be covered, none lead unless there is `room` for them.
        """
        random = np.random.default_rng(seed)
        order, leads = random.permutation(groups), np.zeros(len(groups), bool)
        for values in self._values[order].T if self._covers else ():
            leads[np.unique(values, return_index=True)[1]] = True
        for _ in range(COVER_ATTEMPTS if self._must_cover else 0):
            if leads.sum() <= room:
                break
            places = random.permutation(len(order))
            if len(cover := places[greedy_cover(self._values[order[places]])]) < leads.sum():
                leads = np.isin(np.arange(len(order)), cover)
        leads &= self._must_cover or leads.sum() <= room
        return np.r_[order[leads], order[~leads]], int(leads.sum())


def _check_room(needed: int, room: int, noun: str) -> None:
    if needed > room:
        raise InputError(
            f"It takes {needed:,} training {noun} to show every attribute value, and there is room for "
            f"{room:,}. Raise --train-kinds, lower --never-seen, or give --no-cover-values."
        )
