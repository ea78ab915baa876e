"""Which symbols to force on a listener, when causal influence is measured."""

from dataclasses import dataclass

import numpy as np

_MOST = 100  # Each costs a pass over a whole vocabulary, so trying all would cost its square.


@dataclass(frozen=True)
class Trials:
    """Each is [..., trials], for the states of a speaker."""

    symbols: np.ndarray
    own: np.ndarray  # weights that stand for the speaker's probabilities
    uniform: np.ndarray  # and for equal ones

    @classmethod
    def of(cls, probabilities: np.ndarray) -> "Trials":
        """All symbols of the `probabilities` [..., vocabulary], or an even sample for each weighing."""
        *states, vocabulary = probabilities.shape
        if vocabulary <= _MOST:
            symbols = np.broadcast_to(np.arange(vocabulary), probabilities.shape)
            return cls(symbols, probabilities, np.full_like(probabilities, 1 / vocabulary))
        count = _MOST // 2
        quantiles = (np.arange(count) + np.random.default_rng(0).random((*states, 1))) / count
        bounds = probabilities.cumsum(-1).reshape(-1, vocabulary)[:, :-1]
        likely = np.stack(list(map(np.searchsorted, bounds, quantiles.reshape(-1, count))))
        symbols = np.concatenate([likely.reshape(quantiles.shape), (quantiles * vocabulary).astype(int)], -1)
        weights = np.broadcast_to(np.repeat([1 / count, 0], count), symbols.shape)
        return cls(symbols, weights, weights[..., ::-1])

    @classmethod
    def joined(cls, parts: list["Trials"]) -> "Trials":
        return cls(*map(np.stack, zip(*(vars(part).values() for part in parts), strict=True)))
