"""Conditions x seeds from one file: `python -m experiment.study FILE`."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tyro

from analysis.core.errors import InputError
from analysis.core.limits import CELLS
from analysis.core.stored import FORMAT
from experiment.core.command import command_line, read_options
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, flag
from experiment.study.cells import Cell, Outcome, run_locally
from experiment.study.claims import check_measured, check_unchanged
from experiment.study.cluster import connected, run_on_cluster
from experiment.study.design import Condition, Design, check_seeds, read_design, shipped_studies

if TYPE_CHECKING:
    from experiment.iterated.lineage import Lineage

__all__ = ["run_study"]

_MODULE = "experiment.study"
_CELL_DEFAULTS = {"report": False, "early_evaluation_episodes": 200}
_MEMORY_PER_PROCESS = 1e9
_BATCH = 16  # more lineages at once are no faster on a CPU


@dataclass(frozen=True)
class Options:
    """Train a lineage for every condition and seed, and compare the conditions."""

    file: tyro.conf.Positional[str] = ""
    """A study in TOML, or the name of one that is shipped."""
    out: Path | None = None
    """The study's folder. Default: a new one under runs/."""
    seeds: tuple[int, ...] = ()
    """Seeds in place of the file's. With --resume, they join those that the study has."""
    resume: bool = False
    """Continue the study in --out. Finished cells are kept, and failed ones tried again."""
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
    list: bool = False
    """Name the shipped studies, and run nothing."""


def run_study(file: str | Path, **options: Any) -> Path:
    """Run a study, and return its folder. `options` are the command's flags, with underscores.

    Cells run in new processes, so a script must call this under `if __name__ == "__main__":`.
    """
    return _run(Options(str(file), **options), command="experiment.study.run_study()")


def _run(options: Options, command: str) -> Path:
    design = read_design(options.file)
    folder = RunFolder(Path(options.out)) if options.out else RunFolder.named(design.path.stem)
    config = _config(design, folder, options, command)
    processes = _processes(options)
    cells = _cells(design, config, folder, options, processes)
    if options.dry_run:
        for cell in cells:
            print(f"{cell.condition}, seed {cell.seed}: {'finished' if cell.finished else 'to run'}")
        return folder.path

    from analysis.report import write_study

    with connected(options.ray) if options.ray else nullcontext(), folder.claimed(options.resume):
        folder.write_json("config.json", config)
        pending = [cell for cell in cells if not cell.finished]
        where = "on Ray" if options.ray else f"in {processes} process{'es' * (processes > 1)}"
        print(f"{len(pending)} of {len(cells)} cells to run, {where}, for {folder.path}", flush=True)
        with closing(run_on_cluster(pending) if options.ray else run_locally(pending, processes)) as outcomes:
            try:
                failures = _follow(outcomes, len(pending), folder, options)
            except OSError as error:
                error.add_note(f"What was finished is stored. To continue: {_resuming(folder, options)}")
                raise
        print(
            f"The results are in {folder.path / 'results.csv'}, and the report is {write_study(folder.path)}"
        )
    if failures:
        raise InputError(
            f"{failures} of {len(cells)} cells failed, as listed above. --resume tries them again."
        )
    return folder.path


def _config(design: Design, folder: RunFolder, options: Options, command: str) -> Values:
    """The study's config.json. A resumed study may gain seeds and conditions, but keeps those it has."""
    seeds = check_seeds(options.seeds, "--seeds") or design.seeds
    conditions = [{"name": c.name, "folder": c.folder, "settings": c.settings} for c in design.conditions]
    inputs = {c.name: fingerprint for c in design.conditions if (fingerprint := c.fingerprint)}
    config: Values = {
        "module": _MODULE,
        "name": folder.path.resolve().name,
        "command": command,
        "defaults": FORMAT,
    }
    if options.resume and options.out is None:
        raise InputError("--resume needs --out, the folder of the study to continue.")
    if options.resume and folder.holds_run:
        if folder.read_json("config.json", "module")["module"] != _MODULE:
            raise InputError(f"{folder.path} holds a single run, not a study. Choose another --out.")
        config = folder.read_json("config.json", "name", "seeds", "file_seeds", "conditions")
        common = {"defaults": config.get("defaults", 1), "allow_import": options.allow_import}
        written = {condition["name"]: condition for condition in conditions}
        for stored in config["conditions"]:
            if stored not in conditions and not _means_the_same(stored, written.get(stored["name"]), common):
                raise InputError(
                    f"{design.path} has changed or lost the condition {stored['name']!r}. "
                    "Restore it, or choose a new --out."
                )
        for name, fingerprint in config.get("inputs", {}).items():
            if inputs.get(name) != fingerprint:
                raise InputError(
                    f"The graph or the referents of the condition {name!r} have changed or moved. "
                    "Restore them, or choose a new --out."
                )
        check_unchanged(design.claims, config, design.path)
        added_to_file = [seed for seed in design.seeds if seed not in config["file_seeds"]]
        seeds = list(dict.fromkeys([*config["seeds"], *options.seeds, *added_to_file]))
    if len(seeds) * len(conditions) > CELLS:
        raise InputError(f"That makes over {CELLS:,} cells. Use fewer seeds or conditions.")
    if not seeds:
        raise InputError(f"No seeds. Write seeds = [0, 1, 2] at the top of {design.path}, or give --seeds.")
    return {
        **config,
        "seeds": seeds,
        "file_seeds": design.seeds,
        "conditions": conditions,
        "claims": design.claims,
        "inputs": inputs,
    }


