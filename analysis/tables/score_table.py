"""Show the result of `analysis.score` to a person."""

from typing import Any

from rich.console import Console
from rich.table import Table

from analysis.metrics.baselines import STRUCTURE_SCORES

OTHER_SCORES = {
    "topsim_hamming": "Topsim by Hamming distance",
    "message_entropy": "Message entropy (bits)",
    "ambiguity": "Ambiguity",
    "message_length": "Message length (symbols)",
    "context_independence": "Context independence",
}


def scores_text(scores: dict[str, Any]) -> str:
    """What `--json` would hold as three tables and the notes, laid out for standard output."""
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

    # Column names and notes quote the user's file, where [red] and :smile: are plain text.
    console, rows = Console(markup=False, emoji=False, highlight=False), scores["rows"]
    with console.capture() as captured:
        console.print(
            f"Rows: {rows['read']:,}. Meanings: {rows['meanings']:,}. Symbols: {scores['symbols']}."
        )
        console.print(structure, attributes, others)
    return "\n".join([captured.get().rstrip("\n"), *scores["notes"]])


def _table(label: str, *number_columns: str) -> Table:
    table = Table(label)
    for heading in number_columns:
        table.add_column(heading, justify="right")
    return table


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:z.3f}"
