"""Score a stored run again: `python -m experiment.evaluate RUN`. The run is not changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tyro

from experiment.command import made_by, refuse_unused, run_command
from experiment.errors import UserError
from experiment.pipelines import MODELS, SINGLE_AGENT_OPTIONS, open_agent
from experiment.run_folder import to_json
from experiment.settings import Arguments

__all__: list[str] = []


@dataclass(frozen=True)
class Options:
    """Score a stored run again. The run is not changed."""

    run: tyro.conf.Positional[Path]
    """The run folder."""
    generation: int | None = None
    """A lineage: score only this generation."""
    evaluation_episodes: int | None = None
    """Episodes behind each score. None: as many as in the run."""
    sampled: bool = False
    """A lineage: sample actions, in place of taking the most probable."""
    ease_of_teaching: bool = False
    """A lineage: also measure how fast new listeners learn each language."""
    round: int | None = None
    """A single agent: the round to take its weights from. Default: the last."""
    best: bool = False
    """A single agent: take the round that did best on its validation episodes."""
    env: str | None = None
    """A single agent: another environment, with the same view and actions."""
    env_args: Arguments = field(default_factory=dict)
    """A single agent: arguments for the environment."""
    sampler: str | None = None
    """An agent of temporal logic: another family of formulas."""
    formula: str | None = None
    """An agent of temporal logic: a formula of your own, such as "!a U (b & F c)"."""
    generalisation: bool = False
    """A language model: a table of success with other words, levels and languages."""
    greedy: bool = False
    """A single agent: take the most probable action, in place of sampling."""
    worst: int = 10
    """A single agent: how many of the worst episodes to list."""
    seed: int = 0
    """A single agent: the seed of the first episode."""
    json: bool = False
    """Print JSON in the shape of summary.json."""
    allow_import: bool = False
    """Let the run name Python code (module:function) to run."""


def main(argv: Sequence[str] | None = None) -> None:
    options = tyro.cli(Options, args=argv, prog="python -m experiment.evaluate")
    if options.sampled and options.greedy:
        raise UserError("--sampled and --greedy contradict each other. Give one.")
    module = made_by(options.run)
    if module != "experiment.llm":
        refuse_unused(options, ["generalisation"], "no language model")
    if module in MODELS:
        refuse_unused(options, ["generation", "ease_of_teaching"], "a single agent")
        from experiment.single.commands import evaluate

        if options.generalisation:
            from experiment.grounding.generalisation import evaluate  # type: ignore[assignment]
        evaluate(options, *open_agent(options))
    else:
        refuse_unused(options, [*SINGLE_AGENT_OPTIONS, "worst", "seed"], "a lineage")
        _evaluate_lineage(options)


def _evaluate_lineage(options: Options) -> None:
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
        record |= scores | examining.measure(lineage, generation)[0]
        if not options.json:
            ease = record["ease_of_teaching"]
            print(
                display.row(lineage.game, record) + ("" if ease is None else f"  ease of teaching {ease:.2f}")
            )
    if options.json:
        print(to_json(lineage.folder.read_json("summary.json") | {"generations": records}, indent=2))


if __name__ == "__main__":
    run_command(main)
