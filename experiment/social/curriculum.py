"""The scaffolding curriculum: an easy first phase, and then the hardest introduction for good."""

from collections import deque
from collections.abc import Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor

from experiment.social.settings import CurriculumSettings

_UNAIDED = {"Scaffolding": "N"}
_FIRST_PHASE = {"none": {}, "introductions": _UNAIDED, "scaffolding": {}}
_SECOND_PHASE = {**_UNAIDED, "Pragmatic_frame_complexity": "Ask_Eye_contact"}


class Curriculum:
    """One history pools the episodes of all worlds."""

    def __init__(self, settings: CurriculumSettings) -> None:
        self._settings, self.phase, self._episodes = settings, 1, 0
        self._latest: deque[float] = deque(maxlen=settings.curriculum_window)

    @property
    def pinned(self) -> Mapping[str, str]:
        """The parameters that this phase fixes."""
        return _FIRST_PHASE[self._settings.curriculum] if self.phase == 1 else _SECOND_PHASE

    @property
    def success(self) -> float:
        return fmean(self._latest or [0])

    def switches(self, successes: Sequence[float]) -> bool:
        """Take in the episodes that have just ended, and tell whether they end the first phase."""
        self._latest.extend(successes)
        self._episodes += len(successes)
        settings = self._settings
        is_ready = (
            self._episodes > settings.curriculum_episodes and self.success >= settings.curriculum_threshold
        )
        if self.phase == 2 or not is_ready:
            return False
        self.phase, self._episodes = 2, 0
        self._latest.clear()
        return True

    def state(self) -> dict[str, Tensor]:
        return {"counts": torch.tensor([self.phase, self._episodes]), "latest": torch.tensor([*self._latest])}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self.phase, self._episodes = state["counts"].tolist()
        self._latest = deque(state["latest"].tolist(), self._latest.maxlen)
