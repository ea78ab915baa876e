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
_SHOWN_PARTS, _SHOWN_EXCEPTIONS = 40, 10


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
    return _text([counts, structure, attributes, others, *_grammar(scores["grammar"])], scores["notes"])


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
            grammars += [f"\n{label}:", *_grammar(rule)]
    key = "z is Mantel's, and Grammar the share of words that its rule says. --json has every score in full."
    if "transmission_error" in shown:
        key = f"Error is the mean distance from the generation before. {key}"
    notes = Counter(note for group in groups for note in group["notes"])
    return _text(
        [table, key, *grammars, ""],
        [
            note if count == len(groups) else f"In {count} of the groups: {note}"
            for note, count in notes.items()
        ],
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
