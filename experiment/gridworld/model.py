"""A gridworld agent's network, with the way in for its observations and the way out for its actions."""

from pathlib import Path

import torch
from gymnasium.spaces import Discrete

from experiment.checkpoints import load_weights
from experiment.errors import UserError
from experiment.gridworld.settings import Settings
from experiment.machine import choose_device
from experiment.run_folder import RunFolder
from experiment.seeds import derive_seed
from experiment.settings import Values
from experiment.single.acting import NetworkActor
from experiment.single.rounds import stored_state
from learners.grid.goals import GoalSeeker
from learners.grid.network import GridNetwork
from learners.grid.task import GridTask
from learners.heads import ActionFormat
from learners.layout import Layout
from learners.ppo import under
from scenarios.grid import WORDS, Rows
from scenarios.ltl import ARITIES


class Model:
    """`spaces` come from `Environment.describe`. The weights are fresh until some are loaded."""

    def __init__(self, settings: Settings, spaces: Values) -> None:
        self.spaces, self.rows = spaces, Rows.described(spaces["observations"])
        self.actions = ActionFormat(Discrete(spaces["actions"]), (spaces["actions"],))
        task = GridTask(Layout(self.rows.layout), spaces["actions"], self.rows.image_values, WORDS, ARITIES)
        self.network: GridNetwork | GoalSeeker
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(settings.run.seed, "network"))
            try:
                if settings.stored_goals.goals:
                    self.network = GoalSeeker(task, settings.model, settings.stored_goals)
                else:
                    self.network = GridNetwork(task, settings.model)
            except ValueError as error:
                raise UserError(str(error)) from error
        weights = sum(weight.numel() for weight in self.network.parameters())
        self.device = choose_device(settings.machine.device, weights)
        self.network.to(self.device)

    def load(self, run: Path, round: int | None = None, part: str | None = None) -> None:
        """The weights with which a round ended: all of them, or those of one `part` of the network."""
        weights, network = under("weights", stored_state(RunFolder(run), round)), self.network
        advice = "Use the same network, and an environment with the same view and actions."
        if part:
            load_weights(network.get_submodule(part), under(part, weights), run, advice)
        else:
            load_weights(network, weights, run, advice)

    def actor(self, seed: int | None) -> NetworkActor:
        """Greedy if there is no `seed`."""
        return NetworkActor(self.network, self.actions, self.rows, seed)
