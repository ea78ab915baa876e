"""Whether withheld meanings reached training: through a warm start, or in a run of an earlier format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.twins import standardised, twin_groups
from analysis.runs.run import (
    Run,
    attributes_of,
    is_before_format_3,
    kind_count,
    never_seen_kinds,
    referent_arrays,
    shows_withheld,
)

_AXES_OF_A_DIRECTION = 6  # With fewer, unrelated vectors often point the same way.
_KINDS_PER_VALUE = 20  # Among fewer random kinds for each value, one may well be missing.


@dataclass(frozen=True)
class Withheld:
    """Some kinds of a game, by their content."""

    kinds: Sequence[int]
    attributes: Mapping[str, Sequence[str]]
    arrays: Mapping[str, np.ndarray]  # of all referents: values, vectors, pictures. Empty without referents
    as_labels: bool  # whether every referent with the same labels is meant to be withheld too

    @classmethod
    def never_seen_in(cls, run: Run) -> "Withheld":
        kinds = [] if shows_withheld(run) else never_seen_kinds(run)
        return cls(kinds, attributes_of(run), referent_arrays(run), withholds_labels(run.settings))

    def values(self, kinds: Sequence[int] | np.ndarray) -> set[tuple[int, ...]]:
        numbers = np.asarray(kinds, int)
        if self.arrays:
            return set(map(tuple, self.arrays["values"][numbers].tolist()))
        return set(zip(*np.unravel_index(numbers, list(map(len, self.attributes.values()))), strict=True))

    @property
    def others(self) -> np.ndarray:
        """The referents that are not among the `kinds`."""
        return np.setdiff1d(np.arange(len(self.arrays["values"])), self.kinds)


def keeps_networks(settings: Mapping[str, Any], stated: bool | None = None) -> bool:
    """Whether the last generation may have older weights, which may have trained on its held-out kinds.

    A user's hand-over may give any agent, unless the generation's record has `stated` that it gave new ones.
    """
    if settings.get("generations") == 1:
        return bool(settings.get("warm_start"))
    if settings.get("hand_over"):
        return stated is not False
    size, turnover = settings.get("population", 1), settings.get("turnover", 1)
    all_replaced = turnover > 0 and max(1, round(turnover * size)) == size
    return bool(settings.get("same_agent")) or not all_replaced or settings.get("renew", "both") != "both"


def withholds_labels(settings: Mapping[str, Any]) -> bool:
    """Whether a withheld referent's labels are meant to be unseen too: as counted, or as the answer."""
    return settings.get("split_by") == "label" or settings.get("task") == "reconstruct"


def may_have_trained_on(source: Run, withheld: Withheld, visited: Sequence[Path] = ()) -> bool:
    """Whether a run, or one that it started from, may have trained on any of the `withheld` meanings."""
    if not withheld.kinds:
        return False
    theirs = Withheld.never_seen_in(source)
    if not theirs.attributes:
        return True
    ours, has_vectors = withheld.values(withheld.kinds), "vectors" in withheld.arrays
    if not has_vectors or withheld.as_labels:
        if list(theirs.attributes.items()) != list(withheld.attributes.items()):
            return True  # its values cannot be matched with these
        # A table has only its own rows, and any other game every combination of values.
        trained = ours & theirs.values(theirs.others) if theirs.arrays else ours - theirs.values(theirs.kinds)
        if trained:
            return True
    if has_vectors and "vectors" in theirs.arrays:
        # The source has checked what it withheld itself, unless it is of an earlier format.
        checked = set() if is_before_format_3(source) else _contents(theirs, theirs.kinds)
        unchecked = [kind for kind in withheld.kinds if not _contents(withheld, [kind]) <= checked]
        if unchecked and _has_twin(replace(withheld, kinds=unchecked), theirs):
            return True
        is_checked = not unchecked and withheld.as_labels <= theirs.as_labels
    else:
        is_checked = ours <= theirs.values(theirs.kinds) and not (
            theirs.arrays and is_before_format_3(source)
        )
    if is_checked or not (earlier := source.settings.get("warm_start")):
        return False
    path = Path(earlier)
    is_lost = not (path / "config.json").exists() or path in visited
    return is_lost or may_have_trained_on(Run(path), withheld, [*visited, path])


