"""Show the result of `analysis.score` to a person."""

from collections import Counter
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from analysis.metrics.baselines import STRUCTURE_SCORES

OTHER_SCORES = {
    "mantel_z": "Mantel z",
    "topsim_hamming": "Topsim by Hamming distance",
    "message_entropy": "Message entropy (bits)",
    "ambiguity": "Ambiguity",
    "message_length": "Message length (symbols)",
    "context_independence": "Context independence",
    "expressivity": "Expressivity",
    "best_matching": "Best matching",
}
_OF_GROUPS = {
    "topsim": "Topsim",
    "mantel_z": "z",
    "posdis": "Posdis",
    "expressivity": "Express.",
    "transmission_error": "Error",
}
_OF_CORPORA = {
    "message_entropy": "Message entropy (bits)",
    "symbol_entropy": "Symbol entropy (bits)",
    "message_length": "Message length (symbols)",
    "zipf_exponent": "Zipf exponent",
    "abbreviation": "Abbreviation (symbols)",
}
_OF_NAMINGS = {
    "complexity": "Complexity",
    "accuracy": "Accuracy",
    "inefficiency": "Inefficiency",
    "gnid": "gNID",
    "beta": "Beta",
}
_SHOWN_PARTS, _SHOWN_EXCEPTIONS, _SHOWN_COMMONEST = 40, 10, 10


def scores_text(scores: dict[str, Any]) -> str:
    """What `--json` would hold as tables, the grammar and the notes, laid out for standard output."""
    structure = _table("Structure", "Score", "Shuffled mean", "Shuffled 95%", "p", "Shuffles")
    for name in STRUCTURE_SCORES:
        baseline = scores["baselines"][name]
        numbers = scores[name], baseline["shuffled_mean"], baseline["shuffled_p95"], baseline["p_value"]
        shuffles = f"all {baseline['shuffles']}" if baseline["exact"] else str(baseline["shuffles"])
        structure.add_row(name, *map(_number, numbers), shuffles)

    attributes = _table("Attribute", "Bits conveyed", "Bits in all")
    for name, bits in scores["attribute_information"].items():
        attributes.add_row(name, _number(bits), _number(scores["attribute_entropy"][name]))

    others = _table("Measure", "Value")
    for name, label in OTHER_SCORES.items():
        others.add_row(label, _number(scores[name]))

    rows = scores["rows"]
    counts = f"Rows: {rows['read']:,}. Meanings: {rows['meanings']:,}. Symbols: {scores['symbols']}."
    return _text([counts, structure, attributes, others, *_parts_of_words(scores)], scores["notes"])


def groups_text(groups: list[dict[str, Any]]) -> str:
    """A row for each group, and then the grammar of each chain's last generation."""
    shown = [
        name
        for name in _OF_GROUPS
        if name != "transmission_error" or any(each[name] is not None for each in groups)
    ]
    table = _table(", ".join(groups[0]["by"]), "Rows", *(_OF_GROUPS[name] for name in shown), "Grammar")
    grammars: list[str | Table] = []
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        label, rule = ", ".join(group["by"].values()), group["grammar"]
        numbers = [
            "-" if group[name] is None else _number(group[name], 1 if name == "mantel_z" else 3)
            for name in shown
        ]
        table.add_row(
            label,
            f"{group['rows']['read']:,}",
            *numbers,
            f"{rule['coverage']:.0%}" if rule["found"] else "none",
        )
        if not following or following["shared_meanings"] is None:
            grammars += [f"\n{label}:", *_parts_of_words(group)]
    key = "z is Mantel's, and Grammar the share of words that its rule says. --json has every score in full."
    if "transmission_error" in shown:
        key = f"Error is the mean distance from the generation before. {key}"
    return _text([table, key, *grammars, ""], _notes_of_groups(groups))


def corpus_text(scores: dict[str, Any]) -> str:
    """The scores of messages without meanings."""
    measures, commonest = _table("Measure", "Value"), _table("Commonest messages", "Count")
    for name, label in _OF_CORPORA.items():
        measures.add_row(label, _number(scores[name]))
    for each in scores["rank_frequency"][:_SHOWN_COMMONEST]:
        commonest.add_row(each["message"] or "∅", f"{each['count']:,}")
    rows, lengths = scores["rows"], list(scores["lengths"].items())
    counts = f"Messages: {rows['read']:,}. Distinct: {rows['distinct']:,}. "
    counts += f"Symbols: {scores['vocabulary']:,} {scores['symbols']}."
    listed = ", ".join(f"{length} ({count:,})" for length, count in lengths[:_SHOWN_PARTS])
    by_length = f"Lengths, with their counts: {listed}{', …' * (len(lengths) > _SHOWN_PARTS)}."
    return _text([counts, measures, by_length, commonest, _segments(scores["segments"])], scores["notes"])


