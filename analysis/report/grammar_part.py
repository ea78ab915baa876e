"""A grammar as the reports show it: in words, as a table, and in the colours of each word's parts."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import groupby
from typing import Any

from analysis.metrics.grammars import Grammar, first_generations, owners
from analysis.metrics.rule_search import Row, Word
from analysis.runs.run import Run, letters

_VALUES, _EXCEPTIONS, _SYMBOLS = 30, 12, 100  # the most that are shown
_COLOURS = 6  # in report.css

Spelling = Callable[[Word], str]


def grammar_part(
    rule: Grammar, spell: Spelling, history: Mapping[Any, Sequence[Row]] | None = None
) -> dict[str, Any]:
    """`history` has the rows of each generation so far."""
    since = first_generations(rule, history) if history and len(history) > 1 else None
    tables = [
        {
            "name": name,
            "colour": rule.names.index(name) % _COLOURS,
            "rows": [
                (value, [spell(run[:_SYMBOLS]) for run in runs], since and since.get((name, value)))
                for value, runs in list(parts.items())[:_VALUES]
            ],
            "left_out": max(0, len(parts) - _VALUES),
        }
        for name, parts in rule.parts.items()
    ]
    exceptions = list(rule.exceptions.items()) if rule.found else []
    return {
        "text": str(rule),
        "tables": tables,
        "is_dated": since is not None,
        "exceptions": [
            (", ".join(map("{} {}".format, rule.names, meaning)), spell(word[:_SYMBOLS]))
            for meaning, word in exceptions[:_EXCEPTIONS]
        ],
        "more_exceptions": len(exceptions) > _EXCEPTIONS,
    }


def coloured(
    rule: Grammar, meaning: Sequence[Hashable], word: Word, spell: Spelling, shown: int | None = None
) -> list[tuple[str, int | None]]:
    """The word's first `shown` symbols in pieces, each with the colour of the attribute that it names."""
    owned = list(zip(word, owners(rule, meaning, word), strict=True))[:shown][:_SYMBOLS]
    pieces = [
        (spell(tuple(symbol for symbol, _ in run)), owner if owner is None else owner % _COLOURS)
        for owner, run in groupby(owned, lambda each: each[1])
    ]
    return pieces + [("…", None)] * (len(word[:shown]) > _SYMBOLS)


def run_rows(run: Run, generation: int | None = None) -> list[Row]:
    return list(zip(map(tuple, run.kinds.to_numpy().tolist()), run.words(generation)["symbols"], strict=True))


def run_grammar(run: Run, generation: int | None = None) -> dict[str, Any]:
    """The `grammar_part` of one generation, undated."""
    return grammar_part(run.grammar(generation), lambda word: letters(run, word))
