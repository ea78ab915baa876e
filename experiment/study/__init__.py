"""Conditions x seeds from one file: `python -m experiment.study FILE`."""

import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any

from analysis.core.command import command_name
from analysis.core.errors import InputError
from analysis.core.stored import WAITING
from experiment.core.command import command_line, read_options
from experiment.core.importing import call_with
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, flag
from experiment.core.terminal import say
from experiment.iterated.own_code import as_data
from experiment.study.cells import Outcome, run_locally
from experiment.study.cluster import connected, run_on_cluster
from experiment.study.design import Design, read_design, shipped_studies
from experiment.study.options import Options
from experiment.study.preparing import MODULE, prepare, with_stored_claims
from experiment.study.robustness import draw_lines, prepare_set_ups

__all__ = ["run_study"]


def run_study(file: str | Path | Mapping[str, Any], **options: Any) -> Path:
    """Run a study, and return its folder. `options` are the command's flags, with underscores.

    `file` is a TOML file, the name of a shipped study, or a dict in the shape of such a file. In a dict, a
    setting that takes code takes the function or class itself, even from a notebook or a script.
    """
    is_dict, seeds = isinstance(file, Mapping), as_data(options.pop("seeds", ()), "seeds")
    given = call_with(Options, "The study", "" if is_dict else str(file), seeds=seeds, **options)
    return _run(read_design(file if is_dict else given.file), given, command="experiment.study.run_study()")


def _run(design: Design, options: Options, command: str) -> Path:
    name = design.path.stem if isinstance(design.path, Path) else "study"
    folder = RunFolder(Path(options.out)) if options.out else RunFolder.named(name)
    design = with_stored_claims(design, folder, options)
    study = prepare(design, folder, options, command)
    studies = [study, *prepare_set_ups(design, study, options)]
    cells = [cell for each in studies for cell in each.cells]
    for line in draw_lines(study, options):
        say(line)
    if options.dry_run:
        from experiment.iterated.link_generation import request_lines

        for cell in cells:
            say(f"{cell.name}: {'finished' if cell.finished else 'to run'}")
        for line in request_lines(sum(cell.requests for cell in cells if not cell.finished)):
            say(line)
        return folder.path

    from analysis.report import write_study

    with connected(options.ray) if options.ray else nullcontext(), folder.claimed(options.resume):
        for each in studies:
            each.folder.path.mkdir(parents=True, exist_ok=True)
            each.folder.write_json("config.json", each.config)
        pending, processes = [cell for cell in cells if not cell.finished], min(s.processes for s in studies)
        where = "on Ray" if options.ray else f"in {processes} process{'es' * (processes > 1)}"
        say(f"{len(pending)} of {len(cells)} cells to run, {where}, for {folder.path}")
        with closing(
            run_on_cluster(pending) if options.ray else run_locally(pending, processes, study.gpus)
        ) as outcomes:
            try:
                failures = _follow(outcomes, len(pending), [each.folder for each in studies], options)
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


def _follow(batches: Iterator[list[Outcome]], count: int, folders: list[RunFolder], options: Options) -> int:
    """Show each outcome, and keep the summaries up to date. Returns how many cells failed.

    The `folders` are the study's, and then those of its set-ups.
    """
    summaries: list[Values] = [{"status": "running", "failures": []} for _ in folders]
    started, status, done, waits = time.monotonic(), "failed", 0, False
    try:
        for folder, summary in zip(folders, summaries, strict=True):
            folder.write_json("summary.json", summary)
        for outcomes in filter(None, batches):
            before, done = done, done + len(outcomes)  # a batch's cells end together, and share one estimate
            left = timedelta(seconds=round((time.monotonic() - started) / done * (count - done)))
            for number, (cell, error) in enumerate(outcomes, before + 1):
                if error:
                    summary = summaries[cell.set_up]
                    summary["failures"].append(
                        {"condition": cell.condition, "seed": cell.seed, "error": error}
                    )
                    folders[cell.set_up].write_json("summary.json", summary)
                outcome = f"failed. {error}" if error else "finished."
                if not error and cell.is_waiting:
                    waits, outcome = True, f"waits for a person. The lesson is in {cell.folder / 'links'}"
                say(f"[{number}/{count}, {left} left] {cell.name}: {outcome}")
        if waits:
            say(f"Put each file of answers beside its lesson. To continue: {_resuming(folders[0], options)}")
        else:
            _judge(folders[0], summaries)
        status = WAITING if waits else "finished"
    except KeyboardInterrupt:
        status = "interrupted"
        say(f"Stopped. To continue: {_resuming(folders[0], options)}")
        say(f"For the results so far: {command_name('analysis.report')} {shlex.quote(str(folders[0].path))}")
        raise
    finally:
        failed = [len(summary["failures"]) for summary in summaries]
        failed[0] = sum(failed)  # a study has not finished while one of its set-ups has not
        for folder, summary, failures in reversed(list(zip(folders, summaries, failed, strict=True))):
            summary["status"] = "failed" if failures and status == "finished" else status
            folder.write_json("summary.json", summary)
    return failed[0]


def _judge(folder: RunFolder, summaries: list[Values]) -> None:
    """Say the verdicts, and add them to the `summaries` of the study in this `folder` and of its set-ups."""
    from analysis import load_study
    from analysis.report.robustness import robustness_sentences
    from analysis.report.study_findings import claim_sentences
    from analysis.runs.robustness import robustness_of

    study = load_study(folder.path)
    claims, sentences = study.claims.to_dict("records"), claim_sentences(study)
    if robustness := robustness_of(study):
        for claim, tally in zip(claims, robustness.claims.to_dict("records"), strict=True):
            claim |= tally
        for number, set_up in robustness.studies.items():
            summaries[number]["claims"] = set_up.claims.to_dict("records")
        sentences += robustness_sentences(robustness)
    summaries[0]["claims"] = claims
    for sentence in sentences:
        say(sentence)


def _resuming(folder: RunFolder, options: Options) -> str:
    if not options.file:
        return f"call run_study again, with resume=True and out={str(folder.path)!r}"
    again = [*command_name(MODULE).split(), options.file, "--resume", "--out", str(folder.path)]
    again += [
        flag(name)
        for name in ("allow_import", "allow_changed_code", "cell_reports")
        if getattr(options, name)
    ]
    again += [f"{flag(name)}={value}" for name in ("ray", "wandb") if (value := getattr(options, name))]
    return shlex.join(again)


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options(MODULE, Options, argv)
    if options.list:
        say(shipped_studies())
    elif options.file:
        _run(read_design(options.file), options, command_line(MODULE, argv))
    else:
        raise InputError("Name a study: a TOML file, or one of those that --list shows.")
