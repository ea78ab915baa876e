"""Every score of a table's languages, ready for JSON: what is undefined is None."""

import math
from dataclasses import asdict
from itertools import groupby
from statistics import fmean
from typing import Any

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.metrics.baselines import STRUCTURE_SCORES, Structure, structure
from analysis.metrics.concepts import best_matching, context_independence
from analysis.metrics.grammars import Grammar, first_generations
from analysis.metrics.information import ambiguity, attribute_information, entropy, message_entropy
from analysis.metrics.morphemes import morphemes, spell_form
from analysis.metrics.segmentation import segments
from analysis.metrics.topography import hamming_topsim
from analysis.metrics.transmission import stability, transmission_error
from analysis.metrics.words import expressivity, message_length, rank_frequency
from analysis.tables.language_table import LanguageTable
from analysis.tables.options import TableOptions

LISTED = 100  # the most exceptions, messages or segments


def check_limits(options: TableOptions) -> None:
    for flag, value, most in (
        ("--shuffles", options.shuffles or 0, limits.SHUFFLES),
        ("--max-rows", options.max_rows, limits.SAMPLE_ROWS),
    ):
        if value > most:
            raise InputError(f"{flag} is {value:,}, above the limit. Use {most:,} or fewer.")


def score_groups(
    tables: list[LanguageTable], options: TableOptions, states_all: bool = False
) -> list[dict[str, Any]]:
    """Each table's scores. A generation follows the one before it, of its own chain.

    A grammar's `text` is slow to make. Unless `states_all`, only a chain's last generation has one.
    """
    groups = []
    for before, table, after in zip([None, *tables], tables, [*tables[1:], None], strict=False):
        handed_on = {"transmission_error": math.nan, "stability": math.nan, "shared_meanings": None}
        if before and table.generation and before.chain == table.chain:
            both = before.meanings, before.messages, table.meanings, table.messages
            handed_on = {
                "transmission_error": transmission_error(*both, message_distance=options.message_distance),
                "stability": stability(*both),
                "shared_meanings": len(set(before.meanings) & set(table.meanings)),
            }
        is_last = not (after and after.generation and after.chain == table.chain)
        scores = score_table(table, options, states_rule=states_all or is_last)
        groups.append({"by": table.by, **nan_to_none(handed_on), **scores})
    for _, scored in groupby(zip(tables, groups, strict=True), lambda each: each[0].chain):
        *earlier, (last, scores) = scored
        if last.generation and earlier:
            history = {each.by[last.generation]: each.rows for each in (*(t for t, _ in earlier), last)}
            since = first_generations(last.grammar, history)
            scores["grammar"]["since"] = {
                name: {value: since.get((name, value)) for value in parts}
                for name, parts in last.grammar.parts.items()
            }
    return groups


def score_table(table: LanguageTable, options: TableOptions, states_rule: bool = True) -> dict[str, Any]:
    meanings, messages, silence = table.meanings, table.messages, options.silence
    found = structure(
        meanings,
        messages,
        silence,
        shuffles=options.shuffles,
        max_rows=options.max_rows,
        seed=options.seed,
        message_distance=options.message_distance,
        meaning_distance=table.meaning_distance,
        correlation=options.correlation,
    )
    baselines = {name: asdict(getattr(found, name)) for name in STRUCTURE_SCORES}
    values = {name: baseline.pop("value") for name, baseline in baselines.items()}
    method = "sampled" if found.sampled_rows else "grouped" if found.distinct_rows < found.rows else "all"
    scores = {
        **values,
        "mantel_z": found.topsim.z,
        "topsim_hamming": hamming_topsim(meanings, messages, options.max_rows, options.seed),
        "baselines": baselines,
        "message_entropy": message_entropy(messages),
        "attribute_information": dict(
            zip(table.attributes, attribute_information(meanings, messages), strict=True)
        ),
        "attribute_entropy": dict(
            zip(table.attributes, map(entropy, zip(*meanings, strict=True)), strict=True)
        ),
        "ambiguity": ambiguity(meanings, messages),
        "expressivity": expressivity(meanings, messages),
        "message_length": message_length(messages, silence),
        "context_independence": context_independence(meanings, messages, silence),
        "best_matching": best_matching(meanings, messages, silence),
        "grammar": _grammar(table.grammar, table, states_rule),
        "rows": {
            "read": found.rows,
            "distinct": found.distinct_rows,
            "meanings": found.meanings,
            "method": method,
            "sampled": found.sampled_rows,
        },
        "distances": {
            "meaning": options.meaning_distance
            if callable(table.meaning_distance)
            else table.meaning_distance,
            "message": options.message_distance,
            "correlation": options.correlation,
        },
        "symbols": table.symbols,
        "silence": silence,
        "seed": options.seed,
        "notes": table.notes + _method_notes(table, found, options),
    }
    return nan_to_none(scores)


