"""What can be said of messages without their meanings, ready for JSON: what is undefined is None."""

import math
from collections import Counter
from typing import Any

from analysis.metrics.information import entropy, message_entropy
from analysis.metrics.transmission import stability, transmission_error
from analysis.metrics.words import abbreviation, message_length, rank_frequency, unpadded, zipf_exponent
from analysis.tables.language_table import LanguageTable
from analysis.tables.options import ScoreOptions
from analysis.tables.scoring import LISTED, nan_to_none, score_segments


def score_corpora(tables: list[LanguageTable], options: ScoreOptions) -> list[dict[str, Any]]:
    """Each table's scores. A generation follows the one before it, of its own chain."""
    groups = []
    for before, table in zip([None, *tables], tables, strict=False):
        scores = score_corpus(table, options)
        change = {"transmission_error": math.nan, "stability": math.nan, "paired_rows": None}
        if before and table.generation and before.chain == table.chain:
            change |= _change(before, table, options, scores["notes"])
        groups.append({"by": table.by, **nan_to_none(change), **scores})
    return groups


def score_corpus(table: LanguageTable, options: ScoreOptions) -> dict[str, Any]:
    silence = options.silence
    messages = [unpadded(message, silence) for message in table.messages]
    ranked = rank_frequency(messages)
    symbols = [symbol for message in messages for symbol in message if symbol != silence]
    lengths = Counter(len(message) - message.count(silence) for message in messages)
    scores = {
        "message_entropy": message_entropy(messages),
        "symbol_entropy": entropy(symbols),
        "vocabulary": len(set(symbols)),
        "message_length": message_length(messages, silence),
        "lengths": {str(length): count for length, count in sorted(lengths.items())},
        "zipf_exponent": zipf_exponent(messages),
        "abbreviation": abbreviation([each for each, _ in ranked], [count for _, count in ranked], silence),
        "rank_frequency": [{"message": table.spell(each), "count": count} for each, count in ranked[:LISTED]],
        "segments": score_segments(table, silence, options.segment_threshold),
        "rows": {"read": len(messages), "distinct": len(ranked)},
        "symbols": table.symbols,
        "silence": silence,
        "notes": [*table.notes, "Without meanings, there is no topsim, grammar or morpheme to find."],
    }
    return nan_to_none(scores)


def _change(
    before: LanguageTable, table: LanguageTable, options: ScoreOptions, notes: list[str]
) -> dict[str, Any]:
    earlier: list[Any] = before.meanings
    later: list[Any] = table.meanings
    if not options.paired_by:
        if len(earlier) != len(later):
            notes.append("Generations differ in size, so no rows were paired. Name an id with --paired-by.")
            return {}
        notes.append("Rows were paired by their order in each generation. --paired-by pairs them by an id.")
        earlier = later = list(range(len(later)))
    both = earlier, before.messages, later, table.messages
    return {
        "transmission_error": transmission_error(*both, message_distance=options.message_distance),
        "stability": stability(*both),
        "paired_rows": len(set(earlier) & set(later)),
    }
