"""A stored gridworld run, opened to be scored, watched or played."""

from dataclasses import dataclass
from pathlib import Path

from experiment.gridworld.environments import Environment
from experiment.gridworld.model import Model
from experiment.gridworld.resolve import resolve
from experiment.gridworld.settings import Settings
from experiment.journal import Record
from experiment.run_folder import RunFolder
from experiment.settings import Values, build
from experiment.single.rounds import stored_record


@dataclass
class StoredRun:
    settings: Settings
    model: Model  # as the round left it
    record: Record  # of that round

    @classmethod
    def open(
        cls, path: Path, round: int | None = None, allow_import: bool = False, device: str = "cpu"
    ) -> "StoredRun":
        folder = RunFolder(path)
        stored = resolve.stored(folder, {"allow_import": allow_import})
        settings = build(Settings, stored | {"out": path, "device": device})
        model = Model(settings, folder.read_json("config.json", "spaces")["spaces"])
        model.load(path, round)
        return cls(settings, model, stored_record(folder, round))

    def environment(
        self, env: str | None, env_args: Values, sampler: str | None, formula: str | None
    ) -> Environment:
        """The run's own, with these changes."""
        chosen = Environment.named(self.settings).changed(env, env_args, sampler=sampler, formula=formula)
        chosen.check_fits(self.model.spaces)
        return chosen