def score_parts_of_words(table: LanguageTable, silence: str | None, threshold: float) -> dict[str, Any]:
    """The `morphemes` and the `segments`."""
    found = morphemes(table.meanings, table.messages, silence, names=table.attributes)
    listed = [
        {
            "form": spell_form(each.form, table.spell),
            "meaning": each.meaning if isinstance(each.meaning, dict) else sorted(map(str, each.meaning)),
            "gloss": each.gloss,
            "share": each.share,
        }
        for each in found
    ]
    return {
        "morphemes": {"found": found.found, "text": str(found), "coverage": found.coverage, "list": listed},
        "segments": score_segments(table, silence, threshold),
    }


def score_segments(table: LanguageTable, silence: str | None, threshold: float) -> dict[str, Any]:
    cut = segments(table.messages, silence, threshold=threshold)
    ranked = rank_frequency([segment for message in cut for segment in message])
    boundaries = sum(len(message) - 1 for message in cut if message)
    listed = ranked[:LISTED] if boundaries else []
    return {
        "threshold": threshold,
        "boundaries": boundaries,
        "per_message": fmean(map(len, cut)),
        "distinct": len(ranked),
        "commonest": [{"segment": table.spell(each), "count": count} for each, count in listed],
    }


def _grammar(rule: Grammar, table: LanguageTable, states_rule: bool) -> dict[str, Any]:
    exceptions = list(rule.exceptions.items())[:LISTED] if rule.found else []
    return {
        "found": rule.found,
        "text": str(rule) if states_rule else None,
        "coverage": rule.coverage,
        "order": rule.order,
        "parts": {
            name: {value: [table.spell(run) for run in runs] for value, runs in parts.items()}
            for name, parts in rule.parts.items()
        },
        "exceptions": [
            {"meaning": dict(zip(rule.names, meaning, strict=True)), "message": table.spell(word)}
            for meaning, word in exceptions
        ],
    }


def _method_notes(table: LanguageTable, found: Structure, options: TableOptions) -> list[str]:
    notes = []
    if found.distinct_rows < found.rows:
        notes.append(
            f"The {found.rows:,} rows were grouped into {found.distinct_rows:,} distinct ones, "
            "each weighted by its count."
        )
    if found.meanings < found.rows:
        notes.append(
            "Meanings repeat. Topsim leaves out pairs of rows with the same meaning, which would inflate it, "
            "and a shuffle moves a meaning's rows together."
        )
    if found.sampled_rows:
        notes.append(
            f"Topsim and its baseline use {found.sampled_rows:,} rows sampled with seed {options.seed}. "
            "The other scores use every row."
        )
    if len(set(map(len, table.messages))) > 1:
        divides = "Topsim divides edit distance by a pair's mean length, and posdis"
        subject = divides if options.message_distance == "edit" else "Posdis"
        notes.append(f"Messages differ in length. {subject} counts 'already ended' as a symbol.")
    if table.meaning_distance != "hamming":
        notes.append(
            "Only topsim and its z use the chosen meaning distance. To the rest, values are categories."
        )
    if len(table.attributes) < 2:
        notes.append("Posdis and bosdis compare attributes, so they are undefined with only one.")
    if options.silence is not None and not any(options.silence in message for message in table.messages):
        notes.append(f"The silent symbol {options.silence!r} occurs in no message.")
    return notes


def nan_to_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: nan_to_none(item) for key, item in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value
