"""A single agent's network, with the way in for its observations and the way out for its actions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from analysis.core.errors import InputError
from experiment.core.checkpoints import load_weights
from experiment.core.machine import choose_device
from experiment.core.recorder import Record
from experiment.core.resolving import Resolver
from experiment.core.run_folder import RunFolder
from experiment.core.seeds import derive_seed
from experiment.core.settings import Values, build
from experiment.single.acting import NetworkActor
from experiment.single.environment import Environment
from experiment.single.rounds import UNIT, stored_record, stored_state
from learners.core.heads import ActionFormat
from learners.core.optimiser import under
from learners.core.policy import SegmentPolicy
from learners.core.randomness import seeded


class Model(ABC):
    """`spaces` say what config.json must hold to make it again, such as the number of `actions`.

    The weights are fresh until some are loaded.
    """

    resolve: ClassVar[Resolver]
    own_options: ClassVar[tuple[str, ...]] = ()  # of evaluate and play, which other single agents lack
    rows: Callable[[Any], np.ndarray]  # turns an observation into a row; set by a subclass

    def __init__(self, settings: Any, spaces: Values) -> None:
        self.settings, self.spaces = settings, spaces
        self.actions = ActionFormat.choice(spaces["actions"])
        with seeded(derive_seed(settings.run.seed, "network")):
            try:
                self.network = self._make_network()
            except ValueError as error:
                raise InputError(str(error)) from error
        weights = sum(weight.numel() for weight in self.network.parameters())
        self.device = choose_device(settings.machine.device, weights)
        self.network.to(self.device)

    @classmethod
    def open(
        cls, path: Path, round: int | None = None, best: bool = False, *, allow_import: bool, device: str
    ) -> tuple[Self, Record]:
        """A run's model as a round left it, and that round's record."""
        folder = RunFolder(path)
        stored = cls.resolve.stored(folder, {"allow_import": allow_import})
        record = stored_record(folder, round, best)
        settings = build(cls.resolve.kind, stored | {"out": path, "device": device, "resume": True})
        model = cls(settings, folder.read_json("config.json", "spaces")["spaces"])
        model.load(path, record[UNIT])
        return model, record

    def load(self, run: Path, round: int | None = None, part: str | None = None) -> None:
        """The weights with which a round ended: all of them, or those of one `part` of the network."""
        weights, network = under("weights", stored_state(RunFolder(run), round)), self.network
        advice = "Use the same network, and an environment with the same view and actions."
        if part:
            load_weights(network.get_submodule(part), under(part, weights), run, advice)
        else:
            load_weights(network, weights, run, advice)

    def actor(self, seed: int | None, environment: Environment | None = None) -> NetworkActor:
        """Greedy if there is no `seed`. Without an `environment`, it is for the run's own."""
        return NetworkActor(self.network, self.actions, self.rows, seed)

    def notes(self, environment: Environment) -> Callable[[Any], str] | None:
        """What to write beside the picture of an observation."""
        return None

    def play_interactively(self, environment: Environment, seed: int, episodes: int) -> Iterator[np.ndarray]:
        """Frames of a person playing in the agent's place, if `own_options` has "interactive"."""
        raise NotImplementedError

    @abstractmethod
    def environment(self, env: str | None = None, env_args: Values | None = None) -> Environment:
        """The run's own, with these changes. It must suit the network."""

    @abstractmethod
    def _make_network(self) -> SegmentPolicy:
        """May raise ValueError, with a message for the user."""
