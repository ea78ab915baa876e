"""The information-bottleneck bound: the most accuracy that a language can have at each complexity.

The iteration is that of Tishby, Pereira and Bialek (1999). It only finds local optima, so it starts from a
word for each meaning, lowers beta step by step, and goes on each time from the last solution.
"""

from dataclasses import dataclass

import numpy as np

from analysis.metrics.distributions import joint_information

# The weights of accuracy against complexity. They crowd towards 1, where human languages lie.
BETAS = 1 + np.concatenate([[0], np.geomspace(1e-3, 1e5, 241)])

_TOLERANCE, _STEPS = 1e-7, 300  # an iteration ends at a gain of so few nats of accuracy, or so many steps
_LOWEST_LOGIT, _TINY = -60, 1e-100  # Arithmetic on numbers near the smallest float is very slow.
_UNUSED, _SAME = 1e-9, 1e-4  # the probability of a word that is dropped; the gap between two that are merged


@dataclass(frozen=True)
class Bound:
    """The optimal languages for one set of beliefs and one need, from the simplest to the most accurate."""

    complexity: np.ndarray  # [languages], in bits, ascending
    accuracy: np.ndarray  # [languages], in bits
    namings: list[np.ndarray]  # [languages][meanings, words], in half precision

    def objectives(self) -> np.ndarray:
        """Each language's complexity less beta times its accuracy: [betas, languages]."""
        return self.complexity - BETAS[:, None] * self.accuracy


def complexity_and_accuracy(naming: np.ndarray, beliefs: np.ndarray, need: np.ndarray) -> tuple[float, float]:
    """I(meaning; word) and I(word; state), of `naming` [meanings, words], `beliefs` [meanings, states]."""
    joint = need[:, None] * naming
    return joint_information(joint), joint_information(joint.T @ beliefs)


def find_bound(beliefs: np.ndarray, need: np.ndarray) -> Bound:
    """Compute the bound for `beliefs` [meanings, states] and a `need` [meanings] that sums to 1."""
    beliefs = np.where(beliefs < _TINY, 0, beliefs)
    naming = np.eye(len(need))
    found = {complexity_and_accuracy(each, beliefs, need): each for each in (np.ones((len(need), 1)), naming)}
    for beta in BETAS[:0:-1]:
        naming = _merged(_optimise(naming, beliefs, need, beta), need)
        found.setdefault(complexity_and_accuracy(naming, beliefs, need), naming.astype(np.float16))
    complexity, accuracy = np.array(sorted(found)).T
    best = np.unique(Bound(complexity, accuracy, []).objectives().argmin(1))
    namings = [found[complexity[at], accuracy[at]].astype(np.float16) for at in best]
    return Bound(complexity[best], accuracy[best], namings)


def _optimise(naming: np.ndarray, beliefs: np.ndarray, need: np.ndarray, beta: float) -> np.ndarray:
    """Improve a `naming` until it settles. Momentum makes that several times faster."""
    naming = naming[:, need @ naming > _UNUSED]
    logits, least, streak = np.zeros_like(naming), np.inf, 0
    for _ in range(_STEPS):
        joint = need[:, None] * naming
        use = joint.sum(0)
        listener = (joint / use).T @ beliefs  # [words, states]
        # Less a term that is the same for all words, this is log q(w) - beta KL(belief, listener's belief).
        proposed = np.log(use) + beta * (beliefs @ np.log(listener + _TINY).T)
        plain, normalisers = _softmax(proposed)
        gain = least + need @ normalisers / beta
        if gain < 0 and streak > 1:  # The momentum overshot, so go back to the last plain step.
            naming, streak = _softmax(logits)[0], 0
            continue
        if gain < _TOLERANCE:
            return plain
        naming = _softmax(proposed + streak / (streak + 3) * (proposed - logits))[0]
        logits, least, streak = proposed, -need @ normalisers / beta, streak + 1
    return _softmax(logits)[0]


def _softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities [meanings, words], none of them 0, and the logarithm of each row's normaliser."""
    highest = logits.max(1, keepdims=True)
    weights = np.exp(np.maximum(logits - highest, _LOWEST_LOGIT))
    sums = weights.sum(1, keepdims=True)
    return weights / sums, (highest + np.log(sums))[:, 0]


def _merged(naming: np.ndarray, need: np.ndarray) -> np.ndarray:
    """The same language, with one word in place of any that are used alike."""
    joint = need[:, None] * naming
    roots = np.sqrt(joint / joint.sum(0))
    first_alike = (roots.T @ roots > 1 - _SAME).argmax(1)
    return naming @ (first_alike[:, None] == np.unique(first_alike))
