"""Choosing the device and the number of workers."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import psutil
import torch

from analysis.core.errors import InputError
from experiment.core.settings import MachineSettings

# Below this, the cost of each call outweighs the arithmetic, and the CPU is faster.
_WEIGHTS_WORTH_A_GPU = 100_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # the numbers of two of glibc's settings
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def wants_gpu(name: str, weights: int) -> bool:
    """Whether this --device would take a CUDA device if there were one."""
    return name.startswith("cuda") or (name == "auto" and weights >= _WEIGHTS_WORTH_A_GPU)


def choose_device(name: str, weights: int) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if wants_gpu(name, weights) and "cuda" in _devices() else "cpu")
    if name not in (available := _devices()):
        raise InputError(f"--device {name} is not available. Choose from: auto, {', '.join(available)}.")
    return torch.device(name)


def _devices() -> list[str]:
    available = ["cpu"]
    if torch.cuda.is_available():
        available += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        available.append("mps")
    return available


def choose_workers(settings: MachineSettings) -> int:
    if settings.workers != "auto":
        return settings.workers
    cores = available_cores()
    return cores if cores > 1 else 0


def available_cores() -> int:
    """Within this process's CPU affinity, and the limits of its container and its Slurm job."""
    process = psutil.Process()
    limits = [len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1]
    limits += _from_slurm("SLURM_CPUS_PER_TASK") or _from_slurm("SLURM_CPUS_ON_NODE")
    for group in _control_groups("cpu"):
        numbers = _numbers_in(group / "cpu.max") or _numbers_in(
            group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"
        )
        limits += [math.ceil(numbers[0] / numbers[1])] if numbers[1:] else []
    return min(limits)


def available_memory() -> int:
    """Bytes, within the container's limit."""
    return min(psutil.virtual_memory().available, memory_limit())


def check_memory(needed: int, advice: str) -> None:
    """Refuse an update whose `needed` bytes can never fit."""
    if needed > (limit := memory_limit()):
        raise InputError(
            f"One update needs over {needed / 1e9:.1f} GB of memory, and there is {limit / 1e9:.1f}. {advice}"
        )


def memory_limit() -> int:
    """The least of the machine's, the container's, the Slurm job's and `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    limits += [2**20 * megabytes for megabytes in _from_slurm("SLURM_MEM_PER_NODE")]
    limits += [
        2**20 * each * cores
        for each in _from_slurm("SLURM_MEM_PER_CPU")
        for cores in _from_slurm("SLURM_CPUS_ON_NODE")
    ]
    for group in _control_groups("memory"):
        limits += _numbers_in(group / "memory.max") + _numbers_in(group / "memory.limit_in_bytes")
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)  # no limit is -1


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all above it, in cgroup v2 and v1. Each may set a limit."""
    yield from (_CGROUPS, _CGROUPS / controller)  # a container sees its own group as the root
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, own = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, group = _CGROUPS / controller if controllers else _CGROUPS, Path(own.lstrip("/"))
            yield from (root / each for each in (group, *group.parents))


def _numbers_in(*paths: Path) -> list[int]:
    """None at all if a file is absent, or sets no limit: by max, or by -1."""
    words = [word for path in paths if os.access(path, os.R_OK) for word in path.read_text().split()]
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []


def _from_slurm(name: str) -> list[int]:
    return [int(text)] if (text := os.environ.get(name, "")).isdecimal() and int(text) else []


def keep_freed_memory() -> None:
    """Let glibc keep up to 256 MB. It would hand back each update's tensors, and fetch their pages again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**28)


def configure_torch(settings: MachineSettings, device: torch.device) -> None:
    torch.set_num_threads(settings.threads)
    keep_freed_memory()
    torch.backends.cudnn.deterministic = settings.deterministic
    # Where torch only warns, as below, its fused kernels of attention keep their unrepeatable gradients.
    # Plain attention repeats itself. A CPU obeys the first of these flags too, so it gets them back.
    fused = not (settings.deterministic and device.type == "cuda")
    torch.backends.cuda.enable_flash_sdp(fused)
    torch.backends.cuda.enable_mem_efficient_sdp(fused)
    torch.backends.cuda.enable_cudnn_sdp(fused)
    if device.type == "cuda":  # a CPU repeats itself anyway, and this takes a second to import
        if settings.deterministic:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        # An operation that has no repeatable form, as a user's network may have, warns and goes on.
        torch.use_deterministic_algorithms(settings.deterministic, warn_only=True)
