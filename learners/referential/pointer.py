"""A policy whose listener points: it turns symbols into a belief over landmarks, and steers by that.

Inside, tensors are [copies, steps, features, rows], so that a stack of many is computed as one.
"""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from learners.core.columns import TwoLayers, per_copy, to_columns, to_rows
from learners.core.heads import Head
from learners.core.policy import Assessment, Policy
from learners.core.stacking import StackedCategorical
from learners.referential.language import (
    TABLE_GAIN,
    AdditiveListener,
    AdditiveSpeaker,
    MLPListener,
    MLPSpeaker,
)
from learners.referential.task import MOVE, ReferentialTask

_LANGUAGES = {"additive": (AdditiveSpeaker, AdditiveListener), "mlp": (MLPSpeaker, MLPListener)}
_STEERING_GAIN = 4.0  # lets a few imitation steps make the moves decisive
_VALUE_SCALE = 3.0  # about the size of a discounted return, so that the critic's output is near 1


@dataclass
class Memory:
    """What is fixed for an episode, and what has been heard in it so far."""

    speech: Tensor  # [copies, speech steps, vocabulary, rows]: symbol logits
    kinds: Tensor  # [copies, 1, landmarks, features, rows]
    prior: Tensor  # [copies, 1, features, rows]: the query before any symbol
    meanings: Tensor  # [copies, speech steps + 1, width, vocabulary]: of the symbols that arrive at each step
    step: int = 0
    heard: Any = None  # [copies, 1, width, others x rows]
    query: Any = None  # [copies, 1, features, rows]
    belief: Any = None  # [copies, 1, landmarks, rows]


