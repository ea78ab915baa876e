"""How well agents understand each other: the members of a population, or any agents in cross-play."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import torch

from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.scenario import Agent, Draw, Scenario
from experiment.iterated.scores import conditions
from experiment.iterated.seats import players_of

_MEETINGS = 100  # times --measure-episodes, for all pairs together


@dataclass(frozen=True)
class Meetings:
    """Every pair of a population's members. Each array is [speakers, listeners]."""

    success: np.ndarray  # on the generation's training kinds
    episodes: int  # behind each success
    weights: np.ndarray  # how often the pair played in this generation
    have_met: np.ndarray  # in any generation so far


def meet_everybody(lineage: Lineage, generation: Generation) -> Meetings | None:
    """Every member speaks to every member, on the generation's training kinds. None if there is only one."""
    population, scenario = lineage.population, lineage.scenario
    if (size := population.size) == 1:
        return None
    episodes = int(np.clip(_MEETINGS * scenario.measured // size**2, 2, 10 * scenario.measured))
    seating = scenario.seats.in_pairs(np.stack(np.divmod(np.arange(size**2).repeat(episodes), size), 1))
    played = scenario.play(generation.members, seating, conditions(lineage, generation)["seen"])
    speakers, listeners = (each.numpy() for each in players_of(played, seating))
    if lineage.talk is None:  # nobody speaks, so the pair is known by its sides
        speakers, listeners = np.divmod(played.episode.numpy() // episodes, size)
    means = pd.Series(played.success.numpy(), dtype=float).groupby(speakers * size + listeners).mean()
    success = means.reindex(range(size**2)).to_numpy().reshape(size, size)
    return Meetings(
        success, episodes, population.weights(generation.number), population.have_met(generation.number)
    )


def cross_play_baseline(scenario: Scenario, agents: Sequence[Agent], episodes: int) -> float:
    """The agents' mean success with themselves in the episodes of `cross_play`, with scrambled messages."""
    seating, draw = scenario.seats.alone(episodes), Draw(hard=False)
    scrambled = (
        scenario.play([agent], seating, draw, scrambling=scenario.play([agent], seating, draw))
        for agent in agents
    )
    return float(np.mean([each.success.numpy().mean(dtype=np.float64) for each in scrambled]))


def cross_play(scenario: Scenario, agents: Sequence[Agent], episodes: int) -> np.ndarray:
    """Success on all kinds with agent i as the speaker (row) and agent j as the listener (column)."""
    success = np.full((len(agents), len(agents)), np.nan)
    for pair in combinations_with_replacement(range(len(agents)), 2):
        seating = torch.tensor(pair)[1 - scenario.seats.paired(episodes)]
        played = scenario.play(agents, seating, Draw(hard=False))
        speakers, listeners = (each.numpy() for each in players_of(played, seating))
        for speaker, listener in pair, pair[::-1]:
            if (met := (speakers == speaker) & (listeners == listener)).any():
                success[speaker, listener] = played.success.numpy()[met].mean(dtype=np.float64)
    return success
