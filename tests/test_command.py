"""The `glossogeny` command, and files of the user's that have the names of our packages."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import glossogeny

ROOT = Path(__file__).parents[1]
PACKAGES = ("analysis", "experiment", "learners", "scenarios")
LEAVES_A_MARK = "open(__file__ + '.ran', 'w').close()\n"
TINY = ["--preset", "smoke", "--generations", "1", "--no-report"]


@pytest.fixture
def script(tmp_path):
    """The script that pip writes for the entry point, in a folder of its own."""
    entry = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["glossogeny"]
    module, function = entry.split(":")
    path = tmp_path / "bin" / "glossogeny"
    path.parent.mkdir()
    path.write_text(f"from {module} import {function}\nif __name__ == '__main__':\n    {function}()\n")
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return tmp_path / "work"


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def hide(folder, name, as_folder=False):
    path = folder / name / "__init__.py" if as_folder else folder / f"{name}.py"
    path.parent.mkdir(exist_ok=True)
    path.write_text(LEAVES_A_MARK)
    return path.parent if as_folder else path


@pytest.mark.quick
def test_the_list_has_every_module_that_can_be_run(monkeypatch, capsys):
    runnable = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__main__")
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        if path.stem == "__main__" or '\nif __name__ == "__main__"' in path.read_text(encoding="utf-8")
    }
    assert {module for module, _ in glossogeny.COMMANDS.values()} == runnable
    monkeypatch.setattr(sys, "argv", ["glossogeny"])
    glossogeny.main()
    assert re.findall(r"^  (\w+) +[A-Z]", capsys.readouterr().out, re.MULTILINE) == list(glossogeny.COMMANDS)


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("itterated", "`glossogeny iterated`?"),
        ("eval", "`glossogeny evaluate`?"),
        ("analysis.score", "`glossogeny score`?"),
        ("--seed", "Start with one of iterated, study"),
        ("", "Start with one of iterated, study"),
    ],
)
def test_a_near_miss_gets_a_suggestion(word, advice, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["glossogeny", word])
    with pytest.raises(SystemExit, match="2"):
        glossogeny.main()
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize("name", glossogeny.COMMANDS)
def test_help_shows_the_command_as_typed_and_needs_no_torch(name, script, folder):
    for package in PACKAGES:
        hide(folder, package)
    result = python("-X", "importtime", script, name, "--help")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and f"usage: glossogeny {name} " in result.stdout
    assert "tyro" in imported and not list(folder.rglob("*.ran"))
    # A lineage's help makes the game, since its size and kind decide the defaults.
    assert "torch" not in imported or name == "iterated"


@pytest.mark.parametrize("typed", ["glossogeny score", "analysis.score", "experiment.evaluate"])
def test_python_m_shows_itself_in_the_usage_line(typed, folder):
    assert f"usage: python -m {typed} " in python("-m", *typed.split(), "--help").stdout


def test_workers_find_the_users_code_and_never_run_a_namesake(script, folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([".", str(ROOT)]))
    for index, package in enumerate(PACKAGES):
        hide(folder, package, as_folder=index % 2)
    (folder / "my_game.py").write_text("from tests.toy_envs import Uneven as parallel_env\n")
    game = ["--scenario", "my_game:parallel_env"]
    trained = python(script, "iterated", *TINY, *game, "--workers", "2", "--out", "run")
    assert trained.returncode == 0, trained.stderr
    assert json.loads((folder / "run/config.json").read_text())["command"].startswith("glossogeny iterated -")

    (folder / "idea.py").write_text("def kl(interaction):\n    return interaction.logits.square().mean()\n")
    with_loss = python(
        script, "iterated", *TINY, "--scenario", "signalling", "--losses", "idea:kl", "--out", "kl"
    )
    assert with_loss.returncode == 0, with_loss.stderr

    settings = "preset = 'smoke'\ngenerations = 1\nscenario = 'my_game:parallel_env'"
    (folder / "mine.toml").write_text(f"seeds = [0]\n[settings]\n{settings}\n[conditions.only]\n")
    studied = python(script, "study", "mine.toml", "--allow-import", "--out", "study")
    assert studied.returncode == 0, studied.stdout + studied.stderr
    assert (folder / "study/cells/only/seed-0/summary.json").exists() and not list(folder.rglob("*.ran"))


def test_a_part_in_a_file_with_a_taken_name_is_refused_with_the_cause(script, folder):
    hide(folder, "learners")
    refused = python(script, "iterated", *TINY, "--losses", "learners:kl")
    assert "has the name learners already. Rename your learners.py." in refused.stderr
    assert refused.returncode == 1 and [path.name for path in folder.iterdir()] == ["learners.py"]


def test_a_stopped_run_says_how_to_continue_with_the_same_command(script, folder):
    command = [
        sys.executable,
        "-u",
        script,
        "iterated",
        *TINY,
        "--steps",
        "4",
        "--generations",
        "999",
        "--out",
        "run",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        next(line for line in process.stdout if line.split()[:1] == ["1"])  # the first generation's scores
        process.send_signal(signal.SIGINT)
        assert "To continue: glossogeny iterated --resume --out run" in process.stdout.read()
    assert process.returncode == 130


@pytest.mark.parametrize("name", ["analysis", "learners", "scenarios"])
@pytest.mark.parametrize("as_folder", [False, True])
def test_python_m_and_an_import_name_the_file_in_the_way_without_running_it(name, as_folder, folder):
    cause = f"{hide(folder, name, as_folder)} hides Glossogeny's own package `{name}`"
    command = python("-m", "experiment.iterated", "--help")
    assert command.returncode == 1 and command.stderr.startswith(f"error: {cause}")
    assert f"ImportError: {cause}" in python("-c", "import experiment").stderr
    assert not list(folder.rglob("*.ran"))
