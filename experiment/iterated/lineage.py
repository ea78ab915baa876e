"""A lineage's scenario, learner and splits, and the generations that it has stored."""

from pathlib import Path

import analysis
from analysis.core.errors import InputError
from experiment.core.machine import choose_device, choose_workers, configure_torch
from experiment.core.recorder import Record, finished_records
from experiment.core.run_folder import RunFolder
from experiment.core.seeds import derive_seed
from experiment.core.settings import build
from experiment.iterated.agents import Agent, Agents
from experiment.iterated.learner_choice import make_learner
from experiment.iterated.resolve import resolve
from experiment.iterated.scenario import Scenario
from experiment.iterated.scores import Generation
from experiment.iterated.settings import Settings
from experiment.iterated.splits import Splits

UNIT = "generation"


class Lineage:
    """Making one writes nothing."""

    def __init__(self, settings: Settings) -> None:
        self.settings, run = settings, settings.run
        configure_torch(settings.machine)
        self.folder = RunFolder(run.out) if run.out else RunFolder.named(f"iterated-seed{run.seed}")
        self.scenario = Scenario(settings)
        self.game = self.scenario.game
        chain = settings.lineage
        self.splits = Splits(self.game, chain.train_kinds, chain.never_seen, run.seed) if self.game else None
        self.never_seen = self.splits.never_seen if self.splits else []
        self.learner = make_learner(settings, self.scenario)
        self.agents = Agents(self.learner, settings.network.shared_network)
        self._example = self.agents.new(0)
        weights = sum(weight.numel() for weight in self._example.parameters())
        self.agents.device = choose_device(settings.machine.device, weights)
        self.workers = choose_workers(settings.machine)

    @classmethod
    def open(cls, path: Path, allow_import: bool = False, **changes: object) -> "Lineage":
        """A stored lineage, on the CPU. `changes` replace settings."""
        stored = resolve.stored(RunFolder(path), {"allow_import": allow_import})
        return cls(build(Settings, stored | {"out": path, "device": "cpu", "workers": 0, **changes}))

    @property
    def stackable(self) -> bool:
        """Whether it can train in one batch with lineages of other seeds."""
        in_one_block = self.settings.world.vector == "blocks" and not self.workers
        return bool(self._example[0].stackable) and in_one_block and not self.settings.ppo.target_kl

    @property
    def records(self) -> list[Record]:
        """Those of the finished generations."""
        records = finished_records(self.folder, UNIT)
        if records:
            _ = analysis.Run(self.folder.path).generations  # checks every field of every record
        return records

    def record(self, generation: int | None) -> Record:
        """That of a finished generation; of the last one if None."""
        records = self.records
        if not records:
            raise InputError(f"{self.folder.path} has no finished generation yet. Continue it with --resume.")
        if generation is not None and not 1 <= generation <= len(records):
            raise InputError(f"The run has no generation {generation}. Choose from 1 to {len(records)}.")
        return records[-1] if generation is None else records[generation - 1]

    def new_pupil(self, generation: int) -> Agent:
        return self.agents.new(derive_seed(self.settings.run.seed, "pupil", generation))

    def load(self, generation: int, role: str = "pupil") -> Agent:
        return self.agents.load(self.folder, generation, role)

    def generation(self, number: int, pupil: Agent, teacher: Agent | None) -> Generation:
        """Draws the generation's training kinds."""
        if self.splits is None:
            return Generation(number, pupil, teacher, None, None)
        kinds = self.splits.training(number)
        return Generation(number, pupil, teacher, kinds, self.splits.held_out(kinds))

    def stored_generation(self, record: Record) -> Generation:
        number = record[UNIT]
        teacher = self.load(number, "teacher") if number > 1 else None
        return Generation(number, self.load(number), teacher, record["train_kinds"], record["held_out_kinds"])
