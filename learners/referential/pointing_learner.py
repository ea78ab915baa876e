"""The additive and mlp learners: a `Pointer`, with a mover and a speaker credited apart."""

import math

import torch
from torch import Tensor

from learners.core.learner import Credit, Learner, Lesson
from learners.core.policy import Policy
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SpeechSettings
from learners.referential.pointer import Pointer
from learners.referential.settings import PointingSettings
from learners.referential.task import MOVE, SYMBOL, ReferentialTask


class PointingLearner(Learner):
    task: ReferentialTask

    def __init__(
        self,
        task: ReferentialTask,
        ppo: PPOSettings,
        speech: SpeechSettings,
        settings: PointingSettings,
        language: str,
        width: int,
    ) -> None:
        super().__init__(task, ppo)
        self.speech, self.settings, self.language, self.width = speech, settings, language, width

    def make_policy(self) -> Pointer:
        return Pointer(self.task, self.language, self.width, self.settings.belief_loss)

    def hindsight(self, rollout: Rollout) -> Tensor:
        """The kind of each row's own target, [1, rows, features], as the next seat sees it."""
        as_last_other = self.task.part(rollout.observations[0], "other_targets")[:, -1]
        return as_last_other.unflatten(0, (-1, self.task.agents)).roll(-1, dims=1).flatten(0, 1)[None]

    def entropy_weights(self, progress: Progress) -> list[float]:
        return [self.ppo.entropy, self.speech.symbol_entropy * progress.fall(end=0.8)]

    def credit(
        self,
        rollout: Rollout,
        values: Tensor,
        signals: dict[str, Tensor],
        seating: Tensor,
        progress: Progress,
    ) -> Credit:
        """A move is credited with the mover's own approach, and a symbol with its effect on its hearers."""
        window = self.task.speech_steps
        costs = self._speech_costs(rollout)
        moves = self.advantages(rollout, self.ppo.reward_scale * self._mover_rewards(rollout, costs), values)

        # At full price from the start, agents fall silent before words are worth anything.
        costs = costs * (progress.rise(0.25, 0.75) if progress.first_stage else 1.0)
        if self.settings.belief_credit:
            beliefs = signals["belief"][: window + 1]
            gains = self._of_hearers(beliefs.diff(dim=0))
            symbols = self.advantages(rollout, gains - costs, torch.zeros_like(beliefs), gae_lambda=1.0)
        else:
            symbols = self._of_hearers(moves[:window]) - self.ppo.reward_scale * costs
        symbols = symbols - self._mean_for_goal(symbols, rollout, seating)
        return Credit([moves, symbols], moves + values[:-1])

    def lesson(
        self,
        pupil: Policy,
        teacher: Policy,
        observations: Tensor,
        hindsight: Tensor,
        active: Tensor,
        smoothing: list[float | None],
    ) -> Lesson:
        """Moving is copied on the teacher's course, so it is learnt however little language is."""
        assert isinstance(pupil, Pointer) and isinstance(teacher, Pointer)
        head, window = pupil.head, self.task.speech_steps
        with torch.no_grad():
            memory, motion = teacher.start(observations), teacher.motion(observations)
            belief = teacher.listen(observations, memory)[0]
            course = teacher.course(motion, belief)
            moves = head(teacher.steer(course)).example(smoothing[MOVE])
            words = head(memory.speech).example(smoothing[SYMBOL])
            target = teacher.locate(hindsight, memory)
            meant = target if self.settings.belief_loss else belief[:, 1 : window + 1]
            situation = teacher.situation(motion, target, (belief * (target > 0)).sum(2, keepdim=True))
            values = teacher.critic(situation)

        def loss(wanted: list[bool]) -> Tensor:
            parts = []
            if wanted[MOVE]:
                parts.append(head(pupil.steer(course)).imitation_loss(moves))
                # A blank critic would undo the copied moves in the first updates.
                parts.append((pupil.critic(situation) - values).square())
            if wanted[SYMBOL]:
                memory = pupil.start(observations)
                understood = pupil.listen(observations[: window + 1], memory)[0][:, 1:]
                parts.append(head(memory.speech).imitation_loss(words))
                parts.append(-(meant * (understood + 1e-12).log()).sum(2))
            # The sum of each copy's own means.
            return torch.stack([part.sum() / (part.numel() // pupil.copies) for part in parts]).sum()

        return loss

    def _speech_costs(self, rollout: Rollout) -> Tensor:
        """[speech steps, rows]"""
        said = rollout.actions[SYMBOL][: self.task.speech_steps]
        symbols = said.clamp(0, 1).argmax(-1) if self.task.actions.continuous else said
        return self.task.speech_cost * ((symbols > 0) | (not self.task.has_silence))

    def _mover_rewards(self, rollout: Rollout, speech_costs: Tensor) -> Tensor:
        """The part of the rewards that each row's moves earned, [steps, rows]. It was paid to its guide."""
        agents, share = self.task.agents, self.task.own_share
        mean_rewards = (rollout.rewards + self._of_hearers(rollout.rewards)) / agents
        earned = (rollout.rewards - (1 - share) * mean_rewards) / share
        earned[: len(speech_costs)] += speech_costs
        rows = torch.arange(earned.shape[1], device=earned.device)
        return earned.gather(1, (rows - rows % agents + rollout.first_infos["guide"]).expand_as(earned))

    def _of_hearers(self, amounts: Tensor) -> Tensor:
        """For each row, the sum of `amounts` [steps, rows] over the other agents in its world."""
        by_seat = amounts.unflatten(1, (-1, self.task.agents)).unbind(2)
        total = sum(by_seat)
        return torch.stack([total - own for own in by_seat], 2).flatten(1)

    def _mean_for_goal(self, amounts: Tensor, rollout: Rollout, seating: Tensor) -> Tensor:
        """A baseline for `amounts` [steps, rows]: their mean over rows with the same goal and network."""
        counts = self.task.attributes
        places = [value * math.prod(counts[:i]) for i, count in enumerate(counts) for value in range(count)]
        kinds = (self.task.part(rollout.observations[0], "goal") @ amounts.new_tensor(places)).long()
        _, groups, sizes = (seating * math.prod(counts) + kinds).unique(
            return_inverse=True, return_counts=True
        )
        totals = amounts.new_zeros(len(amounts), len(sizes)).index_add(1, groups, amounts)
        return (totals / sizes)[:, groups]
