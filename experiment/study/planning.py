"""From a study's conditions to its cells: checked, and shared out over the machine."""

import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES
from experiment.core.migration import DEFAULTS, study_defaults
from experiment.core.resolving import IN_STUDY, refuse_idle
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
from experiment.iterated.inputs import Inputs, using_inputs
from experiment.iterated.settings import OUR_REFERENTS
from experiment.study.cells import Cell
from experiment.study.claims import check_measured
from experiment.study.design import Condition, Design
from experiment.study.options import Options
from experiment.study.pipelines import Checked, check, resolver
from experiment.study.sizes import common_size, evened_settings

_MEMORY_PER_PROCESS, _BYTES_PER_WEIGHT = 1e9, 16  # with its gradient and moments
_BATCH = 16  # more lineages at once are no faster on a CPU


def cell_defaults(config: Values, resumed: bool) -> Values:
    """A study keeps the defaults that it began with, for seeds and conditions that are added too."""
    common = {"report": False, IN_STUDY: {"defaults": study_defaults(config), "resumed": resumed}}
    is_lineage = config.get("pipeline", LINEAGES) == LINEAGES
    return common | ({"early_evaluation_episodes": 200} if is_lineage else {})


def plan_cells(
    design: Design, config: Values, folder: RunFolder, options: Options, is_set_up: bool = False
) -> tuple[list[Cell], int, int]:
    """The cells, and the processes and GPUs of this machine that they may use.

    The `config` gains the `size` whose defaults the conditions share, unless it has one.
    """
    import torch

    from experiment.core.machine import wants_gpu

    resumed = options.resume and folder.holds_run
    stored = folder.read_json("config.json", "conditions")["conditions"] if resumed else []
    is_old = resumed or (is_set_up and study_defaults(config) < DEFAULTS)
    given = {each.name: _cell_flags(each.settings, config, is_old, options) for each in design.conditions}
    begun = {c.name: sorted((folder.path / "cells" / c.folder).glob("seed-*")) for c in design.conditions}
    trials = {name: _trial_flags(own, config["seeds"][0], bool(options.ray)) for name, own in given.items()}
    checked = _check_all(design, trials, begun)
    if not is_set_up:  # a set-up may lack the conditions that use a shared setting
        _check_effects(design, checked, [each["name"] for each in stored])
    if design.pipeline != LINEAGES:
        given = {
            name: _older_defaults(design.pipeline, begun[name], checked[name]) | own
            for name, own in given.items()
        }
    elif study_defaults(config) >= 3:
        config["size"] = common_size([each.size for each in checked.values()]) | config.get("size", {})
        for each in design.conditions:
            evened, checked[each.name] = _evened(
                design, each, trials[each.name], checked[each.name], config["size"]
            )
            given[each.name] |= evened
    processes, cells = _processes(options, list(checked.values())), []
    for each in design.conditions:
        own, flags, place = checked[each.name], given[each.name], folder.path / "cells" / each.folder
        batch = largest_batch(own.batch_memory, options, processes)
        any_gpu = ":" not in flags["device"] and wants_gpu(flags["device"], own.weights)
        shared = batch, design.pipeline, _cpus(own), any_gpu, own.inputs, own.requests
        cells += [Cell(each.name, seed, flags, place / f"seed-{seed}", *shared) for seed in config["seeds"]]
    cells.sort(key=lambda cell: config["seeds"].index(cell.seed))
    return cells, processes, torch.cuda.device_count()


def check_condition(design: Design, config: Values, options: Options) -> Checked:
    """Fails if the one condition of the `design` could not start in the study of this `config`."""
    (condition,) = design.conditions
    given = _cell_flags(condition.settings, config, study_defaults(config) < DEFAULTS, options)
    trial = _trial_flags(given, config["seeds"][0], bool(options.ray))
    return _check_all(design, {condition.name: trial}, {condition.name: []})[condition.name]