class Pointer(Policy):
    stackable = True

    def __init__(self, task: ReferentialTask, language: str, width: int, belief_loss: bool) -> None:
        super().__init__()
        self.task, self.belief_loss = task, belief_loss
        speaker, listener = _LANGUAGES[language]
        self.speaker = speaker(task, width)
        self.listener: Any = listener(task, width)
        self.elimination = nn.Parameter(torch.zeros(task.features, task.features))
        # These two see every step of every row, where tanh would take a quarter of an update's time.
        self.mover = TwoLayers(4, width, task.actions.sizes[MOVE], nn.ReLU(inplace=True))
        self.critic = TwoLayers(6, width, 1, nn.ReLU(inplace=True))

    def forward(self, observations: Tensor, memory: Memory | None = None) -> tuple[list[Head], Memory]:
        memory = memory or self.start(observations)
        steps = len(observations)
        speech = memory.speech[:, memory.step : memory.step + steps]
        if speech.shape[1] < steps:  # past the window, nothing said is heard
            speech = nn.functional.pad(speech, (0, 0, 0, 0, 0, steps - speech.shape[1]))
        belief, memory = self.listen(observations, memory)
        moves = self.steer(self.course(self.motion(observations), belief))
        return [self.head(moves), self.head(speech)], memory

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """`hindsight` [1, rows, features] is the kind of each mover's own target."""
        memory, motion = self.start(observations), self.motion(observations)
        belief = self.listen(observations, memory)[0]
        # Taught by the target, the belief needs no gradient from the moves, which is mostly noise.
        moves = self.steer(self.course(motion, belief.detach() if self.belief_loss else belief))

        target = self.locate(hindsight, memory)
        right = (belief * (target > 0)).sum(2, keepdim=True)
        values = _VALUE_SCALE * self.critic(self.situation(motion, target, right.detach()))

        right, losses = to_rows(right)[..., 0], {}
        if self.belief_loss:
            losses["belief_loss"] = -(right[1 : self.task.speech_steps + 1] + 1e-12).log()
        heads = [self.head(moves), self.head(memory.speech)]
        return Assessment(heads, to_rows(values)[..., 0], losses, {"belief": right.detach()})

    def features(self, memory: Memory) -> Tensor:
        """The listener's query."""
        return to_rows(memory.query)[0]

    def interpret(self, messages: Tensor) -> Tensor:
        """The query [rows, features] after one speaker's `messages` [rows, speech steps, vocabulary]."""
        heard = torch.einsum("rsv,svw->wr", messages, self.listener.meanings)
        return to_rows(self.listener(heard[None, None]))[0]

    def head(self, logits: Tensor) -> Head:
        if self.copies > 1 and not self.task.actions.continuous:
            return StackedCategorical(to_rows(logits), self.copies)
        return self.task.actions.head(to_rows(logits))

    def start(self, observations: Tensor) -> Memory:
        """From the first of an episode's `observations` [steps, rows, size]."""
        task, first = self.task, observations[:1]
        goal = self._part(first, "goal")
        # The others name every target but that of this agent's mover, and wear every target but its
        # own. So its target is what it hears, less what it sees, plus its goal.
        others_named = self._part(first, "other_targets").unflatten(2, (-1, task.features)).sum(2) - goal
        meanings = per_copy(self.listener.meanings, 3)[:, 0].mT
        return Memory(
            speech=self.speaker(goal),
            kinds=self._part(first, "landmark_kinds").unflatten(2, (-1, task.features)),
            prior=TABLE_GAIN * (per_copy(self.elimination, 2).mT @ others_named),
            meanings=nn.functional.pad(meanings, (0, 0, 0, 0, 1, 0)),
        )

    def listen(self, observations: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """The belief [copies, steps, landmarks, rows] after each step's messages, and the next memory."""
        steps, others = len(observations), self.task.agents - 1
        meanings = memory.meanings[:, memory.step : memory.step + steps]
        hearing = meanings.shape[1]  # after these steps, the belief stays as it is
        if not hearing:
            return memory.belief.expand(-1, steps, -1, -1), replace(memory, step=memory.step + steps)
        messages = self._part(observations[:hearing], "messages").unflatten(2, (others, -1))
        heard = meanings @ messages.transpose(2, 3).flatten(3)
        if hearing > 1:
            heard = heard.cumsum(1)
        if memory.heard is not None:
            heard = heard + memory.heard
        queries = self.listener(heard)
        queries = (queries.unflatten(3, (others, -1)).sum(3) if others > 1 else queries) + memory.prior
        belief = (memory.kinds * queries.unsqueeze(2)).sum(3).softmax(2)
        after = replace(
            memory,
            step=memory.step + steps,
            heard=heard[:, -1:],
            query=queries[:, -1:],
            belief=belief[:, -1:],
        )
        if hearing < steps:
            belief = torch.cat([belief, after.belief.expand(-1, steps - hearing, -1, -1)], 1)
        return belief, after

    def locate(self, target_kinds: Tensor, memory: Memory) -> Tensor:
        """A belief spread over the landmarks of `target_kinds` [1, rows, features]."""
        matches = (memory.kinds == to_columns(target_kinds, self.copies).unsqueeze(2)).all(3).float()
        return matches / matches.sum(2, keepdim=True)

    def motion(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Offsets to the landmarks [copies, steps, landmarks, 2, rows], and the velocity."""
        offsets = self._part(observations, "landmark_offsets").unflatten(2, (-1, 2))
        return offsets, self._part(observations, "velocity")

    def course(self, motion: tuple[Tensor, Tensor], belief: Tensor) -> Tensor:
        """The offset to where `belief` points, and the velocity: 4 features."""
        offsets, velocity = motion
        return torch.cat([(belief.unsqueeze(3) * offsets).sum(2), velocity], 2)

    def steer(self, course: Tensor) -> Tensor:
        """Move logits."""
        return _STEERING_GAIN * self.mover(course)

    def situation(self, motion: tuple[Tensor, Tensor], target: Tensor, right: Tensor) -> Tensor:
        """What the critic sees, 6 features: the true course, the belief in the `target`, and the time."""
        clock = torch.arange(right.shape[1], device=right.device)[:, None, None] / self.task.horizon
        return torch.cat([self.course(motion, target), right, clock.expand_as(right)], 2)

    def _part(self, observations: Tensor, name: str) -> Tensor:
        return to_columns(observations[..., self.task.parts.columns[name]], self.copies)