def stored_leaks(run: Run, game_shows: bool | None = None) -> list[str]:
    """A sentence for each way in which an earlier format let the run's withheld meanings reach training.

    `game_shows` is whether its outside game may show them, where that has been checked since it was stored.
    """
    if not is_before_format_3(run) or not run.scores["condition"].isin(["held_out", "never_seen"]).any():
        return []
    sentences, withheld = [], Withheld.never_seen_in(run)
    if "vectors" in withheld.arrays:
        sentences += _of_vectors(run, withheld)
    is_outside = not run.settings.get("task") and ":" in str(run.settings.get("scenario"))
    game_shows = shows_withheld(run) if game_shows is None else game_shows
    if game_shows:
        sentences.append("The game ignores the meanings that it is offered, and may show withheld ones.")
    elif is_outside and game_shows is None and _may_have_distractors(run):
        sentences.append(
            "If the game has distractors and ignores the meanings that it is offered, withheld ones were "
            "among them. experiment.evaluate checks that."
        )
    source = Path(run.settings.get("warm_start") or "")
    if withheld.arrays and source.name and (source / "config.json").exists():
        is_leaky = may_have_trained_on(Run(source), withheld)
        sentences += ["The run that it started from trained on its never-seen referents."] * is_leaky
    return sentences


def lacks_values(run: Run) -> bool:
    """Whether a run of an earlier format may have trained a generation without some attribute value."""
    counts, settings = list(map(len, attributes_of(run).values())), run.settings
    if not is_before_format_3(run) or not settings.get("task") or not settings.get("cover_values", True):
        return False
    if len(run.kinds) < kind_count(run):
        return (settings.get("train_kinds") or kind_count(run)) < _KINDS_PER_VALUE * max(counts)
    if len(counts) == 1 and (settings.get("split_by") == "label" or "referent" in run.kinds):
        return False
    return any(run.kinds.loc[kinds].nunique().tolist() != counts for kinds in run.generations["train_kinds"])


def _of_vectors(run: Run, withheld: Withheld) -> list[str]:
    last = run.generations.iloc[-1]
    sides = [(withheld.kinds, withheld.others), (last["held_out_kinds"], last["train_kinds"])]
    groups = twin_groups(withheld.arrays["vectors"], withheld.arrays.get("pictures"))
    sentences = []
    if run.settings.get("task") == "reconstruct" and any(
        withheld.values(tested) & withheld.values(trained) for tested, trained in sides
    ):
        sentences.append("The labels of withheld referents, which are the answers, were trained on.")
    if any(np.isin(groups[list(tested)], groups[list(trained)]).any() for tested, trained in sides):
        sentences.append("Some withheld referents have a near twin that was trained on.")
    return sentences


def _may_have_distractors(run: Run) -> bool:
    """Whether the game is neither a walking one, which keeps to its kinds, nor one of naming the meaning."""
    return bool(run.scores[["normalised_return", "decoded"]].isna().all(axis=None))


def _contents(withheld: Withheld, kinds: Sequence[int]) -> set[bytes]:
    return {row.astype(float).tobytes() for row in withheld.arrays["vectors"][list(kinds)]}


def _has_twin(ours: Withheld, theirs: Withheld) -> bool:
    """Whether any of our kinds is, or is a near twin of, a referent that they did not withhold."""
    for own, other in _comparable_views(ours.arrays, theirs.arrays):
        groups = twin_groups(np.concatenate([own[list(ours.kinds)], other[theirs.others]]))
        if (groups[len(ours.kinds) :] < len(ours.kinds)).any():
            return True
    return False


def _comparable_views(*runs: Mapping[str, np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Two runs' referents, in each of the forms in which a rescaled or encoded copy may show."""
    vectors = [arrays["vectors"].astype(float) for arrays in runs]
    if len({each.shape[1] for each in vectors}) == 1:  # or the weights will not load
        yield vectors
        yield list(map(standardised, vectors))  # as agents see them
        if vectors[0].shape[1] >= _AXES_OF_A_DIRECTION:
            yield [each / np.linalg.norm(each, axis=1, keepdims=True).clip(1e-30) for each in vectors]
    if all("pictures" in arrays for arrays in runs):
        yield [arrays["pictures"].reshape(len(arrays["pictures"]), -1) for arrays in runs]
