"""What a study needs of the command that trains its cells: a lineage's, or a single agent's."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from analysis.core.stored import LINEAGES
from experiment import iterated
from experiment.core.resolving import Resolved, Resolver
from experiment.core.settings import Values
from experiment.iterated.inputs import Inputs
from experiment.stored import PIPELINES, train_agent

NAMES = (LINEAGES, *(module.removeprefix("experiment.") for module in PIPELINES))
_COMMAND = "experiment.study"


@dataclass(frozen=True)
class Checked:
    """A condition that can run."""

    resolved: Resolved
    weights: int
    batch_memory: int | None  # bytes that one more seed adds to a batch; None if seeds train apart
    needs: Callable[[str], str | None]  # what it lacks for a column of the results, if anything
    size: Values = field(default_factory=dict)  # of a lineage's game
    inputs: Inputs | None = None  # what a lineage read from its files
    requests: int = 0  # the most that one seed makes to a language model


def settings_of(pipeline: str) -> type:
    return pkgutil.resolve_name(f"experiment.{pipeline}.settings:Settings")


def resolver(pipeline: str) -> Resolver:
    return pkgutil.resolve_name(f"experiment.{pipeline}.resolve:resolve")


def check(pipeline: str, flags: Values) -> Checked:
    """Fails if a cell with these `flags` could not start. Nothing is written."""
    resolved = resolver(pipeline).explain(flags)
    settings = resolved.settings
    if pipeline != LINEAGES:
        agent = pkgutil.resolve_name(PIPELINES[f"experiment.{pipeline}"])(settings)
        weights = sum(weight.numel() for weight in agent.model.network.parameters())
        return Checked(resolved, weights, None, agent.needs)

    from experiment.iterated.lineage import Lineage
    from experiment.iterated.link_generation import request_count
    from experiment.iterated.measures import needs
    from experiment.iterated.planning import plan, training_memory
    from experiment.study.sizes import size_of

    plan(lineage := Lineage(settings), command="")
    memory = training_memory(lineage) if lineage.batches else None
    table = lineage.language.table if lineage.language else None
    inputs = Inputs(settings.members.edges, lineage.scenario.referents, settings.signalling.candidates, table)
    return Checked(
        resolved,
        lineage.weights,
        memory,
        partial(needs, lineage),
        size_of(lineage, flags),
        inputs,
        request_count(lineage),
    )


def train(pipeline: str, batch: Sequence[Values]) -> None:
    if pipeline == LINEAGES:
        iterated.train_batch(batch, _COMMAND)
    else:
        (flags,) = batch
        train_agent(f"experiment.{pipeline}", flags, _COMMAND)
