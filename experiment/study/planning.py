"""From a study's conditions to its cells: checked, and shared out over the machine."""

import re
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES
from experiment.core.resolving import IdleSetting
from experiment.core.run_folder import RunFolder
from experiment.core.settings import (
    MachineSettings,
    RunSettings,
    Values,
    WandbSettings,
    build,
    flatten,
    names_in,
)
from experiment.core.wandb_run import check_wandb, from_environment
from experiment.study.cells import Cell
from experiment.study.claims import check_measured
from experiment.study.design import Condition, Design
from experiment.study.options import Options
from experiment.study.pipelines import Checked, check, resolver

_MEMORY_PER_PROCESS, _BYTES_PER_WEIGHT = 1e9, 16  # with its gradient and moments
_BATCH = 16  # more lineages at once are no faster on a CPU


def cell_defaults(config: Values) -> Values:
    """A study keeps the defaults that it began with, for seeds and conditions that are added too."""
    if config.get("pipeline", LINEAGES) != LINEAGES:
        return {"report": False}
    return {"report": False, "early_evaluation_episodes": 200, "defaults": config.get("defaults", 1)}


def plan_cells(
    design: Design, config: Values, folder: RunFolder, options: Options
) -> tuple[list[Cell], int, int]:
    """The cells, and the processes and GPUs of this machine that they may use."""
    import torch

    from experiment.core.machine import wants_gpu

    flags: Values = {"allow_import": options.allow_import}
    flags |= {"report": True} if options.cell_reports else {}
    flags |= {"wandb": options.wandb} if options.wandb else {}
    given = {}
    for each in design.conditions:
        logs = (each.settings | flags).get("wandb", "disabled") != "disabled"
        logging = {"wandb_group": config["name"]} | (from_environment() if logs else {})
        given[each.name] = cell_defaults(config) | logging | each.settings | flags
        given[each.name].setdefault("device", "auto")  # or a resumed cell would keep the GPU that it last had
        if options.ray and each.settings.get("workers") == "auto":
            given[each.name]["workers"] = 0  # this machine's cores say nothing of a node's
        if options.ray and re.fullmatch(r"cuda:\d+", str(each.settings.get("device"))):
            given[each.name]["device"] = "cuda"  # Ray shows a task only the one that it was given
    checked = _check_all(design, given, flags, config["seeds"][0], bool(options.ray))
    for each in design.conditions if design.pipeline != LINEAGES else ():
        begun = (folder.path / "cells" / each.folder).glob("seed-*")
        given[each.name] = (
            _older_defaults(design.pipeline, sorted(begun), checked[each.name]) | given[each.name]
        )
    processes, shapes = _processes(options, list(checked.values())), {}
    for name, own in checked.items():
        device = given[name]["device"]
        shapes[name] = (
            largest_batch(own.batch_memory, options, processes),
            design.pipeline,
            _cpus(own),
            ":" not in device and wants_gpu(device, own.weights),
        )
    cells = [
        Cell(c.name, seed, given[c.name], folder.path / "cells" / c.folder / f"seed-{seed}", *shapes[c.name])
        for seed in config["seeds"]
        for c in design.conditions
    ]
    return cells, processes, torch.cuda.device_count()


def _older_defaults(pipeline: str, cells: list[Path], checked: Checked) -> Values:
    """Where a single agent's begun `cells` differ from a new one, so that added seeds can match them."""
    resolve = resolver(pipeline)
    own = names_in(RunSettings, MachineSettings, WandbSettings) - {"evaluate_every"} | {*resolve.code}
    for cell in cells:
        with suppress(InputError):  # a damaged cell is reported when it is resumed
            stored = flatten(build(resolve.kind, resolve.stored(RunFolder(cell), {"allow_import": True})))
            new = flatten(checked.settings)
            return {name: value for name, value in stored.items() if name not in own and value != new[name]}
    return {}


def largest_batch(memory_each: int | None, options: Options, processes: int) -> int:
    from experiment.core.machine import available_memory

    if options.batch is not None and options.batch < 1:
        raise InputError(f"--batch must be 1 or more, not {options.batch}.")
    if memory_each is None:
        return 1
    spare = available_memory() / processes - _MEMORY_PER_PROCESS / 2
    return options.batch or max(1, min(_BATCH, int(spare / memory_each)))


def _check_all(
    design: Design, given: dict[str, Values], flags: Values, seed: int, on_ray: bool
) -> dict[str, Checked]:
    """A shared setting may well do nothing in a control, so that alone is no cause for a warning."""
    checked, idle = {}, defaultdict[tuple[str, str], list[Condition]](list)
    for condition in design.conditions:
        own = given[condition.name] | {"seed": seed}
        if on_ray and own["device"] in ("auto", "cuda", "mps"):
            own["device"] = "cpu"  # the nodes' devices are not this machine's
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", IdleSetting)
            checked[condition.name] = _checked(design, condition, own, flags)
        for each in caught:
            if not isinstance(each.message, IdleSetting):
                warnings.warn(each.message, stacklevel=1)
            elif each.message.name in condition.settings:
                idle[each.message.name, str(each.message)].append(condition)
        check_measured(design.claims, condition.name, checked[condition.name].needs)
    for (name, message), conditions in idle.items():
        chosen = [each for each in conditions if each.settings[name] != design.shared.get(name)]
        if chosen or len(conditions) == len(design.conditions):
            warnings.warn(
                f"In the condition {(chosen or conditions)[0].name!r} of {design.path}: {message}",
                stacklevel=1,
            )
    return checked


def _checked(design: Design, condition: Condition, settings: Values, flags: Values) -> Checked:
    try:
        resolver(design.pipeline).check_imports(condition.settings, flags, "The file")
        checked = check(design.pipeline, settings)
        check_wandb(checked.settings.logging)
        return checked
    except InputError as error:
        raise InputError(f"Condition {condition.name!r} of {design.path} cannot run. {error}") from None


def _cpus(checked: Checked) -> int:
    """Workers step while their run's threads wait, so the two share cores."""
    from experiment.core.machine import choose_workers

    machine: Any = checked.settings.machine
    return max(machine.threads, choose_workers(machine))


def _processes(options: Options, conditions: list[Checked]) -> int:
    from experiment.core.machine import available_cores, available_memory

    if options.processes is None:
        memory = _MEMORY_PER_PROCESS + _BYTES_PER_WEIGHT * max(each.weights for each in conditions)
        return max(1, min(available_cores() // max(map(_cpus, conditions)), int(available_memory() / memory)))
    if not 1 <= options.processes <= 1024:
        raise InputError(f"--processes must be from 1 to 1024, not {options.processes}.")
    return options.processes
