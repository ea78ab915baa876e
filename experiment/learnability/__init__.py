"""How fast fresh speakers learn each language of a table: `python -m experiment.learnability FILE`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tyro

from analysis.core.errors import InputError
from analysis.tables.options import TableOptions, gathered
from experiment.core.command import read_options
from experiment.core.terminal import say, tell

if TYPE_CHECKING:
    from experiment.learnability.acquisition import Learnability

__all__ = ["learnability"]

_LIMITS: dict[str, tuple[Any, float, float]] = {
    "width": (Integral, 1, 8192),
    "steps": (Integral, 1, 100_000),
    "learners": (Integral, 1, 1000),
    "withheld": (Real, 0, 0.9),
    "rate": (Real, 1e-9, 10),
}


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    """Teach each language to fresh speakers, and measure how fast they learn it and how they extend it.

    Each file is a language, unless --by names a column that parts several. Flags that say how to read a table
    are those of `glossogeny score`.
    """

    files: tyro.conf.Positional[tuple[Path, ...]]
    """Tables of attributes and messages."""
    speaker: str = "gru"
    """The speakers' architecture: additive, mlp, gru, lstm, transformer, or module:Class."""
    width: int = 64
    """Units in each hidden layer."""
    steps: int = 100
    """Gradient steps, each on all the taught rows."""
    rate: float = 0.01
    """The learning rate."""
    learners: int = 8
    """Fresh speakers for each language."""
    withheld: float = 0.2
    """The share of a language's meanings that a speaker is not taught, and must extend it to."""
    figure: Path | None = None
    """A new file for the learning curves, such as curves.png or curves.pdf."""
    json: bool = False
    """Print JSON, with every speaker's figures."""


def learnability(*files: str | PathLike[str], **options: Any) -> "Learnability":
    """The tables' `languages`, `learners`, `curves` and `correlation`. `options` are the command's flags."""
    from experiment.core.importing import call_with

    listed = {name: tuple(value) if isinstance(value, list) else value for name, value in options.items()}
    return _measure(call_with(Options, "The options", files=tuple(map(Path, files)), **listed))


def _measure(options: Options) -> "Learnability":
    from experiment.learnability.acquisition import measure_learnability

    for name, (kinds, least, most) in _LIMITS.items():
        if not (isinstance(value := getattr(options, name), kinds) and least <= value <= most):
            raise InputError(f"--{name} cannot be {value!r}. Give one from {least} to {most:,}.")
    return measure_learnability(options)


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options("experiment.learnability", Options, gathered(argv))
    if (figure := options.figure) and (
        figure.exists() or figure.suffix not in (".png", ".pdf", ".svg") or not figure.parent.is_dir()
    ):
        raise InputError(
            f"--figure cannot be {figure}. Name a new .png, .pdf or .svg file, in a folder that exists."
        )
    found = _measure(options)
    for note in found.notes:
        tell(note)
    if figure:
        found.figure().savefig(figure, dpi=150)
    if options.json:
        from experiment.core.run_folder import to_json

        tables = {"languages": found.languages.reset_index(), "learners": found.learners}
        records = {name: table.to_dict("records") for name, table in tables.items()}
        say(to_json(records | {"correlation": found.correlation._asdict()}, indent=2))
        return
    say(found.languages.to_string(float_format="{:.3f}".format, na_rep="-"))
    say(
        f"\nFigures are means of {options.learners} speakers. Speed is the mean likeness of a speaker's "
        "words to the taught ones over its steps, and low and high are its 95% interval."
    )
    if not math.isnan((r := found.correlation).r):
        say(
            f"Over {r.languages} languages, topsim and speed have r = {r.r:.2f} "
            f"(95% interval {r.low:.2f} to {r.high:.2f})."
        )
