"""What a speaker or a listener chose, and how probable that was."""

from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from learners.core.columns import as_tensor
from learners.core.heads import RULED_OUT


class Choices:
    """A choice in each of some steps. `chosen` is an array [copies, steps, rows].

    Args:
        table: Logits [copies, steps or 1, choices, columns]. Rows in one state share a column, and nothing
            is computed by row until it is read.
        given: [copies, steps, rows]: uniform draws to sample by, or the choices themselves if they are whole
            numbers. With None, the most probable are taken.
        place: Each row's column, as [copies or 1, steps or 1, rows]. With None, row r has r % columns.
    """

    def __init__(self, table: Tensor, given: Any, place: np.ndarray | None = None) -> None:
        self.table, self._is_in_order = table, place is None
        given = given.numpy(force=True) if isinstance(given, Tensor) else given
        rows = table.shape[3] if given is None else given.shape[2]
        self._place = (np.arange(rows) % table.shape[3])[None, None] if place is None else place
        if given is None:
            given = np.take_along_axis(table.numpy(force=True).argmax(2), self._place, 2)
        self.chosen: np.ndarray = self._sample(given) if given.dtype.kind == "f" else given

    @cached_property
    def logits(self) -> Tensor:
        """[copies, steps, choices, rows]"""
        return self._by_row(self.table)

    @cached_property
    def entropy(self) -> Tensor:
        """[copies, steps, rows]"""
        return self._of_each_row(-(self._shares * self._log_shares).sum(2, keepdim=True))

    @property
    def barrier(self) -> Tensor:
        """[copies, steps, rows]: the mean log-probability of all choices that are not ruled out.

        The gradient of the entropy vanishes as a choice becomes certain, and this one does not.
        """
        is_open = self.table.detach() > RULED_OUT / 2
        total = self._log_shares.where(is_open, 0).sum(2, keepdim=True)
        return self._of_each_row(total / is_open.sum(2, keepdim=True))

    def log_probs(self, choices: np.ndarray) -> Tensor:
        """Of these `choices`. Both are [copies, steps, rows]."""
        copies, steps, size, columns = self.table.shape
        starts = np.arange(0, steps * size * columns, size * columns)[:, None] + self._place
        entries = as_tensor((choices * columns + starts).reshape(copies, -1), self.table)
        return self._log_shares.view(copies, -1).gather(1, entries).view(choices.shape)

    @cached_property
    def _log_shares(self) -> Tensor:
        return self.table.log_softmax(2)

    @cached_property
    def _shares(self) -> Tensor:
        return self._log_shares.exp()

    def _sample(self, draws: np.ndarray) -> np.ndarray:
        totals = self._shares.detach().cumsum(2)
        bounds = (totals if self._is_in_order else self._by_row(totals)).numpy(force=True)
        is_past = draws.reshape(*draws.shape[:2], 1, -1, bounds.shape[3]) > bounds[:, :, :-1, None]
        # NumPy compares far faster than torch does, and adds bytes far faster than booleans.
        chosen = is_past.view(np.uint8).sum(2, dtype=np.min_scalar_type(bounds.shape[2]))
        return chosen.reshape(draws.shape).astype(np.int64)

    def _of_each_row(self, figures: Tensor) -> Tensor:
        """[copies, steps or 1, 1, columns] -> [copies, steps, rows]"""
        is_by_row = self._is_in_order and figures.shape[3] == self._place.shape[2]
        return (figures if is_by_row else self._by_row(figures)).squeeze(2)

    def _by_row(self, columns: Tensor) -> Tensor:
        copies, steps, size, _ = columns.shape
        if steps < self._place.shape[1]:
            columns = columns.expand(-1, steps := self._place.shape[1], -1, -1)
        return columns.gather(3, as_tensor(self._place[:, :, None], columns).expand(copies, steps, size, -1))
