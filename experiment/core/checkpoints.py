"""Checkpoints are safetensors files, so opening one runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor, nn

from analysis.core.errors import InputError
from analysis.core.stored import FORMAT, check_format, write_atomically
from experiment.core.run_folder import to_json


class DamagedCheckpoint(InputError):
    """A file that is there, but cannot be read."""


def save_checkpoint(path: Path, tensors: Mapping[str, Tensor], facts: dict[str, Any] | None = None) -> None:
    # Cloned, since safetensors refuses tensors that share memory, as a GRU's do on CUDA.
    stored = {name: tensor.detach().cpu().clone().contiguous() for name, tensor in tensors.items()}
    write_atomically(
        path, safetensors.torch.save(stored, {"glossogeny": to_json({"format": FORMAT, **(facts or {})})})
    )


def load_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and the facts saved with them."""
    if not path.is_file():
        raise InputError(f"The checkpoint {path} is missing. Restore it from a copy, or start a new run.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads(file.metadata()["glossogeny"])
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise DamagedCheckpoint(
            f"The checkpoint {path} is damaged. Restore it from a copy. If it is the run's last but not its "
            "first, --resume trains that part again."
        ) from None
    check_format(facts.get("format"), path)
    return tensors, facts


def is_damaged(path: Path) -> bool:
    """Reads only the header, which also tells whether the file was cut short."""
    try:
        with safetensors.safe_open(path, "pt"):
            return False
    except FileNotFoundError:
        return False
    except safetensors.SafetensorError:
        return True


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
