"""Damage is noticed and never spreads, and nothing outside a run's own files stops it."""

import csv
import errno
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import analysis
from analysis import InputError
from analysis.core import checksums, stored
from analysis.report import write_report
from benchmarks import damage, kills
from experiment.core import locking, run_folder
from experiment.core.checkpoints import DamagedCheckpoint, load_checkpoint
from experiment.core.log_files import LogFiles
from experiment.core.run_folder import RunFolder
from experiment.iterated import train

SMOKE = {"preset": "smoke", "steps": 4, "evaluation_episodes": 10, "report": False}


def test_each_kind_of_file_is_mended_refused_or_named(tmp_path, monkeypatch):
    """`benchmarks.damage` tries every file, in more kinds of run, and with the report."""
    monkeypatch.setattr(damage, "write_report", lambda runs: None)
    monkeypatch.setitem(
        damage.RUNS, "walking", ("iterated", {"steps": 2, "report": False}, {"generations": 3})
    )
    expected = {
        ("config.json", "changed"): "refused",
        ("summary.json", "changed"): "refused",
        ("summary.json", "deleted"): "refused",
        ("checksums.json", "halved"): "the same, with a message",
        ("checkpoints/generation-002.safetensors", "changed"): "the same, with a message",
        ("transcripts/generation-001.words.json", "changed"): "the same, with a message",
        ("metrics.csv", "deleted"): "the same",
        **{("metrics.jsonl", harm): "the same, with a message" for harm in damage.HARMS},
    }
    found = damage.trials("walking", tmp_path, lambda *case: case in expected)
    assert {(name, harm): verdict for name, harm, verdict in found} == expected


def test_no_changed_byte_of_a_checkpoint_gives_other_weights(tmp_path):
    path = train(out=tmp_path, generations=1, **SMOKE) / "checkpoints/generation-001.safetensors"
    whole, (weights, _) = path.read_bytes(), load_checkpoint(path)
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            found = load_checkpoint(path)[0]
        except InputError:
            continue
        assert found.keys() == weights.keys() and all(found[name].equal(weights[name]) for name in found)
    path.write_bytes(whole[:-1000] + bytes(1000))
    with pytest.raises(DamagedCheckpoint):
        train(out=tmp_path, resume=True, generations=2)


def test_a_run_without_checksums_still_has_its_log_mended(stored_run):
    before = kills.rows(stored_run)
    (stored_run / "metrics.jsonl").unlink()
    train(out=stored_run, resume=True, report=False)
    assert kills.rows(stored_run) == before and not checksums.faults(stored_run)


@pytest.mark.parametrize("name", checksums.LOGS)
def test_a_log_that_is_deleted_during_training_comes_back(name, tmp_path, monkeypatch):
    append = LogFiles.append

    def after_a_slip(files, row):
        if row.get("charts/update") == 6:
            (tmp_path / name).unlink()
        append(files, row)

    monkeypatch.setattr(LogFiles, "append", after_a_slip)
    run = train(out=tmp_path, **SMOKE)
    assert len(kills.rows(run)) == 8 and not kills.log_faults(run) and not checksums.faults(run)


def test_lost_transcripts_are_made_again_as_they_were(tmp_path):
    run = train(out=tmp_path, population=2, **SMOKE)
    before = damage.files(run / "transcripts")
    for name in before:
        (run / "transcripts" / name).unlink()
    train(out=run, resume=True)
    assert damage.files(run / "transcripts") == before and len(before) == 6 and not checksums.faults(run)


def test_a_report_of_changed_numbers_says_so_and_spares_the_whole_one(tmp_path):
    whole = write_report([train(out=tmp_path, generations=1, **SMOKE)]).read_bytes()
    summary = tmp_path / "summary.json"
    summary.write_bytes(summary.read_bytes().replace(b"\n", b"\r\n"))
    assert not checksums.faults(tmp_path)
    summary.write_text(summary.read_text().replace('"step": 256', '"step": 356'))
    with pytest.warns(checksums.DamageWarning, match="summary.json"):
        page = write_report([tmp_path])
    assert page.name == "report-with-gaps.html" and "summary.json is damaged" in page.read_text()
    assert (tmp_path / "report.html").read_bytes() == whole
    (tmp_path / "checksums.json").unlink()  # as the message offers
    assert analysis.load_run(tmp_path).generations["step"].tolist() == [356]


