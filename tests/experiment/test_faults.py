"""What can go wrong while a command trains. `benchmarks/kills.py` adds kills at random moments."""

import contextlib
import errno
import importlib
import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
import torch

from analysis.core.errors import InputError
from benchmarks.kills import log_faults
from experiment.core import builder, recorder
from experiment.core.checkpoints import load_checkpoint
from experiment.core.command import launch
from experiment.core.run_folder import RunFolder
from experiment.study import run_study
from learners.core.optimiser import Microbatches

ROOT = Path(__file__).parents[2]
# Two stages of three updates each, after any that train nothing.
ROUNDS = "--worlds 2 --rollout-steps 8 --frames 96 --evaluate-every 3 --evaluation-episodes 2"
ROUNDS += " --epochs 1 --minibatches 1"
FLAGS = {
    "iterated": "--first-updates 3 --later-updates 3 --steps 5 --evaluation-episodes 10",
    "grid": f"{ROUNDS} --env-args max_steps=10",
    "llm": f"{ROUNDS} --env-args max_steps=6 --cloning-frames 0 --probes none",
    "text_gym": f"{ROUNDS} --validation-episodes 0",
    "social": f"{ROUNDS} --env-args max_steps=10",
}
every_command = pytest.mark.parametrize("name", FLAGS)


@pytest.fixture
def command(tmp_path, monkeypatch, name):
    """Runs the command as its module does. Returns the exit status, which is the message if it fails."""
    monkeypatch.setenv("HOME", str(tmp_path))
    handler, method = signal.getsignal(signal.SIGTERM), multiprocessing.get_start_method()

    def run(*more):
        flags = ["--preset", "smoke", *FLAGS[name].split(), "--no-report", "--out", str(tmp_path / "run")]
        try:
            with contextlib.redirect_stderr(io.StringIO()) as errors:
                launch(partial(importlib.import_module(f"experiment.{name}").main, [*flags, *more]))
        except SystemExit as ending:
            sys.stderr.write(errors.getvalue())
            return errors.getvalue() if ending.code == 1 else ending.code

    yield run
    signal.signal(signal.SIGTERM, handler)
    multiprocessing.set_start_method(method, force=True)


@pytest.fixture
def at_update(monkeypatch):
    """Calls `fault()` once, before the update with this number. Returns the updates that began."""

    def plant(number, fault):
        begun, seeding = [], builder.BatchRNG

        def faulty(*arguments):
            begun.append(None)
            if len(begun) == number:
                fault()
            return seeding(*arguments)

        monkeypatch.setattr(builder, "BatchRNG", faulty)
        return begun

    return plant


def status(run):
    return json.loads((run / "summary.json").read_text())["status"]


def checkpoints(run):
    return {path: path.read_bytes() for path in sorted(run.glob("checkpoints/*-0*"))}


def assert_resumes(command, run):
    finished = checkpoints(run)
    assert finished and command("--resume", "--workers", "0") == 0
    assert status(run) == "finished" and log_faults(run) == []
    assert finished.items() <= checkpoints(run).items() and not list(run.rglob("*.partial"))


@every_command
def test_sigterm_keeps_every_update(command, at_update, tmp_path, capsys):
    begun = at_update(4, lambda: signal.raise_signal(signal.SIGTERM))
    assert command() == 143 and status(tmp_path / "run") == "interrupted"
    assert "--resume" in capsys.readouterr().out
    assert_resumes(command, tmp_path / "run")
    assert len(begun) == 6


@pytest.mark.parametrize("name", ["iterated"])
def test_sigterm_to_the_workers_too_still_ends_in_a_checkpoint(command, at_update, tmp_path):
    def signal_all():
        multiprocessing.active_children()[0].terminate()
        signal.raise_signal(signal.SIGTERM)

    at_update(2, signal_all)
    assert command("--workers", "1") == 143
    assert load_checkpoint(tmp_path / "run/checkpoints/unfinished.safetensors")[1]["updates"] == 2


@pytest.mark.parametrize("name", ["iterated"])
def test_a_stop_on_a_generations_last_update_lets_it_finish(command, at_update, tmp_path):
    at_update(3, lambda: signal.raise_signal(signal.SIGINT))
    assert command("--report") == 130 and (tmp_path / "run/media/generation-001.raster.png").exists()


@pytest.mark.parametrize("name", ["iterated"])
def test_a_second_ctrl_c_stops_at_once(command, at_update, tmp_path):
    at_update(4, lambda: [signal.raise_signal(signal.SIGINT) for _ in range(2)])
    assert command() == 130 and not (tmp_path / "run/checkpoints/unfinished.safetensors").exists()
    assert_resumes(command, tmp_path / "run")


@every_command
def test_a_full_disk(command, at_update, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    log = tmp_path / "run/metrics.jsonl"
    # No file may grow past this size, so the next row of the log is cut short.
    at_update(5, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 9, limits[1])))
    try:
        message = command()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "disk space" in message and "--resume" in message
    assert_resumes(command, tmp_path / "run")


