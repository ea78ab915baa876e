"""How messages bear on actions: two measures from watching agents, and one from intervening."""

import math
from collections.abc import Hashable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from analysis.core.errors import InputError
from analysis.metrics.corpus import Rows, as_tuples
from analysis.metrics.information import mutual_information


def speaker_consistency(symbols: Rows, own_actions: Rows) -> float:
    """The mutual information, in bits, between an agent's symbol and its own action in the same step.

    `symbols` and `own_actions` are both [episodes][steps].
    """
    return mutual_information(_steps_apart(symbols, own_actions, delay=0))


def instantaneous_coordination(symbols: Rows, listener_actions: Rows) -> float:
    """The mutual information, in bits, between a speaker's symbol and its listener's action a step later.

    `symbols` and `listener_actions` are both [episodes][steps], unshifted. Episodes of one step give NaN.
    """
    return mutual_information(_steps_apart(symbols, listener_actions, delay=1))


def causal_influence(message_probabilities: ArrayLike, listener_policies: ArrayLike) -> float:
    """The mutual information, in bits, of message and listener's action in one state, averaged over states.

    Args:
        message_probabilities: [..., messages], the speaker's policy in each state.
        listener_policies: [..., messages, actions], the listener's policy in that state when made to hear
            each message. The leading axes of the two arrays broadcast.

    Returns:
        0 for a listener that ignores messages, and NaN if there are no states.
    """
    speaker = _distributions(message_probabilities, "message_probabilities")
    listener = _distributions(listener_policies, "listener_policies")
    states = zip(speaker.shape[-2::-1], listener.shape[-3::-1], strict=False)
    states_fit = all(ours == theirs or 1 in (ours, theirs) for ours, theirs in states)
    if listener.shape[-2:-1] != speaker.shape[-1:] or not states_fit:
        raise InputError(
            f"Shapes {speaker.shape} and {listener.shape} do not fit [..., messages] "
            "and [..., messages, actions]."
        )
    actions = (speaker[..., np.newaxis, :] @ listener)[..., 0, :]
    information = _entropy(actions) - (speaker * _entropy(listener)).sum(axis=-1)
    return max(0.0, round(float(information.mean()), 12)) if information.size else math.nan


def _steps_apart(symbols: Rows, actions: Rows, delay: int) -> Iterator[tuple[Hashable, Hashable]]:
    symbols, actions = as_tuples(symbols), as_tuples(actions)
    if list(map(len, symbols)) != list(map(len, actions)):
        raise InputError("Symbols and actions differ in shape. Give both as [episodes][steps].")
    return chain.from_iterable(map(zip, symbols, (done[delay:] for done in actions)))


def _distributions(probabilities: ArrayLike, name: str) -> np.ndarray:
    array = np.atleast_1d(np.asarray(probabilities, dtype=float))
    totals = array.sum(axis=-1, keepdims=True)
    if (array < 0).any() or not np.allclose(totals, 1, atol=1e-2):
        raise InputError(f"{name} must be probabilities that sum to 1 along the last axis, not logits.")
    return array / totals  # A low-precision softmax is slightly off 1, which would pass for influence.


def _entropy(probabilities: np.ndarray) -> np.ndarray:
    logs = np.maximum(probabilities, np.finfo(float).tiny)  # so that a probability of 0 adds 0
    return -np.vecdot(probabilities, np.log2(logs, out=logs))
