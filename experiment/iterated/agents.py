"""The individuals of a lineage: making them, loading them, and seating them in worlds."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from experiment.core.checkpoints import load_checkpoint, load_weights
from experiment.core.recorder import stage_name
from experiment.core.run_folder import RunFolder
from learners.core.joint_policy import JointPolicy
from learners.core.optimiser import under
from learners.core.randomness import seeded
from learners.core.stacking import stack
from learners.learner import Learner

# One network that plays every seat, or one for each seat.
Agent: TypeAlias = nn.ModuleList


def stack_agents(agents: Sequence[Agent]) -> Agent:
    """An agent that computes all of these at once, and shares their weights."""
    return nn.ModuleList(stack(networks) for networks in zip(*agents, strict=True))


class Agents:
    def __init__(self, learner: Learner, shared_network: bool) -> None:
        self._learner = learner
        self._seats = learner.task.agents
        self._networks = 1 if shared_network else self._seats
        self.device = torch.device("cpu")

    def new(self, seed: int) -> Agent:
        with seeded(seed):
            return nn.ModuleList(self._learner.make_policy() for _ in range(self._networks)).to(self.device)

    def load(self, folder: RunFolder, generation: int, role: str = "pupil") -> Agent:
        """The pupil or the teacher as a generation left it."""
        path = folder.checkpoint(stage_name("generation", generation))
        advice = (
            "Use the same learner, width, kinds, vocabulary and speech window. "
            "The recurrent learner needs --attention to change the number of agents."
        )
        agent = self.new(0)
        load_weights(agent, under(role, load_checkpoint(path)[0]), path, advice)
        return agent

    def alone(self, agent: Agent, worlds: int) -> JointPolicy:
        return self.seat([agent], torch.zeros((worlds, self._seats), dtype=torch.long))

    def one_seat(self, agent: Agent, seat: int, worlds: int) -> JointPolicy:
        """The network of this seat, playing every seat."""
        return self.alone(nn.ModuleList([agent[seat % self._networks]] * self._networks), worlds)

    def together(self, pupil: Agent, teacher: Agent, worlds: int, self_play: float = 0.0) -> JointPolicy:
        """Outside the share of self-play, the teacher takes every other seat, starting at 0 and 1 in turn."""
        world = torch.arange(worlds)[:, None]
        teaches = ((world + torch.arange(self._seats)) % 2 == 0) & (world >= round(self_play * worlds))
        return self.seat([pupil, teacher], teaches.long())

    def seat(self, agents: Sequence[Agent], seating: Tensor) -> JointPolicy:
        """`seating` [worlds, seats] says which of `agents` plays each seat, for every copy in a stack."""
        networks: list[Any] = [network for agent in agents for network in agent]
        by_network = seating * self._networks + torch.arange(self._seats) % self._networks
        return JointPolicy(
            networks, by_network.flatten().repeat(networks[0].copies), self._learner.task.actions
        )
