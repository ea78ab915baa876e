"""A study on a real Ray cluster of two nodes, both on loopback."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

import analysis
from experiment.iterated import train
from experiment.study import run_study

ROOT = Path(__file__).parents[2]


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))  # where Ray leaves a token
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_worker_niceness", "0")  # or other tests starve the workers
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only, on Linux too
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    pytest.importorskip("ray")
    from ray.cluster_utils import Cluster

    # Ray's API server asks cloud metadata services where it runs, even with usage statistics off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *arguments, **keywords: None)
    nodes = Cluster()
    for _ in range(2):
        nodes.add_node(num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", include_dashboard=False)
    yield nodes
    nodes.shutdown()


def test_a_namesake_of_our_packages_in_the_working_folder_never_runs(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("analysis", "experiment"):
        Path(f"{name}.py").write_text("open(__file__ + '.ran', 'w').close()")
    Path("game_beside_namesakes.py").write_text("from tests.toy_envs import Uneven")
    monkeypatch.setattr("sys.path", [*sys.path, str(tmp_path)])  # as the glossogeny command has it
    settings = {"preset": "smoke", "generations": 1, "scenario": "game_beside_namesakes:Uneven"}
    study = {"seeds": [1], "conditions": {"only": settings}}
    run_study(study, out="out", ray=cluster.address, allow_import=True)
    assert Path("out/cells/only/seed-1/summary.json").exists() and not list(tmp_path.glob("*.ran"))


@pytest.mark.no_shortcuts
def test_a_lost_workers_cell_runs_again_and_no_finished_one_does(cluster, tmp_path, generations):
    marker, out, file = tmp_path / "died", tmp_path / "out", tmp_path / "study.toml"
    file.write_text(f"""
        seeds = [1]
        [settings]
        preset = "smoke"
        evaluation_episodes = 10
        [conditions.plain]
        [conditions.dies_once]
        scenario = "tests.toy_envs:Fatal"
        scenario_args = {{ marker = '{marker}' }}
    """)
    run_study(file, out=out, ray=cluster.address, allow_import=True)
    assert marker.exists() and len(generations(out / "cells/dies_once/seed-1")) == 2
    here = train(out=tmp_path / "here", preset="smoke", seed=1, evaluation_episodes=10, report=False)
    assert generations(out / "cells/plain/seed-1") == generations(here)

    written = {path: path.stat().st_mtime_ns for path in out.glob("cells/*/*/summary.json")}
    run_study(file, out=out, ray=cluster.address, allow_import=True, resume=True, seeds=[2, 3, 4])
    now = {path: path.stat().st_mtime_ns for path in out.glob("cells/*/*/summary.json")}
    assert len(now) == 8 and written.items() <= now.items()


def test_a_closure_and_a_module_that_no_node_has_travel_with_their_cells(cluster, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def level(generation):\n    import late\n    return late.LEVEL\n")
    (tmp_path / "late.py").write_text("LEVEL = 7\n")

    def constant(value):
        def level(generation):
            return value

        return level

    # Ray gives its workers the path of the program that connects, so these are found by no path.
    for name in "only_here", "late":
        spec = importlib.util.spec_from_file_location(name, tmp_path / f"{name}.py")
        monkeypatch.setitem(sys.modules, name, importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules[name])
    study = {
        "seeds": [0],
        "settings": {"preset": "smoke", "generations": 1, "evaluation_episodes": 10},
        "conditions": {"closure": {"measures": constant(3)}, "module": {"measures": "only_here:level"}},
    }
    out = run_study(study, out=tmp_path / "out", ray=cluster.address)
    assert analysis.load_study(out).final["level"].tolist() == [3, 7]
