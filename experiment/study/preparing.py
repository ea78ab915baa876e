"""From a design to a study that can start: its config.json and cells, checked against any stored study."""

from dataclasses import dataclass, replace

from analysis.core import checksums
from analysis.core.errors import InputError
from analysis.core.limits import CELLS
from analysis.core.stored import LINEAGES
from experiment.core.help import definition
from experiment.core.importing import using_code
from experiment.core.migration import DEFAULTS
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, declared
from experiment.iterated.inputs import READING_SETTINGS
from experiment.study.cells import Cell
from experiment.study.claims import check_own_measures, check_unchanged, claimed_conditions
from experiment.study.design import SHIPPED, Design, check_seeds
from experiment.study.options import Options
from experiment.study.own_code import Parcel, measures_of, recorded_code, with_code
from experiment.study.pipelines import resolver, settings_of
from experiment.study.planning import cell_defaults, plan_cells

MODULE = "experiment.study"


@dataclass(frozen=True)
class Prepared:
    """A study that can run, and the processes and GPUs of this machine that it may use."""

    folder: RunFolder
    config: Values
    cells: list[Cell]
    processes: int
    gpus: int


def prepare(
    design: Design, folder: RunFolder, options: Options, command: str, inherited: Values | None = None
) -> Prepared:
    """Refuses a study that cannot run, or cannot go on in its `folder`. Nothing is written.

    A set-up of --robustness starts its config with what it has `inherited` from its study.
    """
    before = _stored_config(folder, design, options)
    design, codes = with_code(design, before, folder, options)
    measures = {each.name: measures_of(each.settings, codes) for each in design.conditions}
    check_own_measures(design.claims, measures, design.pipeline)
    parcels = Parcel.of_each(design, codes, options.allow_changed_code)
    with using_code(codes):
        config = _config(design, before, folder, options, command) | recorded_code(design, codes, before)
        config |= inherited if inherited and not before else {}
        cells, processes, gpus = plan_cells(design, config, folder, options, is_set_up=bool(inherited))
    cells = [replace(cell, code=parcels.get(cell.condition)) for cell in cells]
    return Prepared(folder, config, cells, processes, gpus)


def with_stored_claims(design: Design, folder: RunFolder, options: Options) -> Design:
    """A copy of a shipped study goes on without any claim that the study gained after the copy began."""
    if design.path not in SHIPPED.values() or not (before := _stored_config(folder, design, options)):
        return design
    known = {condition["name"] for condition in before["conditions"]}
    claims = [
        claim
        for claim in design.claims
        if claim in before.get("claims", []) or set(claimed_conditions(claim)) - known
    ]
    return replace(design, claims=claims)


def _config(design: Design, before: Values, folder: RunFolder, options: Options, command: str) -> Values:
    """The study's config.json. A resumed study may gain seeds and conditions, but keeps those it has."""
    seeds = check_seeds(options.seeds, "--seeds") or design.seeds
    conditions = [{"name": c.name, "folder": c.folder, "settings": c.settings} for c in design.conditions]
    inputs = {c.name: fingerprint for c in design.conditions if (fingerprint := c.fingerprint)}
    config: Values = {
        "module": MODULE,
        "name": folder.path.resolve().name,
        "command": command,
        "defaults": DEFAULTS,
        "pipeline": design.pipeline,
    }
    if before:
        _check_agreement(config := before, folder, design, conditions, inputs, options)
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
        "definitions": {
            name: definition(settings_of(design.pipeline), name)
            for name in dict.fromkeys(name for each in design.conditions for name in each.settings)
            if name in declared(settings_of(design.pipeline))
        },
    }


def _stored_config(folder: RunFolder, design: Design, options: Options) -> Values:
    """The config.json of the study to resume. Empty for a new one."""
    if options.resume and options.out is None:
        raise InputError("--resume needs --out, the folder of the study to continue.")
    if not (options.resume and folder.holds_run):
        return {}
    if fault := checksums.fault(folder.path, "config.json"):
        raise InputError(fault)
    if folder.read_json("config.json", "module")["module"] != MODULE:
        raise InputError(f"{folder.path} holds a single run, not a study. Choose another --out.")
    config = folder.read_json("config.json", "name", "seeds", "file_seeds", "conditions")
    if config.get("pipeline", LINEAGES) != design.pipeline:
        raise InputError(f"{design.path} has changed its pipeline. Restore it, or choose a new --out.")
    return config


def _check_agreement(
    config: Values,
    folder: RunFolder,
    design: Design,
    conditions: list[Values],
    inputs: Values,
    options: Options,
) -> None:
    """The `design` must still have the conditions, the `inputs` and the claims of the stored `config`."""
    common = cell_defaults(config, resumed=True) | {"allow_import": options.allow_import}
    written = {condition["name"]: condition for condition in conditions}
    for stored in config["conditions"]:
        if _settles_reading(stored, written.get(stored["name"]), folder):
            continue
        if stored not in conditions and not _means_the_same(
            design.pipeline, stored, written.get(stored["name"]), common
        ):
            raise InputError(
                f"{design.path} has changed or lost the condition {stored['name']!r}. "
                "Restore it, or choose a new --out."
            )
    for name, fingerprint in config.get("inputs", {}).items():
        if inputs.get(name) != fingerprint:
            raise InputError(
                f"The graph, the referents or the language of the condition {name!r} have changed or moved. "
                "Restore them, or choose a new --out."
            )
    check_unchanged(design.claims, config, design.path)


def _settles_reading(stored: Values, written: Values | None, folder: RunFolder) -> bool:
    """Whether the `written` condition only adds how to read its files, which a later release may ask for.

    One that has begun keeps what it read, and so loses the addition again.
    """
    if written is None:
        return False
    added = written["settings"].keys() & set(READING_SETTINGS) - stored["settings"].keys()
    rest = {name: value for name, value in written["settings"].items() if name not in added}
    if rest != stored["settings"]:
        return False
    if any((folder.path / "cells" / stored["folder"]).glob("seed-*/config.json")):
        for name in added:
            del written["settings"][name]
    return True


def _means_the_same(pipeline: str, stored: Values, written: Values | None, common: Values) -> bool:
    """Whether two forms of a condition resolve alike, as when one spells out a default."""
    if written is None:
        return False
    resolve, both = resolver(pipeline), [common | each["settings"] for each in (stored, written)]
    # The written condition's code is allowed by now, and the stored one may name no other.
    same = [name for name in resolve.code if stored["settings"].get(name) == written["settings"].get(name)]
    resolve.check_imports(stored["settings"], common | dict.fromkeys(same), "The study")
    return resolve(both[0]) == resolve(both[1])
