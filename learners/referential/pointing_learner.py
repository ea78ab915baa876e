"""The learner for any speaker and listener in a walking game: a `Pointer`, its roles credited apart."""

from collections.abc import Callable

import torch
from torch import Tensor

from learners.core.learner import Credit, Learner, Lesson
from learners.core.policy import Policy
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SpeechSettings
from learners.language.parts import Listener, Speaker, take_losses
from learners.referential.credit import credit_apart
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
        make_speaker: Callable[[], Speaker],
        make_listener: Callable[[], Listener],
        width: int,
    ) -> None:
        super().__init__(task, ppo)
        self.speech, self.settings, self._makers = speech, settings, (make_speaker, make_listener)
        self.width = width  # of the mover and the critic

    def make_policy(self) -> Pointer:
        make_speaker, make_listener = self._makers
        return Pointer(self.task, make_speaker(), make_listener(), self.width, self.settings)

    def hindsight(self, rollout: Rollout) -> Tensor:
        """[1, rows, features + speech steps]: the kind of each row's own target, and then what the row said.

        With continuous messages, each step of that is a vector.
        """
        as_last_other = self.task.part(rollout.observations[0], "other_targets")[:, -1]
        targets = as_last_other.unflatten(0, (-1, self.task.agents)).roll(-1, dims=1).flatten(0, 1)
        said = rollout.actions[SYMBOL][: self.task.speech_steps].transpose(0, 1).flatten(1)
        return torch.cat([targets, said], 1)[None]

    def entropy_weights(self, progress: Progress) -> list[float]:
        return [self.ppo.entropy, 0.0]

    def message_entropy_weight(self, progress: Progress) -> float:
        return self.speech.entropy_weight(progress)

    def credit(
        self,
        rollout: Rollout,
        values: Tensor,
        signals: dict[str, Tensor],
        seating: Tensor,
        progress: Progress,
    ) -> Credit:
        beliefs = signals["belief"] if self.settings.belief_credit else None
        return credit_apart(self, self.speech, rollout, values, seating, progress, beliefs)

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
        seen = pupil.columns(observations).contiguous()
        with torch.no_grad():
            memory = teacher.start(seen)
            belief = teacher.listen(seen, memory)[0]
            course = teacher.course(seen, belief)
            moves = head(teacher.steer(course)).example(smoothing[MOVE])
            words = head(teacher.speech(memory, hindsight)).example(smoothing[SYMBOL])
            target = teacher.locate(hindsight, memory)
            meant = target if self.settings.belief_loss else belief[:, 1 : window + 1]
            situation = teacher.situation(seen, target, (belief * target.sign()).sum(2, keepdim=True))
            values = teacher.critic(situation)

        def loss(wanted: list[bool]) -> Tensor:
            parts = []
            if wanted[MOVE]:
                parts.append(head(pupil.steer(course)).imitation_loss(moves))
                # A blank critic would undo the copied moves in the first updates.
                parts.append((pupil.critic(situation) - values).square())
            if wanted[SYMBOL]:
                memory = pupil.start(seen)
                understood = pupil.listen(seen[:, : window + 1], memory)[0][:, 1:]
                parts.append(head(pupil.speech(memory, hindsight)).imitation_loss(words))
                parts.append(-(meant * (understood + 1e-12).log()).sum(2))
                parts += take_losses(pupil).values()
            # The sum of each copy's own means.
            return torch.stack([part.sum() / (part.numel() // pupil.copies) for part in parts]).sum()

        return loss
