"""A channel decides what arrives of what was said. Ours are written as a user's is.

It takes one-hot symbols [episodes, length, vocabulary] and a torch.Generator, and returns that shape.
A row of zeros is not heard. A channel that names a `step` gets one step at a time, with its number.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.interaction import NO_SYMBOL

Channel = Callable[..., Tensor]


def scramble(symbols: Tensor, generator: torch.Generator) -> Tensor:
    """Each episode hears the message of the one before it."""
    return symbols.roll(1, 0)


def force(forced: Tensor) -> Channel:
    """A channel that delivers the symbols `forced` [episodes, length], and where they are -1, those sent."""

    def channel(symbols: Tensor, generator: torch.Generator) -> Tensor:
        return symbols.where(forced[..., None] == NO_SYMBOL, one_hot(forced, symbols.shape[2]))

    return channel


def noise(draw: Callable[[int, int], np.ndarray], keeps_end: bool = False) -> Channel:
    """A channel that replaces symbols by those of `draw(length, vocabulary)` [episodes, length].

    Where that is -1, the symbol stays. If it `keeps_end`, it never replaces the end symbol 0.
    """

    def channel(symbols: Tensor, generator: torch.Generator) -> Tensor:
        columns = symbols.permute(1, 2, 0)  # episodes last, where torch is far faster
        length, vocabulary, episodes = columns.shape
        places = torch.as_tensor(np.ascontiguousarray(draw(length, vocabulary).T + 1), device=symbols.device)[
            :, None
        ]
        drawn = columns.new_zeros(length, 1 + vocabulary, episodes).scatter_(1, places, 1.0)
        kept, volume = drawn[:, :1], columns.detach().sum(1, keepdim=True)
        if keeps_end:
            kept = nn.functional.pad(kept.expand(-1, vocabulary - 1, -1), (0, 0, 1, 0), value=1.0)
            volume = volume - columns[:, :1]
        return torch.addcmul(columns * kept, drawn[:, 1:], volume).permute(2, 0, 1)

    return channel


def transmit(
    channels: Sequence[Channel], symbols: Tensor, generator: torch.Generator, first_step: int = 0
) -> Tensor:
    """What arrives of `symbols` [episodes, length, vocabulary] through each of the `channels` in turn."""
    for channel in channels:
        if takes_step(channel):
            steps = enumerate(symbols.split(1, 1), first_step)
            symbols = torch.cat([channel(each, generator, step=step) for step, each in steps], 1)
        else:
            symbols = channel(symbols, generator)
    return symbols


@lru_cache(maxsize=64)
def takes_step(channel: Channel) -> bool:
    return "step" in inspect.signature(channel).parameters


def channel_generator(seed: int, device: torch.device | str) -> torch.Generator:
    """A stream apart from the one that samples actions with this `seed`, so that a channel changes none."""
    return torch.Generator(device).manual_seed(seed ^ 0x5BD1E995)


def one_hot(symbols: Tensor, vocabulary: int) -> Tensor:
    """[...] -> [..., vocabulary], with a row of zeros for -1."""
    return nn.functional.one_hot(symbols.long() + 1, vocabulary + 1)[..., 1:].float()


def as_symbols(rows: Tensor) -> Tensor:
    """[..., vocabulary] -> [...]: the strongest symbol of each row, and -1 for a row of zeros."""
    return rows.max(-1).indices.where((rows != 0).any(-1), NO_SYMBOL)
