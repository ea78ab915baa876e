"""Score a stored run again: `python -m experiment.evaluate RUN`. The run is not changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from experiment.command import run_command
from experiment.run_folder import to_json

__all__: list[str] = []


@dataclass(frozen=True)
class Options:
    """Score a stored run again. The run is not changed."""

    run: tyro.conf.Positional[Path]
    """The run folder."""
    generation: int | None = None
    """Score only this generation."""
    evaluation_episodes: int | None = None
    """Episodes behind each score. None: as many as in the run."""
    sampled: bool = False
    """Sample actions in place of taking the most probable."""
    ease_of_teaching: bool = False
    """Also measure how fast new listeners learn each language."""
    json: bool = False
    """Print JSON in the shape of summary.json."""
    allow_import: bool = False
    """Let the run name Python code (module:function) to run."""


def main(argv: Sequence[str] | None = None) -> None:
    options = tyro.cli(Options, args=argv, prog="python -m experiment.evaluate")

    from experiment.lineage import display, examining
    from experiment.lineage.lineage import Lineage

    changes: dict[str, Any] = {"ease_of_teaching": True} if options.ease_of_teaching else {}
    if options.evaluation_episodes is not None:
        changes["evaluation_episodes"] = options.evaluation_episodes
    lineage = Lineage.open(options.run, options.allow_import, **changes)
    records = lineage.records
    if options.generation is not None or not records:
        records = [lineage.record(options.generation)]
    if not options.json:
        print(display.heading(lineage.game))
    for record in records:
        generation = lineage.stored_generation(record)
        scores, _ = examining.scorer(lineage, options.sampled).score(generation)
        record |= scores | examining.measure(lineage, generation)
        if not options.json:
            ease = record["ease_of_teaching"]
            print(
                display.row(lineage.game, record) + ("" if ease is None else f"  ease of teaching {ease:.2f}")
            )
    if options.json:
        print(to_json(lineage.folder.read_json("summary.json") | {"generations": records}, indent=2))


if __name__ == "__main__":
    run_command(main)