def _means_the_same(stored: Values, written: Values | None, common: Values) -> bool:
    """Whether two forms of a condition resolve alike, as when one spells out a default."""
    from experiment.iterated.resolve import resolve

    if written is None:
        return False
    both = [_CELL_DEFAULTS | common | each["settings"] for each in (stored, written)]
    for settings in both:
        resolve.check_imports(settings, common, "The study")
    return resolve(both[0]) == resolve(both[1])


def _cells(design: Design, config: Values, folder: RunFolder, options: Options, processes: int) -> list[Cell]:
    flags: Values = {"allow_import": options.allow_import}
    flags |= {"report": True} if options.cell_reports else {}
    flags |= {"wandb": options.wandb} if options.wandb else {}
    # A study keeps the defaults that it began with, for seeds and conditions that are added too.
    defaults = {**_CELL_DEFAULTS, "wandb_group": config["name"], "defaults": config.get("defaults", 1)}
    batches = {}
    for c in design.conditions:
        lineage = _checked(c, defaults | flags, design, config["seeds"][0])
        check_measured(design.claims, c.name, lineage)
        batches[c.name] = _largest_batch(lineage, options, processes)
    return [
        Cell(
            c.name,
            seed,
            defaults | c.settings | flags,
            folder.path / "cells" / c.folder / f"seed-{seed}",
            batches[c.name],
        )
        for seed in config["seeds"]
        for c in design.conditions
    ]


def _checked(condition: Condition, common: Values, design: Design, seed: int) -> "Lineage":
    from experiment.core.wandb_run import check_wandb
    from experiment.iterated.lineage import Lineage
    from experiment.iterated.planning import plan
    from experiment.iterated.resolve import resolve

    try:
        resolve.check_imports(condition.settings, common, "The file")
        settings = resolve(common | condition.settings | {"seed": seed})
        lineage = Lineage(settings)
        plan(lineage, command="")
        check_wandb(settings.logging)
        return lineage
    except InputError as error:
        raise InputError(f"Condition {condition.name!r} of {design.path} cannot run. {error}") from None


def _largest_batch(lineage: "Lineage", options: Options, processes: int) -> int:
    from experiment.core.machine import available_memory
    from experiment.iterated.planning import training_memory

    if options.batch is not None and options.batch < 1:
        raise InputError(f"--batch must be 1 or more, not {options.batch}.")
    if not lineage.batches:
        return 1
    spare = available_memory() / processes - _MEMORY_PER_PROCESS / 2
    return options.batch or max(1, min(_BATCH, int(spare / training_memory(lineage))))


def _processes(options: Options) -> int:
    from experiment.core.machine import available_cores, available_memory

    if options.processes is None:
        return max(1, min(available_cores(), int(available_memory() / _MEMORY_PER_PROCESS)))
    if not 1 <= options.processes <= 1024:
        raise InputError(f"--processes must be from 1 to 1024, not {options.processes}.")
    return options.processes


def _follow(batches: Iterator[list[Outcome]], count: int, folder: RunFolder, options: Options) -> int:
    """Show each outcome, and keep summary.json up to date. Returns how many cells failed."""
    from analysis import load_study
    from analysis.report.study_findings import claim_sentences

    failures: list[Values] = []
    verdicts: Values = {}
    started, status, done = time.monotonic(), "failed", 0
    try:
        folder.write_json("summary.json", {"status": "running", "failures": failures})
        for outcomes in filter(None, batches):
            before, done = done, done + len(outcomes)  # a batch's cells end together, and share one estimate
            left = timedelta(seconds=round((time.monotonic() - started) / done * (count - done)))
            for number, (cell, error) in enumerate(outcomes, before + 1):
                if error:
                    failures.append({"condition": cell.condition, "seed": cell.seed, "error": error})
                    folder.write_json("summary.json", {"status": "running", "failures": failures})
                name = f"{cell.condition}, seed {cell.seed}"
                outcome = f"failed. {error}" if error else "finished."
                print(f"[{number}/{count}, {left} left] {name}: {outcome}", flush=True)
        study = load_study(folder.path)
        verdicts["claims"] = study.claims.to_dict("records")
        for sentence in claim_sentences(study):
            print(sentence)
        status = "failed" if failures else "finished"
    except KeyboardInterrupt:
        status = "interrupted"
        print(f"Stopped. To continue: {_resuming(folder, options)}")
        print(f"For the results so far: python -m analysis.report {shlex.quote(str(folder.path))}")
        raise
    finally:
        folder.write_json("summary.json", {"status": status, "failures": failures, **verdicts})
    return len(failures)


def _resuming(folder: RunFolder, options: Options) -> str:
    again = ["python", "-m", _MODULE, options.file, "--resume", "--out", str(folder.path)]
    again += [flag(name) for name in ("allow_import", "cell_reports") if getattr(options, name)]
    again += [f"{flag(name)}={value}" for name in ("ray", "wandb") if (value := getattr(options, name))]
    return shlex.join(again)


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options(_MODULE, Options, argv)
    if options.list:
        print(shipped_studies())
    elif options.file:
        _run(options, command_line(_MODULE, argv))
    else:
        raise InputError("Name a study: a TOML file, or one of those that --list shows.")
