"""Who plays which seat of a game. A `seating` [worlds, seats] holds the number of each seat's agent."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.interaction import Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Task
from scenarios.talk import Talk

# One network that plays every seat, or one for each seat.
Agent: TypeAlias = nn.ModuleList


class Seats:
    """A game's seats: the ways to fill them with agents, and the networks that then play."""

    def __init__(self, task: Task, talk: Talk | None) -> None:
        self._count, self._actions = task.agents, task.actions
        self.speakers = set(talk.symbols) if talk else set()
        self.has_roles = 0 < len(self.speakers) < task.agents  # whether some seats speak and others do not

    def alone(self, worlds: int) -> Tensor:
        """The seating of one agent with itself."""
        return torch.zeros((worlds, self._count), dtype=torch.long)

    def paired(self, worlds: int, self_play: float = 0.0) -> Tensor:
        """The seating of agents 0 and 1, who change sides from world to world, after a share of self-play.

        One side is the speakers or, if everybody speaks, every other seat.
        """
        seats, world = torch.arange(self._count), torch.arange(worlds)[:, None]
        if self.has_roles:
            seats = torch.tensor([seat not in self.speakers for seat in range(self._count)])
        return (((world + seats) % 2 == 0) & (world >= round(self_play * worlds))).long()

    def in_pairs(self, pairs: np.ndarray) -> Tensor:
        """The seating of `pairs` [worlds, 2] of agents, of which the first has the speakers' side."""
        return torch.as_tensor(pairs)[:, 1 - self.paired(1)[0]]

    def networks_of(self, agents: Sequence[Agent], seating: Tensor) -> Tensor:
        """[rows]: who plays each seat of each world, with the networks numbered agent after agent."""
        counts = torch.tensor([len(agent) for agent in agents])
        firsts = counts.cumsum(0) - counts
        return (firsts[seating] + torch.arange(self._count) % counts[seating]).flatten()

    def players(
        self,
        runs: Sequence[Sequence[Agent]],
        seating: Tensor,
        as_one: bool = False,
        rates: Sequence[float] = (),
    ) -> JointPolicy:
        """The networks in their seats. `runs` has each run's agents.

        `as_one` stacks a population's networks, and `rates` those of a lone run that learn at one rate.
        """
        networks: list[list[Any]] = [[network for agent in agents for network in agent] for agents in runs]
        rows = self.networks_of(runs[0], seating)
        return JointPolicy(networks, rows, self._actions, len(runs[0][0]) * as_one, rates)


def players_of(interaction: Interaction, seating: Tensor) -> tuple[Tensor, Tensor]:
    """The agent that spoke in each row of a scored `interaction`, and the agent that listened."""
    episodes = interaction.episode
    return seating[episodes, interaction.speaker], seating[episodes, interaction.listener]