def _cell_flags(settings: Values, config: Values, resumed: bool, options: Options) -> Values:
    """A condition's `settings`, above the study's defaults and below its flags."""
    flags: Values = settings | {"allow_import": options.allow_import}
    flags |= {"report": True} if options.cell_reports else {}
    flags |= {"wandb": options.wandb} if options.wandb else {}
    flags.setdefault("device", "auto")  # or a resumed cell would keep the GPU that it last had
    if options.ray and flags.get("workers") == "auto":
        flags["workers"] = 0  # this machine's cores say nothing of a node's
    if options.ray and re.fullmatch(r"cuda:\d+", str(flags["device"])):
        flags["device"] = "cuda"  # Ray shows a task only the one that it was given
    if isinstance(referents := flags.get("referents"), str) and referents not in OUR_REFERENTS:
        flags["referents"] = str(Path(referents).resolve())  # a node has another working folder
    outside = from_environment() if flags.get("wandb", "disabled") != "disabled" else {}
    return cell_defaults(config, resumed) | {"wandb_group": config["name"]} | outside | flags


def _older_defaults(pipeline: str, cells: list[Path], checked: Checked) -> Values:
    """Where a single agent's begun `cells` differ from a new one, so that added seeds can match them."""
    resolve = resolver(pipeline)
    own = names_in(RunSettings, MachineSettings, WandbSettings) - {"evaluate_every"} | {*resolve.code}
    for cell in cells:
        with suppress(InputError):  # a damaged cell is reported when it is resumed
            stored = flatten(build(resolve.kind, resolve.stored(RunFolder(cell), {"allow_import": True})))
            new = flatten(checked.resolved.settings)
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


def _trial_flags(given: Values, seed: int, on_ray: bool) -> Values:
    """Those with which a condition is checked on this machine, whose devices are not the nodes'."""
    is_remote = on_ray and given["device"] in ("auto", "cuda", "mps")
    return given | {"seed": seed} | ({"device": "cpu"} if is_remote else {})


def _stored_inputs(cells: list[Path]) -> Inputs | None:
    """Those of a condition's begun `cells`. Seeds that are added get the same, however files are read now."""
    for cell in cells:
        with suppress(InputError):  # a damaged cell is reported when it is resumed
            return Inputs.stored_in(cell)
    return None


def _evened(
    design: Design, condition: Condition, trial: Values, checked: Checked, size: Values
) -> tuple[Values, Checked]:
    """The settings that give a condition the defaults of the study's `size`, and its check with them."""
    # Its first check has given any warnings.
    with warnings.catch_warnings(action="ignore"), using_inputs(checked.inputs), design.naming(condition):
        evened = evened_settings(trial, checked.size, size)
        return evened, check(design.pipeline, trial | evened) if evened else checked


def _check_all(design: Design, trials: dict[str, Values], begun: dict[str, list[Path]]) -> dict[str, Checked]:
    checked = {}
    for condition in design.conditions:
        inputs = _stored_inputs(begun[condition.name]) if design.pipeline == LINEAGES else None
        with design.naming(condition), using_inputs(inputs):
            checked[condition.name] = check(design.pipeline, trials[condition.name])
            check_wandb(checked[condition.name].resolved.settings.logging)
        check_measured(design.claims, condition.name, checked[condition.name].needs)
    return checked


def _check_effects(design: Design, checked: dict[str, Checked], stored: Collection[str]) -> None:
    """A setting may do nothing in a control, if another condition has the same value and uses it.

    The conditions that a resumed study has `stored` were accepted when it began.
    """
    used = [
        (name, value)
        for each in design.conditions
        for name, value in each.settings.items()
        if name not in checked[each.name].resolved.idle
    ]
    for each in design.conditions:
        unused = [name for name, value in each.settings.items() if (name, value) not in used]
        with design.naming(each):
            refuse_idle(checked[each.name].resolved.ignored(() if each.name in stored else unused))


def _cpus(checked: Checked) -> int:
    """Workers step while their run's threads wait, so the two share cores."""
    from experiment.core.machine import choose_workers

    machine: Any = checked.resolved.settings.machine
    return max(machine.threads, choose_workers(machine))


def _processes(options: Options, conditions: list[Checked]) -> int:
    from experiment.core.machine import available_cores, available_memory

    if options.processes is None:
        memory = _MEMORY_PER_PROCESS + _BYTES_PER_WEIGHT * max(each.weights for each in conditions)
        return max(1, min(available_cores() // max(map(_cpus, conditions)), int(available_memory() / memory)))
    if options.processes not in range(1, 1025):
        raise InputError(f"--processes must be from 1 to 1024, not {options.processes!r}.")
    return options.processes
