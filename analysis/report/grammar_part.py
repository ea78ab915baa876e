"""A grammar as the reports show it: in words, as a table, and in the colours of each word's parts."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import Any

from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from analysis.metrics.grammars import Grammar, first_generations, owners
from analysis.metrics.morphemes import morphemes, spell_form
from analysis.metrics.rule_search import Row, Word
from analysis.metrics.segmentation import segments
from analysis.metrics.words import rank_frequency, unpadded
from analysis.runs.run import Run, letters

_VALUES, _EXCEPTIONS, _SEGMENTS, _SYMBOLS = 30, 12, 12, 100  # the most that are shown
_DATED = 100  # generations in which a part is looked for
_COLOURS = 6  # in report.css

Spelling = Callable[[Word], str]
Pieces = list[tuple[str, int | None]]  # of a word, each with its colour


def grammar_part(
    rule: Grammar,
    spell: Spelling,
    history: Mapping[Any, Sequence[Row]] | None = None,
    silence: Hashable = None,
) -> dict[str, Any]:
    """What a report shows of a grammar. `history` has the rows of each generation so far."""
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
    # The search takes a while, so it waits until a page shows the result.
    last = list(history.values())[-1] if history and not rule.found else None
    return {
        "find_morphemes": last and partial(_morpheme_part, last, rule.names, spell, silence),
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
) -> Pieces:
    """The word's first `shown` symbols in pieces, each with the colour of the attribute that it names."""
    owned = list(zip(word, owners(rule, meaning, word), strict=True))[:shown][:_SYMBOLS]
    pieces = [
        (spell(tuple(symbol for symbol, _ in run)), owner if owner is None else owner % _COLOURS)
        for owner, run in groupby(owned, lambda each: each[1])
    ]
    return pieces + [("…", None)] * (len(word[:shown]) > _SYMBOLS)


def coloured_words(run: Run, generation: int | None, places: Iterable[int]) -> dict[int, Pieces]:
    """The words at these `places` of the dictionary. Empty if there is no grammar."""
    if not (rule := run.grammar(generation)).found:
        return {}
    rows, spell = _rows(run, generation), partial(letters, run)
    return {at: coloured(rule, *rows[at], spell, len(unpadded(rows[at][1], run.silence))) for at in places}


def run_grammar(run: Run) -> dict[str, Any]:
    """The `grammar_part` of the last generation."""
    rule, history = run.grammar(), {}
    for number in evenly_spaced(run.generations.index, _DATED) if rule.found else ():
        with suppress(InputError):  # the dictionary tells of damaged files
            history[number] = _rows(run, number)
    history = history if rule.found else {len(run.generations): _rows(run, None)}
    return grammar_part(rule, partial(letters, run), history, run.silence)


def _morpheme_part(
    rows: Sequence[Row], names: Sequence[str], spell: Spelling, silence: Hashable
) -> dict[str, Any] | None:
    """What morphemes.html.jinja shows of a language. None if it has neither morphemes nor segments."""
    meanings, words = zip(*rows, strict=True)
    found = morphemes(meanings, words, silence, names=names)
    cut = segments([word[:_SYMBOLS] for word in words], silence)
    is_cut = any(len(word) > 1 for word in cut)
    if not (found.found or is_cut):
        return None
    forms: dict[str, list[tuple[str, float]]] = {}
    for each in found:
        forms.setdefault(each.gloss, []).append((spell_form(each.form, spell), each.share))
    commonest = rank_frequency([segment for word in cut for segment in word])[:_SEGMENTS] if is_cut else []
    return {
        "text": str(found),
        "rows": dict(list(forms.items())[:_VALUES]),
        "left_out": max(0, len(forms) - _VALUES),
        "segments": [spell(segment) for segment, _ in commonest],
        "per_word": fmean(map(len, cut)),
    }


def _rows(run: Run, generation: int | None) -> list[Row]:
    return list(zip(map(tuple, run.kinds.to_numpy().tolist()), run.words(generation)["symbols"], strict=True))
