"""Score a stored run again: `python -m experiment.evaluate RUN`. The run is not changed."""

from collections.abc import Sequence
from typing import Any

from experiment.core.command import read_options, run_command
from experiment.core.options import EvaluateOptions
from experiment.core.run_folder import to_json
from experiment.stored import SINGLE_AGENT_OPTIONS, is_single_agent, open_agent

__all__: list[str] = []


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options("experiment.evaluate", EvaluateOptions, argv)
    options.check()
    if is_single_agent(options):
        options.refuse(["ease_of_teaching"])
        _evaluate_agent(options)
    else:
        options.refuse([*SINGLE_AGENT_OPTIONS, "sampler", "formula", "generalisation", "worst", "seed"])
        _evaluate_lineage(options)


def _evaluate_agent(options: EvaluateOptions) -> None:
    model, record, environment = open_agent(options)
    if options.generalisation:
        from experiment.llm import generalisation
        from experiment.llm.model import LanguageModel

        assert isinstance(model, LanguageModel)  # any other has refused the option
        generalisation.evaluate(options, model, record, environment)
    else:
        from experiment.single.commands import evaluate

        evaluate(options, model, record, environment)


def _evaluate_lineage(options: EvaluateOptions) -> None:
    from experiment.iterated import display, examining
    from experiment.iterated.lineage import Lineage

    changes: dict[str, Any] = {"ease_of_teaching": True} if options.ease_of_teaching else {}
    if options.evaluation_episodes is not None:
        changes["evaluation_episodes"] = options.evaluation_episodes
    lineage = Lineage.open(options.run, options.allow_import, **changes)
    records = list(map(lineage.record, options.generations)) or lineage.records or [lineage.record(None)]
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
