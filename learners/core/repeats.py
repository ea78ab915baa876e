"""Views and texts repeat within a batch, so each distinct one is encoded once."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


def distinct(rows: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `rows` [n, size] in order of first sight, and the place [n] of each row among them.

    Hashing bytes is far faster than torch.unique, which sorts.
    """
    array = np.ascontiguousarray(rows.cpu().numpy())
    keys = array.view(f"V{array.shape[1] * array.itemsize}").ravel().tolist()
    seen: dict[bytes, int] = {}
    places = np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.int64)
    return np.frombuffer(bytearray().join(seen), array.dtype).reshape(len(seen), -1), places


def distinct_sequences(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Zero-padded `tokens` [n, length] -> the distinct ones, as integers [m, longest], and places [n]."""
    used = tokens.amax(0).nonzero()
    sequences, places = distinct(tokens[:, : int(used[-1]) + 1 if len(used) else 1])
    return torch.from_numpy(sequences).to(tokens.device).long(), torch.from_numpy(places).to(tokens.device)


def once_each(encode: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """`encode(images)`, for an encoder that treats each of the `images` [n, ...] by itself."""
    # A GPU encodes the repeats sooner than it could hand them over for comparison.
    if not images.is_cpu or images.requires_grad:
        return encode(images)
    rows, places = distinct(images.flatten(1))
    codes = encode(torch.from_numpy(rows).unflatten(1, images.shape[1:]))
    return codes if len(rows) == len(images) else codes.index_select(0, torch.from_numpy(places))