def test_writes_that_fail_again_and_again_leave_no_false_alarm(tmp_path, monkeypatch):
    folder, write = RunFolder(tmp_path), run_folder.write_atomically
    folder.write("summary.json", b"first")

    def full_disk(path, content):
        if path.name == "summary.json":
            raise OSError(errno.ENOSPC, "full")
        write(path, content)

    monkeypatch.setattr(run_folder, "write_atomically", full_disk)
    for attempt in range(4):
        with pytest.raises(OSError, match="full"):
            folder.write("summary.json", bytes([attempt]))
    assert not checksums.faults(tmp_path)


def test_an_extended_lineage_has_the_early_scores_of_an_unbroken_one(tmp_path):
    settings = {**SMOKE, "early_evaluation_episodes": 4}
    unbroken = train(out=tmp_path / "unbroken", generations=3, **settings)
    extended = train(
        out=train(out=tmp_path / "extended", generations=2, **settings), resume=True, generations=3
    )
    assert damage.outcome(extended) == damage.outcome(unbroken)
    assert damage.files(extended / "transcripts") == damage.files(unbroken / "transcripts")


def test_training_goes_on_when_nobody_reads_its_output(tmp_path):
    flags = f"--preset smoke --steps 2 --no-report --resume --out {tmp_path}/run".split()
    command = [sys.executable, "-m", "experiment.iterated", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and analysis.load_run(tmp_path / "run").status == "finished"


def test_a_spreadsheet_that_holds_the_csv_log_only_delays_it(tmp_path, monkeypatch, capsys):
    opening, replacing, refusals = Path.open, Path.replace, iter(range(4))

    def refuse(path, writes):
        if path.name == "metrics.csv" and writes and path.exists() and next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "The process cannot access the file")

    monkeypatch.setattr(
        Path,
        "open",
        lambda path, mode="r", *more, **named: (
            refuse(path, mode == "a") or opening(path, mode, *more, **named)
        ),
    )
    monkeypatch.setattr(Path, "replace", lambda path, target: refuse(target, True) or replacing(path, target))
    run = train(out=tmp_path, generations=5, **SMOKE)
    assert capsys.readouterr().err.count("metrics.csv cannot be written") == 1
    with (run / "metrics.csv").open(newline="") as file:
        assert len(list(csv.DictReader(file))) == len(kills.rows(run)) == 17
    assert not checksums.faults(run)


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_live_run_holds_its_folder_and_a_dead_one_does_not(number, tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(number, "no locks here")

    def second_command():
        with (
            pytest.raises(InputError, match=r"in use by another run, which holds .*\.lease"),
            locking.locked(tmp_path),
        ):
            pass
        refused.append(True)

    monkeypatch.setattr("fcntl.flock", unsupported)
    monkeypatch.setattr(locking, "_LEASE_SECONDS", 1.0)
    refused, lease = [], tmp_path / locking.LEASE
    with locking.locked(tmp_path):
        (thread := threading.Thread(target=second_command)).start()
        thread.join()
        left = lease.read_text()
    lease.write_text(left.replace("host=", "host=another-node"))  # as a kill there leaves it
    with locking.locked(tmp_path):
        assert refused and "another-node" not in lease.read_text()


@pytest.mark.parametrize("bug", [TypeError, KeyError, IndexError])
def test_a_bug_in_a_reader_is_not_reported_as_damage(bug, tmp_path):
    (path := tmp_path / "summary.json").write_text('{"format": 3}')
    with pytest.raises(bug), stored.reading(path):
        raise bug


@pytest.mark.parametrize(
    "text",
    ["[3]", "{}", '{"format": "3", "status": ""}', '{"format": 3}', pytest.param("[" * 10**5, id="deep")],
)
def test_a_document_of_the_wrong_shape_is_reported_as_damage(text, tmp_path):
    (path := tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=r"summary\.json is damaged"):
        stored.read_stored_json(path, "status")
