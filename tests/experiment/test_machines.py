"""Clusters and GPUs, as far as their files and variables can stand in for them."""

import os
from pathlib import Path

import pytest
import torch

from analysis import InputError
from experiment import evaluate, play
from experiment.core import machine
from experiment.core.run_folder import RunFolder
from experiment.core.settings import MachineSettings
from experiment.study.cells import on_free_gpu
from experiment.study.cluster import resources
from experiment.study.design import Condition, Design
from experiment.study.options import Options
from experiment.study.planning import plan_cells

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize(
    ("membership", "files", "variables", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, {}, 64, None),
        (
            "0::/job/step",
            {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 1", "job/memory.max": "999"},
            {},
            3,
            999,
        ),
        (
            "3:cpu,cpuacct:/docker/a",
            {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"},
            {},
            4,
            None,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, {}, 64, None),
        ("5:memory:/slurm/job", {"memory/slurm/job/memory.limit_in_bytes": "777"}, {}, 64, 777),
        ("", {}, {"CPUS_PER_TASK": "2", "CPUS_ON_NODE": "8", "MEM_PER_CPU": "1"}, 2, 8 * 2**20),
        ("", {}, {"CPUS_ON_NODE": "8", "MEM_PER_NODE": "3"}, 8, 3 * 2**20),
    ],
)
def test_limits_of_containers_and_slurm(membership, files, variables, cores, memory, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(os, "environ", {f"SLURM_{name}": value for name, value in variables.items()})
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("psutil.Process.cpu_affinity", lambda process: range(64), raising=False)
    assert machine.available_cores() == cores
    assert machine.available_memory() == memory if memory else machine.available_memory() > 1e8


@pytest.fixture
def pretended_cuda(monkeypatch):
    """Lets torch be set up for CUDA, and then sets it up for the CPU again."""
    monkeypatch.setattr(torch, "use_deterministic_algorithms", lambda mode, warn_only: None)
    monkeypatch.setattr(os, "environ", {})
    yield
    machine.configure_torch(MachineSettings(), torch.device("cpu"))


def test_only_plain_attention_serves_a_repeatable_run_on_cuda(pretended_cuda):
    def kernels(device, deterministic):
        machine.configure_torch(MachineSettings(deterministic=deterministic), torch.device(device))
        names = "flash", "mem_efficient", "cudnn", "math"
        return {name for name in names if getattr(torch.backends.cuda, f"{name}_sdp_enabled")()}

    for other in ("cpu", True), ("cuda", False):
        assert kernels("cuda:1", True) == {"math"} and len(kernels(*other)) == 4


def test_deterministic_covers_all_of_torch_on_cuda(pretended_cuda, monkeypatch):
    calls = []
    monkeypatch.setattr(torch, "use_deterministic_algorithms", lambda mode, warn_only: calls.append(mode))
    for device, deterministic in ("cpu", True), ("cuda", False), ("cuda:1", True):
        machine.configure_torch(MachineSettings(deterministic=deterministic), torch.device(device))
    assert calls == [False, True] and "CUBLAS_WORKSPACE_CONFIG" in os.environ


def test_cells_ask_for_what_their_settings_need(tmp_path):
    conditions = {
        "small": {},
        "wide": {"learner": "gru", "width": 256, "threads": 3},
        "named": {"device": "cuda:1", "workers": 2},
    }
    design = Design(tmp_path, [Condition(*each) for each in conditions.items()], [0], [])
    planning = design, {"name": "", "seeds": [0], "defaults": 2}, RunFolder(tmp_path)
    cells, _, _ = plan_cells(*planning, Options(ray="auto"))  # this machine need have no GPU
    assert [tuple(resources(cell, {"GPU": 4}).values()) for cell in cells] == [(1, 0), (3, 1), (2, 1)]
    assert [resources(cell, {"CPU": 4})["num_gpus"] for cell in cells] == [0, 0, 1]
    busy = []
    for cell in cells[1], cells[0], cells[1], cells[1]:
        busy.append(on_free_gpu((cell,), busy, gpus=2))
    assert [batch[0].settings.get("device") for batch in busy] == ["cuda:0", "auto", "cuda:1", "cuda:0"]


@pytest.mark.parametrize("command", [evaluate, play])
@pytest.mark.parametrize("run", ["lineage-format-1", "grid-format-1"])
def test_a_stored_run_opens_on_the_device_that_is_named(command, run):
    with pytest.raises(InputError, match="--device cuda:99 is not available"):
        command.main([str(FIXTURES / run), "--device", "cuda:99"])
