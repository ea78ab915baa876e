"""A policy whose listener points: it turns symbols into a belief over landmarks, and steers by that."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from learners.heads import Head
from learners.policy import Assessment, Policy
from learners.referential.language import (
    TABLE_GAIN,
    AdditiveListener,
    AdditiveSpeaker,
    MLPListener,
    MLPSpeaker,
    two_layers,
)
from learners.referential.task import MOVE, ReferentialTask

_LANGUAGES = {"additive": (AdditiveSpeaker, AdditiveListener), "mlp": (MLPSpeaker, MLPListener)}
_STEERING_GAIN = 4.0  # lets a few imitation steps make the moves decisive
_VALUE_SCALE = 3.0  # about the size of a discounted return, so that the critic's output is near 1


@dataclass
class Memory:
    """What is fixed for an episode, and what has been heard in it so far."""

    step: int
    speech: Tensor  # [horizon + 1, rows, vocabulary]: symbol logits
    kinds: Tensor  # [landmarks, features, rows]
    prior: Tensor  # [rows, features]: the query before any symbol
    meanings: Tensor  # [horizon + 1, vocabulary, width]: of the symbols that arrive at each step
    heard: Tensor | None = None  # [rows, others, width]


class Pointer(Policy):
    def __init__(self, task: ReferentialTask, language: str, width: int, belief_loss: bool) -> None:
        super().__init__()
        self.task, self.belief_loss = task, belief_loss
        speaker, listener = _LANGUAGES[language]
        self.speaker = speaker(task, width)
        self.listener: Any = listener(task, width)
        self.elimination = nn.Parameter(torch.zeros(task.features, task.features))
        # These two see every step of every row, where tanh would take a quarter of an update's time.
        self.mover = two_layers(4, width, task.actions.sizes[MOVE], nn.ReLU)
        self.critic = two_layers(6, width, 1, nn.ReLU)

    def forward(self, observations: Tensor, memory: Memory | None = None) -> tuple[list[Head], Memory]:
        memory = memory or self.start(observations[0])
        speech = memory.speech[memory.step : memory.step + len(observations)]
        queries, memory = self.listen(observations, memory)
        moves = self.steer(self.course(observations, self.believe(queries, memory)))
        return [self.task.actions.head(moves), self.task.actions.head(speech)], memory

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """`hindsight` [1, rows, features] is the kind of each mover's own target."""
        task = self.task
        memory = self.start(observations[0])
        belief = self.believe(self.listen(observations, memory)[0], memory)
        # Taught by the target, the belief needs no gradient from the moves, which is mostly noise.
        moves = self.steer(self.course(observations, belief.detach() if self.belief_loss else belief))

        target = self.locate(hindsight, memory)
        right = (belief * (target > 0)).sum(1)
        values = _VALUE_SCALE * self.critic(self.situation(observations, target, right.detach())).squeeze(-1)

        losses = {}
        if self.belief_loss:
            speaking = torch.arange(task.horizon, device=right.device)[:, None] < task.speech_steps
            losses["belief_loss"] = -(right[1:] + 1e-12).log() * (speaking * task.horizon / task.speech_steps)
        heads = [task.actions.head(moves), task.actions.head(memory.speech)]
        return Assessment(heads, values, losses, {"belief": right.detach()})

    def features(self, memory: Memory) -> Tensor:
        """The listener's query."""
        return self.listener(memory.heard).sum(1) + memory.prior

    def start(self, observations: Tensor) -> Memory:
        """From an episode's first `observations` [rows, size]."""
        task = self.task
        goal = task.part(observations, "goal")
        # The others name every target but that of this agent's mover, and wear every target but its
        # own. So its target is what it hears, less what it sees, plus its goal.
        others_named = task.part(observations, "other_targets").sum(1) - goal
        after_window = task.horizon - task.speech_steps
        return Memory(
            step=0,
            speech=nn.functional.pad(self.speaker(goal).transpose(0, 1), (0, 0, 0, 0, 0, after_window + 1)),
            kinds=task.part(observations, "landmark_kinds").permute(1, 2, 0).contiguous(),
            prior=TABLE_GAIN * others_named @ self.elimination,
            meanings=nn.functional.pad(self.listener.meanings, (0, 0, 0, 0, 1, after_window)),
        )

    def listen(self, observations: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """The query [steps, rows, features] after each step's messages, and the next memory."""
        messages = self.task.part(observations, "messages")
        steps, rows, others, _ = messages.shape
        heard = torch.bmm(messages.flatten(1, 2), memory.meanings[memory.step : memory.step + steps])
        heard = heard.view(steps, rows, others, -1)
        if steps > 1:
            heard = heard.cumsum(0)
        if memory.heard is not None:
            heard = heard + memory.heard
        after = Memory(
            memory.step + steps, memory.speech, memory.kinds, memory.prior, memory.meanings, heard[-1]
        )
        return self.listener(heard).sum(2) + memory.prior, after

    def believe(self, queries: Tensor, memory: Memory) -> Tensor:
        """[steps, landmarks, rows]. Rows come last because torch is slow along a short last axis."""
        return (memory.kinds * queries.mT.contiguous().unsqueeze(1)).sum(2).softmax(1)

    def locate(self, target_kinds: Tensor, memory: Memory) -> Tensor:
        """A belief [1, landmarks, rows] spread over the landmarks of `target_kinds` [1, rows, features]."""
        matches = (memory.kinds == target_kinds.mT).all(1)[None].float()
        return matches / matches.sum(1, keepdim=True)

    def course(self, observations: Tensor, belief: Tensor) -> Tensor:
        """The offset to where `belief` points, and the velocity: [steps, rows, 4]."""
        offsets = self.task.part(observations, "landmark_offsets").permute(0, 2, 3, 1).contiguous()
        aim = (belief.unsqueeze(2) * offsets).sum(1).transpose(1, 2)
        return torch.cat([aim, self.task.part(observations, "velocity")], -1)

    def steer(self, course: Tensor) -> Tensor:
        """Move logits [steps, rows, moves]."""
        return _STEERING_GAIN * self.mover(course)

    def situation(self, observations: Tensor, target: Tensor, right: Tensor) -> Tensor:
        """What the critic sees, [steps, rows, 6]: the true course, the belief in the `target`, the time."""
        clock = torch.arange(len(observations), device=right.device)[:, None] / self.task.horizon
        return torch.cat(
            [self.course(observations, target), torch.stack([right, clock.expand_as(right)], -1)], -1
        )
