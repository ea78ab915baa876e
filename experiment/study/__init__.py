"""Conditions x seeds from one file: `python -m experiment.study FILE`."""

import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from analysis.core import checksums
from analysis.core.command import command_name
from analysis.core.errors import InputError
from analysis.core.limits import CELLS
from analysis.core.stored import LINEAGES
from experiment.core.command import command_line, read_options
from experiment.core.importing import using_code
from experiment.core.migration import DEFAULTS
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, flag
from experiment.core.terminal import say
from experiment.iterated.inputs import READING_SETTINGS
from experiment.study.cells import Outcome, run_locally
from experiment.study.claims import check_own_measures, check_unchanged
from experiment.study.cluster import connected, run_on_cluster
from experiment.study.design import Design, check_seeds, read_design, shipped_studies
from experiment.study.options import Options
from experiment.study.own_code import Parcel, measures_of, recorded_code, with_code
from experiment.study.pipelines import resolver
from experiment.study.planning import cell_defaults, plan_cells

__all__ = ["run_study"]

_MODULE = "experiment.study"


def run_study(file: str | Path | Mapping[str, Any], **options: Any) -> Path:
    """Run a study, and return its folder. `options` are the command's flags, with underscores.

    `file` is a TOML file, the name of a shipped study, or a dict in the shape of such a file. In a dict, a
    setting that takes code takes the function or class itself, even from a notebook or a script.
    """
    given = Options("" if isinstance(file, Mapping) else str(file), **options)
    return _run(read_design(file), given, command="experiment.study.run_study()")


def _run(design: Design, options: Options, command: str) -> Path:
    name = design.path.stem if isinstance(design.path, Path) else "study"
    folder = RunFolder(Path(options.out)) if options.out else RunFolder.named(name)
    before = _stored_config(folder, design, options)
    design, codes = with_code(design, before, folder, options)
    measures = {each.name: measures_of(each.settings, codes) for each in design.conditions}
    check_own_measures(design.claims, measures, design.pipeline)
    parcels = Parcel.of_each(design, codes, options.allow_changed_code)
    with using_code(codes):
        config = _config(design, before, folder, options, command) | recorded_code(design, codes, before)
        cells, processes, gpus = plan_cells(design, config, folder, options)
    cells = [replace(cell, code=parcels.get(cell.condition)) for cell in cells]
    if options.dry_run:
        for cell in cells:
            say(f"{cell.condition}, seed {cell.seed}: {'finished' if cell.finished else 'to run'}")
        return folder.path

    from analysis.report import write_study

    with connected(options.ray) if options.ray else nullcontext(), folder.claimed(options.resume):
        folder.write_json("config.json", config)
        pending = [cell for cell in cells if not cell.finished]
        where = "on Ray" if options.ray else f"in {processes} process{'es' * (processes > 1)}"
        say(f"{len(pending)} of {len(cells)} cells to run, {where}, for {folder.path}")
        with closing(
            run_on_cluster(pending) if options.ray else run_locally(pending, processes, gpus)
        ) as outcomes:
            try:
                failures = _follow(outcomes, len(pending), folder, options)
            except OSError as error:
                error.add_note(f"What was finished is stored. To continue: {_resuming(folder, options)}")
                raise
        report = write_study(folder.path)
        table = report.with_name(report.stem.replace("report", "results") + ".csv")
        say(f"The results are in {table}, and the report is {report}")
    if failures:
        raise InputError(
            f"{failures} of {len(cells)} cells failed, as listed above. --resume tries them again."
        )
    return folder.path


def _config(design: Design, before: Values, folder: RunFolder, options: Options, command: str) -> Values:
    """The study's config.json. A resumed study may gain seeds and conditions, but keeps those it has."""
    seeds = check_seeds(options.seeds, "--seeds") or design.seeds
    conditions = [{"name": c.name, "folder": c.folder, "settings": c.settings} for c in design.conditions]
    inputs = {c.name: fingerprint for c in design.conditions if (fingerprint := c.fingerprint)}
    config: Values = {
        "module": _MODULE,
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
    }


def _stored_config(folder: RunFolder, design: Design, options: Options) -> Values:
    """The config.json of the study to resume. Empty for a new one."""
    if options.resume and options.out is None:
        raise InputError("--resume needs --out, the folder of the study to continue.")
    if not (options.resume and folder.holds_run):
        return {}
    if fault := checksums.fault(folder.path, "config.json"):
        raise InputError(fault)
    if folder.read_json("config.json", "module")["module"] != _MODULE:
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
                f"The graph or the referents of the condition {name!r} have changed or moved. "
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
                say(f"[{number}/{count}, {left} left] {name}: {outcome}")
        study = load_study(folder.path)
        verdicts["claims"] = study.claims.to_dict("records")
        for sentence in claim_sentences(study):
            say(sentence)
        status = "failed" if failures else "finished"
    except KeyboardInterrupt:
        status = "interrupted"
        say(f"Stopped. To continue: {_resuming(folder, options)}")
        say(f"For the results so far: {command_name('analysis.report')} {shlex.quote(str(folder.path))}")
        raise
    finally:
        folder.write_json("summary.json", {"status": status, "failures": failures, **verdicts})
    return len(failures)


def _resuming(folder: RunFolder, options: Options) -> str:
    if not options.file:
        return f"call run_study again, with resume=True and out={str(folder.path)!r}"
    again = [*command_name(_MODULE).split(), options.file, "--resume", "--out", str(folder.path)]
    again += [
        flag(name)
        for name in ("allow_import", "allow_changed_code", "cell_reports")
        if getattr(options, name)
    ]
    again += [f"{flag(name)}={value}" for name in ("ray", "wandb") if (value := getattr(options, name))]
    return shlex.join(again)


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options(_MODULE, Options, argv)
    if options.list:
        say(shipped_studies())
    elif options.file:
        _run(read_design(options.file), options, command_line(_MODULE, argv))
    else:
        raise InputError("Name a study: a TOML file, or one of those that --list shows.")
