"""How `analysis.score` and `analysis.report` end when something other than their input goes wrong."""

import errno
import os
import signal
import subprocess
import sys
import warnings

import pytest

from analysis import score
from analysis.core.command import run_command
from analysis.report import __main__ as report
from analysis.report import writing


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "language.csv"
    path.write_text("forêt,message\n1,a\n2,b\n", encoding="utf-8")
    return str(path)


def raising(error):
    def fail(*_):
        raise error

    return fail


def one_message(errors):
    assert errors.startswith("error: ") and errors.count("\n") == 1
    return errors


@pytest.mark.parametrize(
    ("error", "status", "cause"), [(MemoryError, 1, "out of memory"), (KeyboardInterrupt, 130, "interrupted")]
)
def test_both_commands_end_with_one_message(error, status, cause, monkeypatch, capsys):
    monkeypatch.setattr(score, "read_languages", raising(error))
    monkeypatch.setattr(writing, "load_run", raising(error))
    for command in (score, report):
        try:
            assert command.main(["anything"]) == status
        except KeyboardInterrupt:
            pytest.fail("Ctrl-C was not handled")
        assert cause in one_message(capsys.readouterr().err)


def test_a_request_to_stop_is_a_ctrl_c(monkeypatch):
    before = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(
        score, "read_languages", lambda *_: signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
    )
    assert score.main(["anything"]) == 143
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS], ids=["full", "read-only"])
def test_an_earlier_report_survives_a_failed_write(code, make_agent, monkeypatch, capsys):
    folder = make_agent(successes=[])
    (folder / "metrics.jsonl").write_text("")
    before = writing.write_report([folder]).read_bytes(), set(folder.iterdir())

    def fail_at_last(descriptor):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fail_at_last)
    assert report.main([str(folder)]) == 1
    assert os.strerror(code) in one_message(capsys.readouterr().err)
    assert ((folder / "report.html").read_bytes(), set(folder.iterdir())) == before


def test_a_warning_is_printed_once(monkeypatch):
    shown = []
    monkeypatch.setattr(
        warnings, "showwarning", lambda *given: shown.append(warnings.formatwarning(*given[:4]))
    )

    def work():
        for text in ("twice", "twice", "once"):
            with warnings.catch_warnings(action="always"):
                warnings.warn(text, stacklevel=1)

    assert run_command(work, "") == 0
    assert [line.split()[-1] for line in "".join(shown).splitlines()] == ["twice", "once"]


def test_a_closed_pipe_gets_one_message(table):
    reading, output = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "analysis.score", table]
    finished = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
    os.close(output)
    assert finished.returncode == 1
    assert "Cannot write the output" in one_message(finished.stderr)


def test_a_name_that_the_terminal_cannot_show_is_replaced(table, tmp_path, monkeypatch):
    with (tmp_path / "output").open("w", encoding="ascii") as output:
        monkeypatch.setattr(sys, "stdout", output)
        assert score.main([table]) == 0
    assert "for?t" in (tmp_path / "output").read_text()
