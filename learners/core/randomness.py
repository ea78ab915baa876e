"""Random numbers for a batch of independent learners."""

import copy
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix the first weights of the networks made within, and leave the caller's random numbers alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def isolated(seed: int | None = None) -> Iterator[None]:
    """Undo what a block draws from the global generators of torch, NumPy and Python. A `seed` starts them."""
    states = random.getstate(), np.random.get_state()
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(gpus):
        if seed is not None:
            seed_globals(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def seed_globals(seed: int) -> None:
    """Start the global generators of torch, NumPy and Python. It belongs in a block that is `isolated`."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def as_global(generator: torch.Generator) -> Iterator[torch.Generator]:
    """Gives torch's global generator, which within the block draws the numbers of this `generator`."""
    default = global_generator(generator.device)
    before = default.get_state()
    try:
        yield default.set_state(generator.get_state())
        generator.set_state(default.get_state())
    finally:
        default.set_state(before)


class BatchRNG:
    """A generator for each seed. The rows of a draw are shared out equally among them, in order."""

    def __init__(self, seeds: Sequence[int], device: torch.device | str = "cpu") -> None:
        self.seeds, self._device = list(seeds), device
        self._generators = [torch.Generator(device).manual_seed(seed) for seed in seeds]

    def of(self, runs: slice, times: int = 1) -> "BatchRNG":
        """The generators of some of the seeds, so many `times` over. Drawing from them advances these."""
        if times == 1 and self.seeds[runs] == self.seeds:
            return self
        some = copy.copy(self)
        some.seeds, some._generators = self.seeds[runs] * times, self._generators[runs] * times
        return some

    def uniform(self, shape: Sequence[int]) -> Tensor:
        return self._draw(torch.rand, shape)

    def normal(self, shape: Sequence[int]) -> Tensor:
        return self._draw(torch.randn, shape)

    def shuffled(self, rows: int) -> Tensor:
        """Each generator's own rows in a random order: [seeds, rows / seeds]."""
        share = rows // len(self.seeds)
        orders = [torch.randperm(share, generator=each, device=self._device) for each in self._generators]
        return torch.stack([order + index * share for index, order in enumerate(orders)])

    def _draw(self, draw: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        share = (shape[0] // len(self.seeds), *shape[1:])
        draws = [draw(share, generator=each, device=self._device) for each in self._generators]
        return torch.cat(draws) if draws[1:] else draws[0]


def global_generator(device: torch.device) -> torch.Generator:
    """The generator from which dropout and `torch.randn` draw on this `device`."""
    return (
        torch.cuda.default_generators[device.index or 0] if device.type == "cuda" else torch.default_generator
    )
