"""Checking what a user's loss, reward and channel return, so that a fault is named and not trained on."""

import reprlib
from functools import wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor

from analysis.core.errors import InputError
from learners.core.channels import Channel, one_hot, takes_step, transmit
from learners.core.interaction import Interaction
from learners.core.objective import Loss, Reward
from learners.core.randomness import as_global

_TRIAL_EPISODES, _LONGEST_TRIAL = 1000, 8
_BY_CHANCE = 0.12  # two shares of so many episodes differ by more only once in ten million


def checked_loss(loss: Loss) -> Loss:
    @wraps(loss)
    def checked(interaction: Interaction) -> Tensor | None:
        if (value := loss(interaction)) is None:
            return None
        subject = f"The loss {loss.__name__}"
        _check(value, (), subject, "a scalar tensor, such as a mean over the episodes, or None")
        if not value.requires_grad:
            raise InputError(
                f"{subject} has no gradient, so it would change nothing. Compute it from interaction.logits "
                "or interaction.answer_logits, return None to skip it, or make it a reward."
            )
        return value

    return checked


def checked_reward(reward: Reward) -> Reward:
    @wraps(reward)
    def checked(interaction: Interaction) -> Tensor:
        with torch.no_grad():
            value = reward(interaction[torch.arange(len(interaction))])  # a copy, without gradients
        value = torch.as_tensor(value) if isinstance(value, np.ndarray) else value
        _check(value, (len(interaction),), f"The reward {reward.__name__}", "a tensor [episodes]")
        return value.detach().to(interaction.reward)

    return checked


def checked_channel(channel: Channel) -> Channel:
    @wraps(channel)
    def checked(symbols: Tensor, generator: torch.Generator, **step: int) -> Tensor:
        subject = f"The channel {channel.__name__}"
        with as_global(generator) as own:  # so that torch.rand_like repeats too
            heard = channel(symbols.clone(), own, **step)  # a copy, which it may change in place
        _check(heard, symbols.shape, subject, "one-hot floats [episodes, length, vocabulary]")
        if symbols.requires_grad and torch.is_grad_enabled() and not heard.requires_grad:
            raise InputError(
                f"{subject} lets no gradient through, which --feedback gumbel needs. Compute what arrives "
                "from the symbols themselves, by a product or by indexing, or choose another --feedback."
            )
        return heard.to(symbols)

    return checked


def check_stepwise(channel: Channel, length: int, vocabulary: int) -> None:
    """Refuses a channel that would act otherwise in a game that hands it one step at a time."""
    if getattr(channel, "whole_messages", False) or _differs_stepwise(channel, length, vocabulary):
        raise InputError(
            f"The channel {channel.__name__} needs whole messages, but this game is played step by step. Use "
            "--scenario signalling with a speaker and a listener, or a channel that takes the `step`."
        )


def _differs_stepwise(channel: Channel, length: int, vocabulary: int) -> bool:
    """Whether it changes some place of a message more or less often when it gets the whole message."""
    if takes_step(channel) or length < 2:
        return False
    generator = torch.Generator().manual_seed(0)
    shape = _TRIAL_EPISODES, min(length, _LONGEST_TRIAL)
    symbols = one_hot(torch.randint(vocabulary, shape, generator=generator), vocabulary)
    stepwise = torch.cat([transmit([channel], each, generator) for each in symbols.split(1, 1)], 1)
    whole = transmit([channel], symbols, generator)
    changed = [(each != symbols).any(2).float().mean(0) for each in (stepwise, whole)]
    return bool((changed[0] - changed[1]).abs().max() > _BY_CHANCE)


def _check(value: Any, shape: tuple[int, ...], subject: str, wanted: str) -> None:
    if not isinstance(value, Tensor):
        raise InputError(f"{subject} returned {reprlib.repr(value)}. It must return {wanted}.")
    if value.shape != shape:
        here = f", here {list(shape)}" * bool(shape)
        raise InputError(f"{subject} returned the shape {list(value.shape)}. It must return {wanted}{here}.")
    if not (value.detach().sum().isfinite() or value.isfinite().all()):  # the sum is far quicker
        raise InputError(f"{subject} returned NaN or infinity. It must return {wanted}, with finite numbers.")