def corpora_text(groups: list[dict[str, Any]]) -> str:
    """A row for each group of messages without meanings."""
    shown = {"message_entropy": "Entropy", "message_length": "Length", "zipf_exponent": "Zipf"}
    key = "Entropy is of whole messages, in bits, and Zipf the exponent. --json has every score in full."
    if any(group["paired_rows"] for group in groups):
        shown |= {"transmission_error": "Error", "stability": "Stable"}
        key = f"Error is the mean distance from the generation before, and Stable the share unchanged. {key}"
    table = _table(", ".join(groups[0]["by"]), "Rows", *shown.values())
    for group in groups:
        numbers = ("-" if group[name] is None else _number(group[name]) for name in shown)
        table.add_row(", ".join(group["by"].values()), f"{group['rows']['read']:,}", *numbers)
    return _text([table, key], _notes_of_groups(groups))


def namings_text(scores: dict[str, Any]) -> str:
    """A row for each language's efficiency, then their summary and the turned languages."""
    languages = scores["languages"]
    table = _table(", ".join(languages[0]["by"]), "Words", *_OF_NAMINGS.values())
    for each in languages:
        label = ", ".join(each["by"].values()) or "All rows"
        table.add_row(label, str(each["words"]), *(_number(each[name]) for name in _OF_NAMINGS))
    if len(languages) > 1:
        table.add_section()
        for key, label in {"mean": "Mean", "sd": "SD", "min": "Lowest", "max": "Highest"}.items():
            table.add_row(label, "", *(_number(scores["summary"][name][key]) for name in _OF_NAMINGS))
    parts: list[str | Table] = [
        f"Languages: {len(languages)}. Chips: {scores['chips']}. Blur: {scores['blur']:g}. "
        f"Need: {scores['need']}.",
        table,
        "Complexity, accuracy and inefficiency are in bits. gNID is to the optimum at the fitted beta.",
    ]
    if turns := scores["turns"]:
        turned = _table("Hue columns turned", "Mean inefficiency", "Languages made worse")
        for turn, each in turns.items():
            turned.add_row(turn, _number(each["inefficiency"]), str(each["worse"]))
        worse = sum(each["worse"] for each in turns.values())
        parts += [turned, f"Turning raises inefficiency in {worse} of {len(turns) * len(languages)} cases."]
    return _text(parts, scores["notes"])


def _notes_of_groups(groups: list[dict[str, Any]]) -> list[str]:
    notes = Counter(note for group in groups for note in group["notes"])
    return [
        note if count == len(groups) else f"In {count} of the groups: {note}" for note, count in notes.items()
    ]


def _parts_of_words(scores: dict[str, Any]) -> list[str | Table]:
    """The grammar or, where there is none, the morphemes and the segments."""
    parts = _grammar(scores["grammar"])
    if scores["grammar"]["found"]:
        return parts
    forms: dict[str, list[str]] = {}
    for each in scores["morphemes"]["list"]:
        forms.setdefault(each["gloss"], []).append(f"{each['form']} ({each['share']:.0%})")
    table = Table("Part of a meaning", "Morphemes, with their shares of its rows")
    for gloss, own in list(forms.items())[:_SHOWN_PARTS]:
        table.add_row(gloss, ", ".join(own))
    if len(forms) > _SHOWN_PARTS:
        table.add_row("…")
    return [*parts, scores["morphemes"]["text"], *[table] * bool(forms), _segments(scores["segments"])]


def _segments(segments: dict[str, Any]) -> str:
    if not segments["boundaries"]:
        return "Harris's scheme finds no segments within the messages."
    commonest = segments["commonest"][:_SHOWN_COMMONEST]
    listed = ", ".join(f"{each['segment']} ({each['count']:,})" for each in commonest)
    return (
        f"By Harris's scheme, a message has {segments['per_message']:.2f} segments on average. "
        f"Of {segments['distinct']:,} distinct ones, the commonest are: {listed}."
    )


def _grammar(rule: dict[str, Any]) -> list[str | Table]:
    if not rule["found"]:
        return [rule["text"]]
    table = Table("Attribute", "Part for each value")
    for name, parts in rule["parts"].items():
        since = {
            value: f" (since {each})" for value, each in rule.get("since", {}).get(name, {}).items() if each
        }
        said = [
            f"{value}: {' … '.join(run or '∅' for run in runs)}{since.get(value, '')}"
            for value, runs in parts.items()
        ]
        table.add_row(name, ", ".join(said[:_SHOWN_PARTS]) + ", …" * (len(said) > _SHOWN_PARTS))
    listed = [
        f"{each['message'] or '∅'} ({', '.join(map(' '.join, each['meaning'].items()))})"
        for each in rule["exceptions"]
    ]
    more = ", …" * (len(listed) > _SHOWN_EXCEPTIONS)
    return [
        rule["text"],
        table,
        *[f"Exceptions: {', '.join(listed[:_SHOWN_EXCEPTIONS])}{more}"] * bool(listed),
    ]


def _text(parts: list[str | Table], notes: list[str]) -> str:
    # Column names and notes quote the user's file, where [red] and :smile: are plain text.
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, soft_wrap=isinstance(part, str))
    return "\n".join([captured.get().rstrip("\n"), *notes])


def _table(label: str, *number_columns: str) -> Table:
    table = Table(Column(label, overflow="fold"))
    for heading in number_columns:
        table.add_column(heading, justify="right")
    return table


def _number(value: float | None, digits: int = 3) -> str:
    return "undefined" if value is None else f"{value:z.{digits}f}"
