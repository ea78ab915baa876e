"""The arrangements for a generation's play: who plays with whom, how fast each learns, and to what end."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from experiment.core.seeds import derive_seed
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.part_checks import checked_loss, checked_reward
from experiment.iterated.scenario import Agent, Training
from learners.core.objective import Objective
from learners.core.randomness import BatchRNG, isolated
from learners.core.schedules import Progress


def seating(lineage: Lineage, generation: Generation, seed: int = 0) -> Tensor:
    """Who plays with whom, [worlds, seats]. A population's pairs are drawn anew for each update."""
    scenario, worlds = lineage.scenario, lineage.settings.world.worlds
    self_play = lineage.settings.lineage.self_play
    if lineage.population.size == 1:
        return (
            scenario.seats.paired(worlds, self_play) if generation.teacher else scenario.seats.alone(worlds)
        )
    pairs = lineage.population.pairs(generation.number, worlds // scenario.repeats, self_play, seed)
    return scenario.seats.in_pairs(pairs.repeat(scenario.repeats, axis=0))


def training(lineage: Lineage, generations: Sequence[Generation]) -> Training:
    """What a trainer needs for the `generations` of a batch's runs. `lineage` is any of those runs."""
    first, parts, teacher_rate = generations[0], lineage.scenario.parts, lineage.settings.lineage.teacher_rate
    losses, reward = list(map(checked_loss, parts.losses)), parts.reward and checked_reward(parts.reward)
    if lineage.language and lineage.settings.given.supervision:
        losses.append(lineage.language.supervision())
    frozen: list[list[Any]] = [
        [network for agent in each.predecessors for network in agent] for each in generations
    ]
    return Training(
        agents=[generation.agents for generation in generations],
        kinds=[generation.train_kinds for generation in generations],
        seating=seating(lineage, first),
        rate_shares=[1.0] * sum(map(len, first.members)) + [teacher_rate] * len(first.teacher or ()),
        generation=first.number,
        objective=Objective(losses, reward, first.number, frozen if first.predecessors else ()),
        workers=lineage.workers,
        as_one=lineage.population.size > 1 and not lineage.settings.ppo.target_kl,  # which stops each alone
    )


def predecessors(lineage: Lineage, generation: Generation, elders: Sequence[Agent]) -> list[Agent]:
    """For each of the generation's agents, a frozen copy of the elder in its place, if a part may read it."""
    if not (lineage.scenario.parts.losses or lineage.scenario.parts.reward):
        return []
    places = [*elders, elders[0]] if generation.teacher else elders
    return [copy.deepcopy(agent).requires_grad_(False) for agent in places]


def learning_rate_factor(lineage: Lineage, only_listeners: bool, network: int, weight: str) -> float:
    """The factor on the learning rate of a `weight`, by its name, in a run's `network`, by its index."""
    chain, (agent, seat) = lineage.settings.lineage, divmod(network, lineage.networks_per_agent)
    rates = lineage.settings.members.member_rates or [1.0]
    if lineage.is_of_role(f"{seat}.{weight}", "speaker"):
        return rates[agent % len(rates)] * chain.speaker_rate * (not only_listeners)
    return rates[agent % len(rates)] * chain.listener_rate


def try_parts(lineage: Lineage) -> None:
    """Make an update with scratch agents, and one with a teacher, so that a faulty part is refused early."""
    parts, network = lineage.scenario.parts, lineage.settings.network
    game = lineage.settings.world.scenario if lineage.scenario.facts["game"] == "batched" else ""
    classes = f"{network.speaker}{network.listener}{lineage.settings.encoder}{game}"
    has_rules_to_meet = lineage.settings.game.distinct_kinds and game  # which a split may not allow
    if not (parts.losses or parts.reward or parts.channel or ":" in classes or has_rules_to_meet):
        return
    for part in filter(None, [*parts.losses, parts.reward, parts.channel]):
        if isinstance(own := part.__wrapped__, nn.Module) and any(w.requires_grad for w in own.parameters()):
            warnings.warn(
                f"Nothing here trains or stores the weights of {part.__name__}. Put them in a speaker or a "
                "listener, which may have a loss of its own, or fix them with requires_grad_(False).",
                stacklevel=1,
            )
    size = lineage.population.size
    for number in range(1, min(2, lineage.settings.lineage.generations) + 1):
        agents = [lineage.new_agent(seed) for seed in range(size * number)]
        members, elders = agents[:size], agents[size:]
        generation = lineage.generation(
            number, members[0], elders[0] if len(elders) == 1 else None, members[1:]
        )
        generation.predecessors = predecessors(lineage, generation, elders)
        trial = replace(training(lineage, [generation]), workers=0)
        with isolated(0), lineage.scenario.trainer(lineage.learner, trial) as trainer:
            trainer.train(
                Progress(0.0, first_stage=number == 1), BatchRNG([derive_seed(0, "trial")], lineage.device)
            )
