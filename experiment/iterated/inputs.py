"""What a lineage reads from a user's files, handed to it in their place.

A study reads a condition's files once. So its cells all get the same, on any machine and after any resume.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.core.errors import InputError
from analysis.core.stored import READY_MADE, reading
from experiment.core.run_folder import RunFolder
from experiment.files.edge_files import read_edges
from experiment.iterated.population import Edges
from experiment.iterated.settings import GRAPHS, Settings

if TYPE_CHECKING:
    from experiment.files.word_tables import WordTable

# The settings that say how to read a user's files of edges and referents.
READING_SETTINGS = ("graph_header", "referent_columns", "referent_attributes", "referent_numbers")


@dataclass(frozen=True)
class Inputs:
    edges: Edges = ()  # of the --graph file
    referents: Any = None  # the Referents of the --referents file
    candidates: int | None = None  # which that file's line-ups may set
    language: "WordTable | None" = None  # of the --language file

    @classmethod
    def stored_in(cls, run: Path) -> "Inputs":
        from experiment.files.stored_referents import REFERENTS_FILE, load_referents

        settings = RunFolder(run).read_json("config.json", "settings")["settings"]
        referents = load_referents(run / REFERENTS_FILE) if settings.get("referents") else None
        edges = tuple(map(tuple, settings.get("edges", ())))
        return cls(edges, referents, settings.get("candidates"), _stored_table(run))


_HANDED: ContextVar[Inputs | None] = ContextVar("inputs", default=None)


@contextmanager
def using_inputs(inputs: Inputs | None) -> Iterator[None]:
    """Lineages that are resolved or made within take these `inputs`, and do not open their files."""
    token = _HANDED.set(inputs)
    try:
        yield
    finally:
        _HANDED.reset(token)


def edges_of(settings: Settings) -> Edges:
    """The edges in the file that --graph names."""
    if (inputs := _HANDED.get()) and inputs.edges:
        return inputs.edges
    if not (path := Path(settings.members.graph)).is_file():
        raise InputError(f"There is no graph {str(path)!r}. Choose {', '.join(GRAPHS)}, or a file of edges.")
    return read_edges(path, settings.members.graph_header)


def referent_arguments(settings: Settings) -> dict[str, Any]:
    """The arguments of a signalling game that come from its referents' file."""
    from experiment.iterated.batched import rules  # late, since images need torch

    if (inputs := _HANDED.get()) is None or inputs.referents is None:
        return rules.referent_arguments(settings)
    return {"referents": inputs.referents, "candidates": settings.signalling.candidates or inputs.candidates}


def word_table(settings: Settings) -> "WordTable | None":
    """The table that --language names, if any. A run that has begun reads its own copy."""
    from experiment.files.word_tables import read_word_table

    name, out = settings.given.language, settings.run.out
    if name is None or name in READY_MADE:
        return None
    if (inputs := _HANDED.get()) and inputs.language:
        return inputs.language
    if out and RunFolder(out).holds_run and (stored := _stored_table(out)):
        return stored
    if "\n" in name:  # as a data frame is, once it is text
        raise InputError("--language names a file. Save the table, as with table.to_csv(FILE, index=False).")
    if not (path := Path(name).expanduser()).exists():
        raise InputError(
            f"There is no language {name[:200]!r}. Give a table's file, or {', '.join(READY_MADE)}."
        )
    return read_word_table(path, settings.given.language_args)


def _stored_table(run: Path) -> "WordTable | None":
    from experiment.files.word_tables import WordTable

    stored = RunFolder(run).read_json("config.json").get("language")
    with reading(run / "config.json"):
        return None if stored is None else WordTable.model_validate(stored)
