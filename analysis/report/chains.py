"""Gather what the report of a table shows: its chains, each drawn as a lineage is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.core.spacing import evenly_spaced
from analysis.figures.chains import chains_figure
from analysis.report.contrasts import LINES
from analysis.report.embedding import figure_address
from analysis.report.grammar_part import coloured, grammar_part
from analysis.report.tables import p_text
from analysis.tables.columns import in_order
from analysis.tables.language_table import LanguageTable, read_languages
from analysis.tables.options import TableOptions
from analysis.tables.scoring import check_limits, score_groups

_GENERATIONS, _MEANINGS, _SYNONYMS = 12, 100, 3  # the most that a chain's tables show
_HEADINGS = {
    "topsim": "Topsim",
    "shuffled": "Topsim, shuffled",
    "p": "Topsim, p",
    "mantel_z": "Mantel z",
    "posdis": "Posdis",
    "bosdis": "Bosdis",
    "transmission_error": "Transmission error",
    "stability": "Stability",
    "expressivity": "Expressivity",
    "message_length": "Word length",
    "coverage": "Said by the grammar",
}
_DRAWN = ("topsim", "mantel_z", "transmission_error", "expressivity")

Scored = tuple[LanguageTable, dict[str, Any]]


def chains_page(paths: Sequence[Path], options: TableOptions) -> dict[str, Any]:
    check_limits(options)
    tables = read_languages(paths, options)
    options = replace(options, generation=tables[0].generation)  # a column of that name needs no flag
    groups = score_groups(tables, options)
    scored = zip(tables, groups, strict=True)
    chains = {
        _label(own[0][0], options): own
        for _, run in groupby(scored, lambda each: each[0].chain)
        if (own := list(run))
    }
    results = {label: _results(own, options) for label, own in chains.items()}
    shown = list(chains)[:LINES]
    order = in_order([name for label in shown for name in results[label].index])
    lines = {
        measure: pd.DataFrame({label: results[label][measure] for label in shown}, dtype=float).reindex(order)
        for measure in _DRAWN
        if options.generation
    }
    return {
        "title": paths[0].name + f" and {len(paths) - 1} more" * (len(paths) > 1),
        "findings": _findings(list(chains.values()), options),
        "figures": {
            _HEADINGS[measure]: figure_address(
                chains_figure(table, _HEADINGS[measure], options.generation or "")
            )
            for measure, table in lines.items()
            if table.notna().any(axis=None)
        },
        "last": _named(pd.DataFrame({label: own.iloc[-1] for label, own in results.items()})).T,
        "chains": {label: _chain(chains[label], results[label]) for label in shown},
        "generation": options.generation,
        "notes": list(dict.fromkeys(note for group in groups for note in group["notes"]))[:20],
    }


def _label(table: LanguageTable, options: TableOptions) -> str:
    return (
        ", ".join(f"{name} {value}" for name, value in table.by.items() if name != options.generation)
        or "All rows"
    )


def _results(chain: list[Scored], options: TableOptions) -> pd.DataFrame:
    """A row for each generation."""
    rows = {}
    for table, scores in chain:
        test, rule = scores["baselines"]["topsim"], scores["grammar"]
        rows[table.by.get(options.generation or "", "Word")] = scores | {
            "shuffled": test["shuffled_mean"],
            "p": test["p_value"] and p_text(test["p_value"]),
            "coverage": rule["coverage"] if rule["found"] else "none",
        }
    return pd.DataFrame(rows.values(), list(rows), list(_HEADINGS), dtype=object)


def _named(by_measure: pd.DataFrame) -> pd.DataFrame:
    return by_measure.dropna(how="all").rename(_HEADINGS)


def _findings(chains: list[list[Scored]], options: TableOptions) -> list[str]:
    first, noun = chains[0][0][0], "chain" if options.generation else "language"
    ends = [pd.Series([chain[end][1]["topsim"] for chain in chains], dtype=float).mean() for end in (0, -1)]
    found, count = sum(chain[-1][0].grammar.found for chain in chains), len(chains)
    sentences = [f"The table has {count} {noun}{'s' * (count > 1)}, about {', '.join(first.attributes)}."]
    if not pd.isna(ends).any():
        course = f"{ends[0]:z.2f} in the first generation, and " if options.generation else ""
        sentences.append(f"Mean topsim is {course}{ends[1]:z.2f}{' in the last' * bool(course)}.")
    verb = "end with" if options.generation else "have"
    return [
        *sentences,
        f"Those that {verb} a grammar: {found} of {count}.",
        f"Topsim is the {options.correlation.capitalize()} correlation of {options.message_distance} "
        f"distance between messages with that between meanings ({_meaning_distance(first, options)}).",
    ]


def _meaning_distance(table: LanguageTable, options: TableOptions) -> str:
    if not isinstance(kinds := table.meaning_distance, list):
        return options.meaning_distance
    named = (kind if isinstance(kind, str) else f"circle of {kind:g}" for kind in kinds)
    return ", plus ".join(f"{name} as a {kind}" for name, kind in zip(table.attributes, named, strict=True))


def _chain(chain: list[Scored], results: pd.DataFrame) -> dict[str, Any]:
    tables = {name: table for name, (table, _) in zip(results.index, chain, strict=True)}
    shown = [results.index[place] for place in evenly_spaced(range(len(chain)), _GENERATIONS)]
    last, history = chain[-1][0], {name: table.rows for name, table in tables.items()}
    meanings = {" ".join(meaning): meaning for name in shown for meaning in tables[name].meanings}
    names = in_order(list(meanings))
    words = {name: _dictionary(tables[name]) for name in shown}
    return {
        "scores": _named(results.loc[shown].T) if len(chain) > 1 else None,
        "grammar": grammar_part(last.grammar, last.spell, history),
        "generations": shown,
        "attributes": " ".join(last.attributes),
        "is_spaced": last.symbols == "tokens",
        "rows": {
            names[at]: [
                [
                    coloured(tables[name].grammar, meanings[names[at]], word, last.spell)
                    for word in words[name].get(meanings[names[at]], [])[:_SYNONYMS]
                ]
                for name in shown
            ]
            for at in evenly_spaced(range(len(names)), _MEANINGS)
        },
        "meanings": len(names),
    }


def _dictionary(table: LanguageTable) -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    """Each meaning's words, commonest first."""
    words = defaultdict(list)
    for (meaning, word), _ in Counter(table.rows).most_common():
        words[meaning].append(word)
    return words