@every_command
def test_a_folder_that_turns_read_only(command, at_update, tmp_path, monkeypatch):
    run, opening = tmp_path / "run", Path.open

    def read_only(path, mode="r", *more, **keywords):  # permissions would not stop root
        if path.is_relative_to(run) and "r" not in mode:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return opening(path, mode, *more, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr("experiment.core.command.from_users_code", lambda error: False)  # as `read_only` is
        at_update(5, lambda: patch.setattr(Path, "open", read_only))
        messages = command(), command("--resume")
    assert all("permissions" in message and str(run) in message for message in messages)
    assert_resumes(command, run)


@every_command
def test_a_spawned_worker_that_dies(command, at_update, tmp_path):
    commands = []

    def kill_one():
        workers = multiprocessing.active_children()
        commands.extend(" ".join(psutil.Process(worker.pid).cmdline()) for worker in workers)
        workers[0].kill()

    at_update(5, kill_one)
    message = command("--workers", "2")
    assert "worker process died" in message and "--resume" in message
    assert len(commands) == 2 and all("spawn_main" in each for each in commands)
    assert not multiprocessing.active_children()
    assert_resumes(command, tmp_path / "run")


@every_command
def test_a_truncated_last_checkpoint_is_trained_again(command, tmp_path, capsys):
    run = tmp_path / "run"
    assert command() == 0
    *earlier, (last, whole) = checkpoints(run).items()
    last.write_bytes(whole[: len(whole) // 2])
    assert command("--resume") == 0 and f"{last} is damaged. Falling back" in capsys.readouterr().err
    assert load_checkpoint(last)[0] and log_faults(run) == []
    assert list(checkpoints(run).items())[:-1] == earlier


@every_command
def test_a_second_process_is_turned_away(command, at_update, tmp_path):
    refusals = []
    at_update(5, lambda: refusals.append(command("--resume")))
    assert command() == 0 and "in use" in refusals[0] and log_faults(tmp_path / "run") == []


@pytest.mark.parametrize("name", ["grid"])
def test_rounds_that_another_process_adds_during_start_up_are_kept(command, tmp_path, monkeypatch):
    assert command("--frames", "48") == 0
    claimed = RunFolder.claimed

    def overtaken(folder, resume):
        monkeypatch.setattr(RunFolder, "claimed", claimed)
        assert command("--resume") == 0
        return claimed(folder, resume)

    monkeypatch.setattr(RunFolder, "claimed", overtaken)
    assert "Another process" in command("--resume", "--frames", "48")
    assert len(json.loads((tmp_path / "run/summary.json").read_text())["rounds"]) == 2


@every_command
@pytest.mark.parametrize("update", [5, 6], ids=["seen in the next loss", "on a stage's last update"])
def test_weights_that_turn_nan_are_never_stored(update, command, at_update, tmp_path, monkeypatch):
    def poison():
        def backward(microbatches, *arguments, finding=Microbatches.backward):
            diagnostics = finding(microbatches, *arguments)
            next(w for w in microbatches.network.parameters() if w.grad is not None).grad.fill_(torch.nan)
            return diagnostics

        patch.setattr(Microbatches, "backward", backward)

    with monkeypatch.context() as patch:
        at_update(update, poison)
        message = command("--epochs", "1", "--minibatches", "1")
    assert "no longer finite" in message and status(tmp_path / "run") == "failed"
    stored = [load_checkpoint(path)[0] for path in checkpoints(tmp_path / "run")]
    assert stored and all(tensor.isfinite().all() for each in stored for tensor in each.values())


@pytest.mark.parametrize("name", ["text_gym"])
def test_a_stop_just_after_the_untrained_score_repeats_no_row(command, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(recorder.Recorder, "finish_stage", lambda *arguments: sys.exit("killed"))
        assert command() == "killed"
    assert command("--resume") == 0 and log_faults(tmp_path / "run") == []


@every_command
def test_training_outlives_wandb(command, at_update, tmp_path, capsys):
    def kill_wandb():
        services = (child for child in psutil.Process().children() if child.name() == "wandb-core")
        service = max(services, key=psutil.Process.create_time)  # earlier tests may have left dead ones
        service.kill()

    at_update(2, kill_wandb)
    assert command("--wandb", "offline") == 0 and capsys.readouterr().err.count("wandb failed") == 1
    assert status(tmp_path / "run") == "finished" and log_faults(tmp_path / "run") == []


def test_a_study_whose_whole_job_gets_sigterm_leaves_no_process(tmp_path):
    file, out = tmp_path / "study.toml", tmp_path / "out"
    file.write_text('seeds = [0]\n[conditions.long]\npreset = "smoke"\nlater_updates = 5000\nworkers = 1')
    command = [sys.executable, "-m", "experiment.study", str(file), "--out", str(out)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen(command, cwd=ROOT, text=True, start_new_session=True, **pipes) as process:
        try:
            log = out / "cells/long/seed-0/metrics.jsonl"
            while process.poll() is None and not (log.exists() and '"generation": 2' in log.read_text()):
                time.sleep(0.02)
            with pytest.raises(InputError, match="in use"):
                run_study(file, out=out, resume=True)
            family = process.children(recursive=True)
            os.killpg(process.pid, signal.SIGTERM)
            said, errors = process.communicate(timeout=60)  # returns once all who share its pipes have gone
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 143 and "--resume" in said and "Traceback" not in errors
    assert len(family) >= 2 and status(out) == "interrupted" and checkpoints(log.parent)
