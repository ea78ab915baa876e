"""Checking that a lineage can start, and describing it to the builder."""

from analysis.core.errors import InputError
from analysis.runs.leaks import Withheld, may_have_trained_on, withholds_labels
from analysis.runs.run import Run, attributes_of
from experiment.core.machine import check_memory
from experiment.core.recorder import Plan, intact_records
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, flatten
from experiment.iterated.lineage import UNIT, Lineage, member_role
from experiment.iterated.link_generation import check_links
from experiment.iterated.linked.making import Links
from experiment.iterated.own_code import recorded_parts
from experiment.iterated.resolve import recorded
from experiment.iterated.scenario import Agent
from experiment.iterated.spaces import check_efficiency
from experiment.iterated.training import try_parts

_MOST_TAUGHT = 5000  # A lesson is one batch.


def plan(lineage: Lineage, command: str, tries_parts: bool = True) -> Plan:
    """The builder's plan for a lineage. One that cannot start is refused here, before anything is written."""
    chain, finished = lineage.settings.lineage, len(lineage.records) if lineage.settings.run.resume else 0
    if finished > chain.generations:
        raise InputError(
            f"The run already has {finished} generations. Give --generations {finished} or more."
        )
    _check_memory(lineage)
    _check_transmission(lineage)
    check_efficiency(lineage)
    if lineage.settings.chain.has_links:
        check_links(lineage, finished)
    # The weights that training will start from must load.
    if finished:
        finished = len(intact_records(lineage.folder, UNIT))
        lineage.load_members(finished)
    else:
        _check_warm_start(lineage)
        founders(lineage)
        if tries_parts and not lineage.folder.holds_run and not lineage.settings.chain.has_links:
            try_parts(lineage)
    chance = lineage.scenario.chance(lineage.splits.training(1)) if lineage.splits else None
    parts = recorded_parts(lineage.settings, lineage.folder, finished)
    machine = {"device": str(lineage.device), "workers": lineage.workers}
    updates = [chain.first_updates] + [chain.later_updates] * (chain.generations - 1)
    facts: Values = {"machine": machine, "game": lineage.scenario.describe(), "parts": parts}
    if language := lineage.language:
        facts["game"]["taught"] = [len(language.taught), len(language.words)]
        facts |= {"language": language.table.model_dump()} if language.table else {}
    if lineage.settings.chain.has_links:
        facts["links"] = Links(lineage.settings).recorded
    return Plan(
        module="experiment.iterated",
        unit=UNIT,
        updates=[1] * len(updates) if lineage.settings.chain.has_links else updates,
        folder=lineage.folder,
        run=lineage.settings.run,
        wandb=lineage.settings.logging,
        settings=recorded(lineage.settings, lineage.scenario),
        command=command,
        facts=facts,
        summarise=lambda records: {
            "chance": records[-1].get("chance", chance) if records else chance,
            "never_seen_kinds": lineage.never_seen,
        },
        finished=finished,
    )


def founders(lineage: Lineage) -> list[Agent]:
    """Generation 1's agents: new ones, or those of the run named for a warm start, in turn."""
    chain = lineage.settings.lineage
    if chain.warm_start is None:
        return [lineage.new_pupil(1, member) for member in range(lineage.population.size)]
    source = RunFolder(chain.warm_start)
    summary = source.read_json("summary.json", "generations")
    number = chain.warm_start_generation or max(1, len(summary["generations"]))
    size = source.read_json("config.json", "settings")["settings"].get("population", 1)
    return [lineage.load(number, member_role(each % size), source) for each in range(lineage.population.size)]


def training_memory(lineage: Lineage) -> int:
    """The most bytes that one more lineage adds to a batch. A rollout is held about six times over."""
    task, settings = lineage.learner.task, lineage.settings
    # Each unit's output is kept for the way back, and about as much again in gates and gradients.
    weights = lineage.new_agent(0)[0].named_parameters()
    units = sum(len(weight) for name, weight in weights if weight.ndim == 2 and "weight" in name)
    per_step = 6 * task.observation_size + max(3 * units, 4 * settings.network.width * task.agents)
    return 4 * per_step * settings.world.worlds * task.agents * ((task.horizon or 0) + 1)


def _check_warm_start(lineage: Lineage) -> None:
    settings, scenario = lineage.settings, lineage.scenario
    if settings.lineage.warm_start is None or (settings.run.resume and lineage.folder.holds_run):
        return
    source, game = Run(settings.lineage.warm_start), scenario.describe()
    ours = {each["name"]: each["values"] for each in game["attributes"]} if game else {}
    if ours and (theirs := attributes_of(source)) and list(theirs.items()) != list(ours.items()):
        raise InputError(f"{source.path} has other kinds. Give both runs the same --attributes.")
    arrays = {} if scenario.referents is None else scenario.referents.arrays
    withheld = Withheld(lineage.never_seen, ours, arrays, withholds_labels(flatten(settings)))
    if may_have_trained_on(source, withheld):
        raise InputError(
            f"{source.path} may have trained on this run's never-seen kinds. Give both runs the same "
            "--seed and --never-seen, and any referents in the same order."
        )


def _check_transmission(lineage: Lineage) -> None:
    chain, fewest = lineage.settings.lineage, lineage.scenario.fewest_taught
    if chain.listener_updates > chain.later_updates:
        raise InputError(
            f"--listener-updates are part of the {chain.later_updates} --later-updates. Give no more."
        )
    if chain.taught_kinds and lineage.splits:
        # A given table may add to generation 1's kinds, and only the default hand-over has later lessons.
        number = 1 if chain.same_agent or lineage.settings.parts.hand_over else 2
        most = min(len(lineage.splits.training(number)), _MOST_TAUGHT)
        if not fewest <= chain.taught_kinds <= most:
            raise InputError(
                f"--taught-kinds must be from {fewest}, to fill a scene, to {most:,} of the training kinds. "
                "For more, raise --train-kinds."
            )


def _check_memory(lineage: Lineage) -> None:
    """Refuse only a run that surely cannot fit: a rollout's observations are held at least three times."""
    worlds, task = lineage.settings.world.worlds, lineage.learner.task
    needed = 3 * 4 * worlds * task.agents * (task.horizon or 1) * task.observation_size
    check_memory(needed, "Use fewer --worlds or --steps.")
