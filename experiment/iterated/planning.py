"""Checking that a lineage can start, and describing it to the builder."""

from analysis.core.errors import InputError
from experiment.core.machine import check_memory
from experiment.core.recorder import Plan, intact_records
from experiment.core.run_folder import RunFolder
from experiment.iterated.lineage import UNIT, Lineage
from experiment.iterated.resolve import recorded
from experiment.iterated.scenario import Agent


def plan(lineage: Lineage, command: str) -> Plan:
    """What the builder is to run. Fails here, before anything is written, if it cannot start."""
    chain, finished = lineage.settings.lineage, len(lineage.records) if lineage.settings.run.resume else 0
    if finished > chain.generations:
        raise InputError(
            f"The run already has {finished} generations. Give --generations {finished} or more."
        )
    _check_memory(lineage)
    # The weights that training will start from must load.
    if finished:
        finished = len(intact_records(lineage.folder, UNIT))
        lineage.load(finished)
    else:
        founder(lineage)
    machine = {"device": str(lineage.device), "workers": lineage.workers}
    return Plan(
        module="experiment.iterated",
        unit=UNIT,
        updates=[chain.first_updates] + [chain.later_updates] * (chain.generations - 1),
        folder=lineage.folder,
        run=lineage.settings.run,
        wandb=lineage.settings.logging,
        settings=recorded(lineage.settings, lineage.scenario),
        command=command,
        facts={"machine": machine, "game": lineage.scenario.describe()},
        summarise=lambda _: {
            "chance": lineage.chance,
            "never_seen_kinds": lineage.never_seen,
        },
        finished=finished,
    )


def founder(lineage: Lineage) -> Agent:
    """Generation 1's network: a new one, or that of the run named for a warm start."""
    chain = lineage.settings.lineage
    if chain.warm_start is None:
        return lineage.new_pupil(1)
    source = RunFolder(chain.warm_start)
    summary = source.read_json("summary.json", "generations", "never_seen_kinds")
    theirs = source.read_json("config.json", "game")["game"]
    ours = lineage.scenario.describe()
    if theirs and ours and theirs["attributes"] != ours["attributes"]:
        raise InputError(f"{source.path} has other kinds. Give both runs the same --attributes.")
    if not set(lineage.never_seen) <= set(summary["never_seen_kinds"]):
        raise InputError(
            f"{source.path} may have trained on this run's never-seen kinds. Give both runs the same "
            "--seed and --never-seen."
        )
    return lineage.load(chain.warm_start_generation or max(1, len(summary["generations"])), folder=source)


def training_memory(lineage: Lineage) -> int:
    """Bytes that one more lineage adds to a batch, at most. A rollout is held about six times over."""
    task, settings = lineage.learner.task, lineage.settings
    per_step = 6 * task.observation_size + 4 * settings.network.width * task.agents
    return 4 * per_step * settings.world.worlds * task.agents * ((task.horizon or 0) + 1)


def _check_memory(lineage: Lineage) -> None:
    """Refuses only what surely cannot fit: a rollout's observations are held at least three times."""
    worlds, task = lineage.settings.world.worlds, lineage.learner.task
    needed = 3 * 4 * worlds * task.agents * (task.horizon or 1) * task.observation_size
    check_memory(needed, "Use fewer --worlds or --steps.")
