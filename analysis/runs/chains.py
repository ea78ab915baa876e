"""The chains of runs, studies and tables in one table, so that any learners can be compared."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.core.errors import InputError
from analysis.metrics.topography import topsim
from analysis.metrics.transmission import stability, transmission_error
from analysis.metrics.words import expressivity, message_length, unpadded
from analysis.runs.run import Run, languages, link_arguments, link_names, meanings_of
from analysis.runs.study import load_study, of_lineages
from analysis.runs.study_files import is_study
from analysis.tables.language_table import LanguageTable, read_languages
from analysis.tables.options import TableOptions
from analysis.tables.values import as_number

MEASURES = ("topsim", "transmission_error", "stability", "expressivity", "distinct_words", "word_length")
_OF_ONE_RUN = {
    "seed",
    "out",
    "generations",
    "resume",
    "config",
    "allow_import",
    "report",
    "device",
    "wandb_group",
}
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]
# A generation's number, its meanings, their words, and the distance between meanings.
Language = tuple[float, Sequence[Any], Sequence[Any], Any]


def load_chains(sources: Mapping[str, Paths] | Sequence[Any], **options: Any) -> pd.DataFrame:
    """A row for each `source`, `chain` and `generation`, with the same measures of its words for all.

    `sources` maps names to runs, studies or tables, or lists those. Then each table and each condition of a
    study is a source, and so are the runs with equal settings. `options` are flags of `glossogeny score`,
    which say how to read the tables.
    """
    given: dict[str, Any] = {
        key: tuple(each) if isinstance(each, list) else each for key, each in options.items()
    }
    try:
        reading = TableOptions(**given)
    except TypeError as error:
        raise InputError(f"A table cannot be read so: {error}. See glossogeny score --help.") from None
    if isinstance(sources, str | PathLike) or not sources:
        raise InputError("Give a list of runs, studies and tables, or a dict of them by name.")
    rows, owners = [], dict[str, list[Any]]()
    for name, paths in sources.items() if isinstance(sources, Mapping) else [("", sources)]:
        for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
            for source, chain, generations in (
                _of_table(path, name, reading) if path.is_file() else _of_folder(path, name)
            ):
                # Unless the user pools them under one name, unlike chains get unlike names.
                known, own = owners.setdefault(source, []), name or _set_up(path)
                known += [own] * (own not in known)
                label = source + f" ({known.index(own) + 1})" * bool(known.index(own))
                rows += [{"source": label, "chain": chain, **row} for row in _measured(generations, reading)]
    return pd.DataFrame(rows, columns=["source", "chain", "generation", *MEASURES]).drop_duplicates()


def _set_up(path: Path) -> Any:
    """What is equal for the runs of one set-up. A table or a study is one of its own."""
    if path.is_file() or is_study(path):
        return path.resolve()
    return {name: value for name, value in Run(path).settings.items() if name not in _OF_ONE_RUN}


def _measured(generations: list[Language], options: TableOptions) -> Iterator[dict[str, float]]:
    for before, (number, meanings, words, distance) in zip([None, *generations], generations, strict=False):
        how: dict[str, Any] = {"message_distance": options.message_distance}
        yield {
            "generation": number,
            "topsim": topsim(
                meanings, words, meaning_distance=distance, correlation=options.correlation, **how
            ),
            "expressivity": expressivity(meanings, words),
            "distinct_words": len(set(words)),
            "word_length": message_length(words),
        } | (
            {
                "transmission_error": transmission_error(*before[1:3], meanings, words, **how),
                "stability": stability(*before[1:3], meanings, words),
            }
            if before
            else {}
        )


def _of_table(path: Path, name: str, options: TableOptions) -> Iterator[tuple[str, str, list[Language]]]:
    tables = read_languages([path], options)
    if tables[0].generation is None:
        raise InputError(
            f"{path} has no column of generations, so it has no chains. Name one with --generation."
        )
    for chain, own in groupby(tables, lambda table: table.chain):
        yield name or path.name, f"{path} {', '.join(chain)}".strip(), _numbered(list(own))


def _numbered(tables: list[LanguageTable]) -> list[Language]:
    """Generations that have no plain numbers are counted from 1."""
    numbers = [as_number(table.by[table.generation or ""]) for table in tables]
    return [
        (place if None in numbers else number, table.meanings, table.messages, table.meaning_distance)  # type: ignore[misc]
        for place, (number, table) in enumerate(zip(numbers, tables, strict=True), 1)
    ]


def _of_folder(path: Path, name: str) -> Iterator[tuple[str, str, list[Language]]]:
    if not is_study(path):
        run = Run(path)
        yield name or _learners(run), str(path), _of_run(run)
        return
    if not of_lineages(study := load_study(path)):
        raise InputError(f"{path} is a study of single agents, which have no chains. Leave it out.")
    for cell in study.cells[study.cells["status"] == "finished"].itertuples():
        source = f"{name}, {cell.condition}" if name and len(study.conditions) > 1 else name or cell.condition
        yield source, str(cell.path), _of_run(Run(cell.path))


def _of_run(run: Run) -> list[Language]:
    """Each generation's language, without silence. In a population, it is the first member's."""
    meanings = meanings_of(run)
    return [
        (number, meanings, [unpadded(word, run.silence) for word in languages(run, number)[0]], "hamming")
        for number in run.generations.index
    ]


def _learners(run: Run) -> str:
    names = [link_arguments(run).get(name, {}).get("model", name) for name in link_names(run).values()]
    return (
        f"{', '.join(map(str, dict.fromkeys(names)))} links"
        if names
        else f"{run.settings.get('learner')} agents that play"
    )
