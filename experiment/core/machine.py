"""Choosing the device and the number of workers."""

import math
from pathlib import Path

import psutil
import torch

from analysis.core.errors import InputError
from experiment.core.settings import MachineSettings

# Below this, the cost of each call outweighs the arithmetic, and the CPU is faster.
_WEIGHTS_WORTH_A_GPU = 100_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/cpu.max")
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def choose_device(name: str, weights: int) -> torch.device:
    if name == "auto":
        return torch.device(
            "cuda" if weights >= _WEIGHTS_WORTH_A_GPU and torch.cuda.is_available() else "cpu"
        )
    available = ["cpu"]
    if torch.cuda.is_available():
        available += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        available.append("mps")
    if name not in available:
        raise InputError(f"--device {name} is not available. Choose from: auto, {', '.join(available)}.")
    return torch.device(name)


def choose_workers(settings: MachineSettings) -> int:
    if settings.workers != "auto":
        return settings.workers
    cores = available_cores()
    return cores if cores > 1 else 0


def available_cores() -> int:
    """Within this process's CPU affinity and its container's limit."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    if _CONTAINER_LIMIT.exists():
        quota, period = _CONTAINER_LIMIT.read_text().split()
        if quota != "max":
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def available_memory() -> int:
    """Bytes, within the container's limit."""
    return min(psutil.virtual_memory().available, _memory_limit())


def check_memory(needed: int, advice: str) -> None:
    """Refuse an update whose `needed` bytes can never fit."""
    if needed > (limit := _memory_limit()):
        raise InputError(
            f"One update needs over {needed / 1e9:.1f} GB of memory, and there is {limit / 1e9:.1f}. {advice}"
        )


def _memory_limit() -> int:
    """The least of the machine's, the container's and `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    if _CONTAINER_MEMORY.exists() and (text := _CONTAINER_MEMORY.read_text().strip()) != "max":
        limits.append(int(text))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)  # no limit is -1


def configure_torch(settings: MachineSettings) -> None:
    torch.set_num_threads(settings.threads)
    torch.backends.cudnn.deterministic = settings.deterministic
