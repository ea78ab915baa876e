"""The default `Pointer`'s play in NumPy, whose calls cost a third of torch's on such small arrays."""

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.columns import per_copy
from learners.language.whole_words import TABLE_GAIN
from learners.referential.task import ReferentialTask

_ON_ONE_THREAD = 2**18  # multiplications. For a larger product, NumPy would start threads of its own.


class NumpyPointer:
    """Gives the logits of `Pointer.forward`, step after step, for a listener that adds up its `meanings`.

    `speech`, `kinds` and `prior` are those of its first memory. `gain` multiplies the `mover`'s output.
    """

    def __init__(
        self,
        task: ReferentialTask,
        speech: Tensor,
        kinds: Tensor,
        prior: Tensor,
        meanings: Tensor,
        mover: nn.Module,
        gain: float,
    ) -> None:
        self._task, self._step = task, 0
        self._speech, self._kinds, self._query = speech.numpy(), kinds.numpy()[:, 0], prior.numpy()[:, 0]
        # [copies, speech steps, features, vocabulary]
        self._vectors = TABLE_GAIN * per_copy(meanings.detach(), 3).numpy()[:, 0].swapaxes(2, 3)
        into, bias, out_of, last_bias = (weight.detach().numpy() for weight in mover.parameters())
        self._into = np.concatenate([into, bias[..., None]], -1)  # the bias weighs a constant input
        self._out_of, self._bias = gain * out_of, gain * last_bias[..., None]
        self._constant = np.ones_like(self._query[:, :1])

    def __call__(self, seen: np.ndarray) -> list[np.ndarray]:
        """`seen` [copies, size, rows] -> the logits of the moves and the symbols, [copies, choices, rows]"""
        task, step, (copies, _, rows) = self._task, self._step, seen.shape
        columns, self._step = task.parts.columns, step + 1
        if 0 < step <= task.speech_steps:
            heard = seen[:, columns["messages"]]
            if task.agents > 2:
                heard = heard.reshape(copies, -1, task.vocabulary, rows).sum(1)
            self._query = self._query + _product(self._vectors[:, step - 1], heard)
        scores = np.einsum("clfr,cfr->clr", self._kinds, self._query)
        belief = np.exp(scores - scores.max(1, keepdims=True))
        offsets = seen[:, columns["landmark_offsets"]].reshape(copies, -1, 2, rows)
        aim = np.einsum("clr,clxr->cxr", belief, offsets) / belief.sum(1, keepdims=True)
        hidden = _product(self._into, np.concatenate([aim, seen[:, columns["velocity"]], self._constant], 1))
        moves = _product(self._out_of, np.maximum(hidden, 0, out=hidden)) + self._bias
        return [moves, self._speech[:, step] if step < task.speech_steps else 0 * self._speech[:, 0]]


def _product(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if weights.shape[-2] * columns[0].size <= _ON_ONE_THREAD:
        return weights @ columns
    return (torch.from_numpy(weights) @ torch.from_numpy(columns)).numpy()
