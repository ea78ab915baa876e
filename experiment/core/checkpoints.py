"""Checkpoints are safetensors files, so opening one runs no code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from analysis.core.errors import InputError
from analysis.core.stored import FORMAT, check_format, write_atomically
from experiment.core.run_folder import to_json


class DamagedCheckpoint(InputError):
    """A file that is there, but is not as it was written."""


class MissingCheckpoint(InputError):
    """A file that is not there."""


def save_checkpoint(path: Path, tensors: Mapping[str, Tensor], facts: dict[str, Any] | None = None) -> None:
    # Cloned, since safetensors refuses tensors that share memory, as a GRU's do on CUDA.
    stored = {name: tensor.detach().cpu().clone().contiguous() for name, tensor in tensors.items()}
    facts = {"format": FORMAT, **(facts or {})}
    facts["checksum"] = _checksum(stored, facts)
    write_atomically(path, safetensors.torch.save(stored, {"glossogeny": to_json(facts)}))


def load_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and the facts saved with them."""
    if not path.is_file():
        raise MissingCheckpoint(
            f"The checkpoint {path} is missing. Restore it from a copy, or start a new run."
        )
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads(file.metadata()["glossogeny"])
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
        # Older ones have none. A damaged key would hide it, but then the tensors are whole.
        written, is_known = facts.pop("checksum", None), int(facts["format"]) <= FORMAT
        if written and is_known and written != _checksum(tensors, facts):
            raise ValueError
    except (safetensors.SafetensorError, AttributeError, KeyError, TypeError, ValueError):
        raise DamagedCheckpoint(
            f"The checkpoint {path} is damaged. Restore it from a copy. If it is the run's last but not its "
            "first, --resume trains that part again."
        ) from None
    check_format(facts.get("format"), path)
    return tensors, facts


def is_damaged(path: Path) -> bool:
    try:
        if path.is_file():
            load_checkpoint(path)
    except DamagedCheckpoint:
        return True
    return False


def _checksum(tensors: Mapping[str, Tensor], facts: dict[str, Any]) -> str:
    digest = hashlib.sha256(to_json(facts).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def load_weights(network: nn.Module, weights: Mapping[str, Tensor], source: Path, advice: str) -> None:
    """Every weight must be there, and must fit."""
    needed, stored = (
        {key: list(t.shape) for key, t in state.items()} for state in (network.state_dict(), weights)
    )
    for key in sorted(needed.keys() | stored.keys()):
        if needed.get(key) != stored.get(key):
            raise InputError(
                f"The weights in {source} do not fit: {key} is {stored.get(key, 'absent')} there and "
                f"{needed.get(key, 'absent')} here. {advice}"
            )
    network.load_state_dict(weights)
