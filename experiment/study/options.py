"""The flags of `experiment.study`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro


@dataclass(frozen=True)
class Options:
    """Train a lineage, or a single agent, for every condition and seed, and compare the conditions."""

    file: tyro.conf.Positional[str] = ""
    """A study in TOML, or the name of one that is shipped."""
    out: Path | None = None
    """The study's folder. Default: a new one under runs/."""
    seeds: tuple[int, ...] = ()
    """Seeds in place of the file's. With --resume, they join those that the study has."""
    resume: bool = False
    """Continue the study in --out. Finished cells are kept, and failed ones tried again."""
    robustness: int | None = None
    """Also judge the claims in this many set-ups, drawn from the study's [vary] table."""
    robustness_seeds: int | None = None
    """Seeds in each set-up of --robustness. Default: 5, or all if the study has fewer."""
    dry_run: bool = False
    """Check and list the cells, and write nothing."""
    processes: int | None = None
    """Processes to run cells in. Default: one per core, as memory allows."""
    batch: int | None = None
    """The most seeds of a condition to train as one network. Default: 16, or fewer if memory is short."""
    ray: str | None = None
    """The address of a Ray cluster to run the cells on, such as auto."""
    cell_reports: bool = False
    """Give each cell its own media and report."""
    wandb: Literal["disabled", "offline", "online"] | None = None
    """Log every cell to wandb, as one group."""
    allow_import: bool = False
    """Let the file name Python code (module:function) to run."""
    allow_changed_code: bool = False
    """With --resume, go on although the source of a part has changed. The study records both versions."""
    list: bool = False
    """Name the shipped studies, and run nothing."""
