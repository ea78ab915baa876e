"""The recurrent learner in a walking game, where it may attend over landmarks and credit roles apart."""

from torch import Tensor

from learners.core.learner import Credit
from learners.core.policy import Policy
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.recurrent.entities import EntityPolicy
from learners.recurrent.learner import RecurrentLearner
from learners.referential.credit import credit_apart
from learners.referential.task import ReferentialTask


class WalkingRecurrentLearner(RecurrentLearner):
    task: ReferentialTask

    def make_policy(self) -> Policy:
        if self.settings.entities:
            return EntityPolicy(self.task, self.settings, self.width)
        return super().make_policy()

    def credit(
        self,
        rollout: Rollout,
        values: Tensor,
        signals: dict[str, Tensor],
        seating: Tensor,
        progress: Progress,
    ) -> Credit:
        if self.settings.credit_apart:
            return credit_apart(self, self.speech, rollout, values, seating, progress)
        return super().credit(rollout, values, signals, seating, progress)
