"""Which of a language model's layers get low-rank additions (Hu et al., 2021)."""

import inspect
import warnings
from typing import Any

from torch import nn

_NAMED = ("q", "k", "v", "o", "c_attn", "q_proj", "k_proj", "v_proj", "o_proj", "out_proj", "query_key_value")


def add_lora(model: Any, rank: int, layers: str) -> None:
    """Also freezes the model's own weights. `layers` is as in `PolicySettings.lora_layers`."""
    import peft

    found = []
    if layers == "attention":
        found = _in_attention(model)
    elif layers == "named":
        found = [name for name, _ in model.named_modules() if name.rpartition(".")[2] in _NAMED]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # peft says that it has put this right for GPT-2
        peft.inject_adapter_in_model(
            peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=found or "all-linear"), model
        )


def _in_attention(model: nn.Module) -> list[str]:
    """Attention, or what mixes tokens in its place, is the innermost part that must be told of padding."""
    from transformers.pytorch_utils import Conv1D  # GPT-2's linear layer

    def linear_layers(part: nn.Module, prefix: str = "") -> list[str]:
        return [
            name for name, each in part.named_modules(prefix=prefix) if isinstance(each, nn.Linear | Conv1D)
        ]

    masked = {
        name: part
        for name, part in model.named_modules()
        if name
        and any("mask" in each for each in inspect.signature(part.forward).parameters)
        and linear_layers(part)
    }
    innermost = [name for name in masked if not any(other.startswith(f"{name}.") for other in masked)]
    return [layer for name in innermost for layer in linear_layers(masked[name], name)]
