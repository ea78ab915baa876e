"""A single agent's scores, as lines for the terminal."""

from experiment.core.recorder import Record

HEADING = f"{'frames':>12} {'success':>8} {'return':>8} {'discounted':>11} {'length':>8}"


def row(label: int | str, score: Record) -> str:
    success = "-" if score["success"] is None else f"{score['success']:.3f}"
    return (
        f"{label if isinstance(label, str) else format(label, ','):>12} {success:>8} {score['return']:8.3f} "
        f"{score['discounted_return']:11.3f} {score['length']:8.1f}"
    )


def rows(record: Record) -> str:
    """A round's score, then those in other environments."""
    others = (f"{row('', score)}  {name}" for name, score in record["tests"].items())
    phase = "" if record["phase"] == "reward" else f"  {record['phase']}"
    return "\n".join([row(record["step"], record["eval"]) + phase, *others])


def spread(name: str, score: Record) -> str:
    mean, std, low, high = (score[name + ending] for ending in ("", "_std", "_min", "_max"))
    return f"{name}: mean {mean:.3f}, deviation {std:.3f}, from {low:.4g} to {high:.4g}"
