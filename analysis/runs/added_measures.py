"""A user's measure of words, added to a study after it has trained."""

import inspect
import json
import math
import reprlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.stored import FORMAT, write_atomically
from analysis.runs.run import Run, languages, meanings_of, never_seen_kinds
from analysis.runs.run_files import Count, Number, Stored, read_document

Row = tuple[str, int, int, float]  # condition, seed, generation and value


class StoredGeneration:
    """One agent of a finished generation, as far as its stored words show it.

    Attributes:
        number: The generation's number, from 1.
        member: The agent's number in its population, from 0.
        silence: The symbol that is silence, or None.
        meanings: The listed meanings, as tuples of value numbers.
        words: The agent's word for each of the `meanings`, as a tuple of symbols.
    """

    def __init__(self, run: Run, number: int, member: int) -> None:
        self._run, self.number, self.member, self.silence = run, number, member, run.silence
        self.meanings, self.words = list(meanings_of(run)), languages(run, number)[member]

    @cached_property
    def previous(self) -> "StoredGeneration | None":
        """The same member of the generation before. None in generation 1."""
        return StoredGeneration(self._run, self.number - 1, self.member) if self.number > 1 else None

    @property
    def training_meanings(self) -> list[tuple[int, ...]]:
        """The `meanings` on which this generation trained."""
        return self._among(self._run.generations.loc[self.number, "train_kinds"] or [])

    @property
    def never_seen_meanings(self) -> list[tuple[int, ...]]:
        """The `meanings` on which no generation trained."""
        return self._among(never_seen_kinds(self._run))

    def _needs_networks(self) -> NoReturn:
        raise InputError(
            "A measure that is added to a finished study has only the stored words, and no agent. "
            "Give it among the measures of a new study, or open each cell with experiment.load_agent."
        )

    agent = frequencies = interventions = teach_listener = property(_needs_networks)

    def _among(self, kinds: list[int]) -> list[tuple[int, ...]]:
        chosen, listed = set(kinds), zip(self._run.kinds.index, meanings_of(self._run), strict=True)
        return [meaning for kind, meaning in listed if kind in chosen]


class _Added(Stored):
    source: str | None  # text, which is never run
    rows: list[tuple[str, Count, Count, Number]]


def measure_run(run: Run, measure: Callable[[Any], Any], name: str) -> dict[int, float]:
    """The `measure` of each generation in which it applies, as a mean over a population's members."""
    found = {}
    for number in run.generations.index.tolist() if not run.kinds.empty else ():
        values = [measure(StoredGeneration(run, number, member)) for member in range(run.population)]
        place = f"generation {number} of {run.path}"
        found[number] = pd.Series([_checked(value, name, place) for value in values], dtype=float).mean()
    return {number: float(mean) for number, mean in found.items() if not math.isnan(mean)}


def added_names(study: Path) -> list[str]:
    return sorted(path.stem for path in study.glob("measures/*.json") if path.stem.isidentifier())


def read_added(study: Path, name: str) -> list[Row]:
    return read_document(study / "measures" / f"{name}.json", _Added).rows


def write_added(study: Path, name: str, measure: Callable[[Any], Any], rows: list[Row]) -> None:
    source, path = None, study / "measures" / f"{name}.json"
    with suppress(OSError, TypeError):
        source = inspect.getsource(measure)
    try:
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, json.dumps({"format": FORMAT, "source": source, "rows": rows}).encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check the folder's permissions.") from None


def _checked(value: Any, name: str, place: str) -> float | None:
    plain = value.tolist() if hasattr(value, "tolist") else value  # an array or a tensor with no axes will do
    if plain is None or (isinstance(plain, Real) and abs(float(plain)) <= limits.MAGNITUDE):
        return None if plain is None else float(plain)
    raise InputError(
        f"The measure {name} returned {reprlib.repr(value)} in {place}. It must return one finite number, "
        "or None where it does not apply."
    )
