"""Score a stored run again: `python -m experiment.evaluate RUN`. The run is not changed."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.core.errors import InputError
from experiment.core.command import launch, read_options
from experiment.core.options import EvaluateOptions
from experiment.core.run_folder import to_json
from experiment.stored import SINGLE_AGENT_OPTIONS, is_single_agent, open_agent

if TYPE_CHECKING:
    from experiment.iterated.lineage import Lineage

__all__: list[str] = []


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options("experiment.evaluate", EvaluateOptions, argv)
    options.check()
    if is_single_agent(options):
        options.refuse(["ease_of_teaching", "channel_noise", "against"])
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
    from analysis.report.caveats import faults
    from analysis.runs.run import Run
    from experiment.iterated import display
    from experiment.iterated.lineage import Lineage
    from experiment.iterated.measures import our_measures, users_measures
    from experiment.iterated.meetings import meet_everybody
    from experiment.iterated.own_code import OwnCode
    from experiment.iterated.scores import known_chance, score, scoring_episodes

    changes: dict[str, Any] = {"ease_of_teaching": True} if options.ease_of_teaching else {}
    for name in "evaluation_episodes", "channel_noise":
        if getattr(options, name) is not None:
            changes[name] = getattr(options, name)
    needs = ["channel"] if options.against else ["channel", "measures"]
    code = OwnCode(options.parts, options.allow_changed_code, needs)
    lineage = Lineage.open(options.run, options.allow_import, code, device=options.device or "cpu", **changes)
    if options.against:
        return _compare(options, lineage, options.against)
    records = list(map(lineage.record, options.generations)) or lineage.records or [lineage.record(None)]
    if not options.json:
        print(display.heading(lineage))
    for record in records:
        generation = lineage.stored_generation(record)
        scores, languages = score(
            lineage, generation, scoring_episodes(lineage, early=False), options.sampled
        )
        record |= {"chance": known_chance(lineage, generation, scores), "guess": lineage.scenario.guess}
        record |= scores | our_measures(lineage, generation, languages, meet_everybody(lineage, generation))
        record |= users_measures(lineage, generation, languages)
        if not options.json:
            ease = record["ease_of_teaching"]
            first, *rest = display.row(lineage, record).splitlines()
            print(first + ("" if ease is None else f"  ease of teaching {ease:.2f}"), *rest, sep="\n")
    if stored_faults := faults(Run(options.run), (lineage.scenario.describe() or {}).get("shows_withheld")):
        warnings.warn(" ".join(stored_faults), stacklevel=1)
    if options.json:
        print(to_json(lineage.folder.read_json("summary.json") | {"generations": records}, indent=2))


def _compare(options: EvaluateOptions, lineage: "Lineage", other: Path) -> None:
    import analysis
    from experiment.iterated.lineage import Lineage
    from experiment.iterated.loading import LoadedAgent, cross_play
    from experiment.iterated.meetings import cross_play_baseline
    from experiment.iterated.own_code import OwnCode

    if options.sampled or options.ease_of_teaching or len(options.generations) > 1:
        raise InputError(
            "--against compares one generation's greedy play. Leave out --sampled and "
            "--ease-of-teaching, and name one generation at most."
        )
    generation = options.generations[0] if options.generations else None
    code = OwnCode(allow_changes=options.allow_changed_code, needs=())
    theirs = Lineage.open(other, options.allow_import, code, device=str(lineage.device))
    ours = LoadedAgent(lineage, generation)
    agents = {
        f"{each.path}, generation {each.generation}": each for each in (ours, LoadedAgent(theirs, None))
    }
    success = cross_play(agents, lineage.settings.scoring.evaluation_episodes)
    networks = [each.networks for each in agents.values()]
    baseline = cross_play_baseline(lineage.scenario, networks, lineage.settings.scoring.evaluation_episodes)
    words = analysis.compare_words(
        {label: (analysis.Run(each.path), each.generation) for label, each in agents.items()}
    )
    if options.json:
        found = {"words": words.to_dict(), "cross_play": success.to_numpy(), "baseline": baseline}
        print(to_json({"agents": list(agents), **found}, indent=2))
    else:
        if any(analysis.Run(each.path).population > 1 for each in agents.values()):
            print("A population plays by its member 0.\n")
        print(f"{words.to_string()}\n\nSuccess on all kinds, where scrambled messages give {baseline:.2f}:")
        print(success.round(2).to_string())


if __name__ == "__main__":
    launch(main)
