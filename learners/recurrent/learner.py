"""The recurrent learner: one whole policy, which is told only which of its heads speak."""

import torch
from torch import Tensor

from learners.core.learner import Credit, Learner, Task
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SpeechSettings
from learners.recurrent.network import RecurrentPolicy
from learners.recurrent.settings import RecurrentSettings
import os

class RecurrentLearner(Learner):
    def __init__(self, task: Task, ppo: PPOSettings, speech: SpeechSettings, settings: RecurrentSettings, width: int) -> None:
        super().__init__(task, ppo)
        self.speech, self.settings, self.width = speech, settings, width

    def make_policy(self) -> RecurrentPolicy:
        return RecurrentPolicy(self.task, self.settings, self.width)

    def entropy_weights(self, progress: Progress) -> list[float]:
        weights = super().entropy_weights(progress)
        for head in self.task.symbols + self.task.answers if self.settings.credit_apart else ():
            weights[head] = self.speech.symbol_entropy * progress.fall(end=0.8)
        return weights

    def credit(
        self, rollout: Rollout, values: Tensor, signals: dict[str, Tensor], seating: Tensor, progress: Progress
    ) -> Credit:
        credit = super().credit(rollout, values, signals, seating, progress)
        if not self.settings.credit_apart:
            return credit
        (others,) = credit.advantages
        rewards = self.ppo.reward_scale * rollout.rewards
        symbols = self.advantages(rollout, rewards, values, gae_lambda=float(os.environ.get("SL", 1.0)))
        if weight := self.settings.distinctness * progress.fall(end=0.8):
            symbols = symbols + weight * self._distinctness(rollout, seating)
        heads = range(len(self.task.actions.sizes))
        return Credit([symbols if head in self.task.symbols else others for head in heads], credit.value_targets)

    def _distinctness(self, rollout: Rollout, seating: Tensor) -> Tensor:
        bonus = torch.zeros_like(rollout.rewards)
        seats = torch.arange(len(seating), device=seating.device) % self.task.agents
        groups = seating * self.task.agents + seats
        for group in groups.unique():
            rows = (groups == group).nonzero()[:, 0]
            # [steps, who said it, whose policy]
            heard = sum(
                rollout.logits[h][:, rows].log_softmax(-1).mT.gather(1, rollout.actions[h][:, rows, None].expand(-1, -1, len(rows)))
                for h in self.task.symbols
            )
            own = heard.diagonal(dim1=1, dim2=2)
            bonus[:, rows] = own * float(os.environ.get("OWN", 1)) - heard.logsumexp(2) + torch.tensor(len(rows)).log()
        return bonus
