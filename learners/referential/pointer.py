"""A policy whose listener points: it turns symbols into a belief over landmarks, and steers by that.

Inside, tensors are [copies, steps, features, rows], so that a stack of many is computed as one.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from learners.core.columns import TwoLayers, as_columns, per_copy, to_columns, to_rows
from learners.core.heads import Head
from learners.core.policy import Assessment, NumpyPolicy, Policy
from learners.language.parts import Listener, Speaker, take_losses
from learners.language.whole_words import TABLE_GAIN, AdditiveListener
from learners.referential.numpy_pointer import NumpyPointer
from learners.referential.settings import PointingSettings
from learners.referential.task import MOVE, SYMBOL, ReferentialTask

_STEERING_GAIN = 4.0  # lets a few imitation steps make the moves decisive
_VALUE_SCALE = 3.0  # about the size of a discounted return, so that the critic's output is near 1


@dataclass
class Memory:
    """What is fixed for an episode, and what has been heard in it so far."""

    goal: Tensor  # [copies, 1, features, rows]
    speech: Any  # [copies, speech steps, vocabulary, rows]: symbol logits, unless the speaker hears itself
    kinds: Tensor  # [copies, 1, landmarks, features, rows]
    prior: Tensor  # [copies, 1, features, rows]: the query before any symbol
    step: int = 0
    said: Any = None  # [copies, 1, vocabulary, rows]: in the last step
    speaking: Any = None  # the speaker's state
    hearing: Any = None  # the listener's, over others x rows
    query: Any = None  # [copies, 1, features, rows], unless the listener sees the candidates
    scores: Any = None  # [copies, 1, landmarks, rows]: the logits of the belief
    belief: Any = None  # [copies, 1, landmarks, rows]


class Pointer(Policy):
    replays_alike = reads_columns = True

    def __init__(
        self,
        task: ReferentialTask,
        speaker: Speaker,
        listener: Listener,
        width: int,
        settings: PointingSettings,
    ) -> None:
        super().__init__()
        self.task, self.settings, self.speaker, self.listener = task, settings, speaker, listener
        self.stackable, self.hears_itself = speaker.stackable and listener.stackable, speaker.hears_itself
        self.elimination = nn.Parameter(torch.zeros(task.features, task.features))
        # These two see every step of every row, where tanh would take a quarter of an update's time.
        self.mover = TwoLayers(4, width, task.actions.sizes[MOVE], nn.ReLU(inplace=True))
        self.critic = TwoLayers(6, width, 1, nn.ReLU(inplace=True))

    def forward(self, observations: Tensor, memory: Memory | None = None) -> tuple[list[Head], Memory]:
        seen = self.columns(observations)
        memory = memory or self.start(seen)
        speech, memory = self._speak(len(observations), memory)
        belief, memory = self.listen(seen, memory)
        return [self.head(self.steer(self.course(seen, belief))), self.head(speech)], memory

    def in_numpy(self, first: Tensor) -> NumpyPolicy | None:
        if self.hears_itself or type(self.listener) is not AdditiveListener:
            return None
        memory = self.start(self.columns(first))
        fixed = memory.speech, memory.kinds, memory.prior
        return NumpyPointer(self.task, *fixed, self.listener.meanings, self.mover, _STEERING_GAIN)

    def remember(self, memory: Memory, actions: list[Tensor]) -> Memory:
        return replace(memory, said=self._as_heard(actions[SYMBOL][None]))

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """`hindsight` is that of `PointingLearner`. The heads use only what their own row said."""
        memory = self.start(seen := self.columns(observations))
        belief, heard = self.listen(seen, memory)
        # Taught by the target, the belief needs no gradient from the moves, which is mostly noise.
        steered = belief.detach() if self.settings.belief_loss else belief
        moves = self.steer(self.course(seen[:, :-1], steered[:, :-1]))

        target, aids = self.locate(hindsight, memory), self.settings
        is_aided = aids.belief_loss or aids.belief_credit or aids.belief_critic
        right = (
            (belief * target.sign()).sum(2, keepdim=True)
            if is_aided
            else seen.new_zeros(*seen.shape[:2], 1, seen.shape[3])
        )
        values = _VALUE_SCALE * self.critic(self.situation(seen, target, right.detach()))

        right, losses = _by_row(right), {}
        if aids.belief_loss:
            losses["belief_loss"] = -(right[1 : self.task.speech_steps + 1] + 1e-12).log()
        heads = [self.head(moves), self.head(self.speech(memory, hindsight))]
        losses |= {name: loss.expand_as(right[:1]) for name, loss in take_losses(self).items()}
        signals = {"belief": right.detach()} if aids.belief_credit else {}
        return Assessment(
            heads, _by_row(values), losses, signals, answer_logits=to_rows(heard.scores).transpose(0, 1)
        )

    def features(self, memory: Memory) -> Tensor | None:
        """The listener's query, if it gives one."""
        return None if memory.query is None else to_rows(memory.query)[0]

    def interpret(self, messages: Tensor, candidates: Tensor) -> Tensor:
        """The logits [rows, n] of `candidates` [n, features], after one speaker's `messages`.

        Those are [rows, speech steps, vocabulary].
        """
        if not self.settings.belief_loss:
            # The last symbols come too late to change where a mover ends, so no reward trains their reading.
            horizon = self.task.horizon
            messages = messages[:, : max(1, horizon - max(2, math.ceil(horizon / 10)))]
        heard = to_columns(nn.functional.pad(messages.transpose(0, 1), (0, 0, 0, 0, 1, 0)), 1)
        if not self.listener.sees_candidates:
            return to_rows(self.listener(heard, None)[0])[-1] @ candidates.T
        shown = candidates[None, ..., None].expand(-1, -1, -1, len(messages))
        return to_rows(self.listener(heard, None, shown)[0])[-1]

    def head(self, logits: Tensor) -> Head:
        return self.task.actions.head(to_rows(logits))

    def columns(self, observations: Tensor) -> Tensor:
        """[steps, rows, size] -> what is `seen`, [copies, steps, size, rows]"""
        return as_columns(observations, self.copies)

    def start(self, seen: Tensor) -> Memory:
        """The memory at the start, from the first step that is `seen`."""
        task, first = self.task, seen[:, :1]
        goal = self._part(first, "goal")
        prior = torch.zeros_like(goal)
        if task.agents > 2:
            # The others name every target but that of this agent's mover, and wear every target but its
            # own. So its target is what it hears, less what it sees, plus its goal. For two, those cancel.
            others_named = self._part(first, "other_targets").unflatten(2, (-1, task.features)).sum(2) - goal
            prior = TABLE_GAIN * (per_copy(self.elimination, 2).mT @ others_named)
        return Memory(
            goal=goal,
            speech=None if self.hears_itself else self.speaker(goal, None, None)[0],
            kinds=self._part(first, "landmark_kinds").unflatten(2, (-1, task.features)),
            prior=prior,
        )

    def speech(self, memory: Memory, hindsight: Tensor) -> Tensor:
        """Symbol logits [copies, speech steps, vocabulary, rows], each given what was said before it."""
        if not self.hears_itself:
            return memory.speech
        said = (
            hindsight[0, :, self.task.features :].unflatten(1, (self.task.speech_steps, -1)).transpose(0, 1)
        )
        heard = self._as_heard(said if self.task.actions.continuous else said[..., 0].long())
        return self.speaker(memory.goal, nn.functional.pad(heard[:, :-1], (0, 0, 0, 0, 1, 0)), None)[0]

    def listen(self, seen: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """The belief [copies, steps, landmarks, rows] after each step's messages, and the next memory."""
        steps, others = seen.shape[1], self.task.agents - 1
        # After these steps, the belief stays as it is.
        hearing = min(steps, self.task.speech_steps + 1 - memory.step)
        if hearing <= 0:
            return memory.belief.expand(-1, steps, -1, -1), replace(memory, step=memory.step + steps)
        messages = self._part(seen if hearing == steps else seen[:, :hearing], "messages")
        if others > 1:  # each voice is heard as a row of its own
            messages = messages.unflatten(2, (others, -1)).transpose(2, 3).flatten(3)
        sees = self.listener.sees_candidates
        candidates = [memory.kinds[:, 0].repeat(1, 1, 1, others)] if sees else []
        outputs, state = self.listener(messages, memory.hearing, *candidates)
        outputs = outputs.unflatten(3, (others, -1)).sum(3) if others > 1 else outputs
        queries = memory.prior if sees else outputs + memory.prior
        scores = (memory.kinds * queries.unsqueeze(2)).sum(3)
        scores = scores + outputs if sees else scores
        belief = scores.softmax(2)
        after = replace(
            memory,
            step=memory.step + steps,
            hearing=state,
            query=None if sees else _last(queries),
            scores=_last(scores),
            belief=_last(belief),
        )
        if hearing < steps:
            belief = torch.cat([belief, after.belief.expand(-1, steps - hearing, -1, -1)], 1)
        return belief, after

    def locate(self, hindsight: Tensor, memory: Memory) -> Tensor:
        """A belief spread over the landmarks of the true target's kind."""
        target_kinds = hindsight[..., : self.task.features]
        matches = (memory.kinds == to_columns(target_kinds, self.copies).unsqueeze(2)).all(3).float()
        return matches / matches.sum(2, keepdim=True)

    def course(self, seen: Tensor, belief: Tensor, *more: Tensor) -> Tensor:
        """The offset to where `belief` points, and the velocity: 4 features, before any `more`."""
        offsets = self._part(seen, "landmark_offsets").unflatten(2, (-1, 2))
        return torch.cat([(belief.unsqueeze(3) * offsets).sum(2), self._part(seen, "velocity"), *more], 2)

    def steer(self, course: Tensor) -> Tensor:
        """The logits of the moves, for a `course`."""
        return _STEERING_GAIN * self.mover(course)

    def situation(self, seen: Tensor, target: Tensor, right: Tensor) -> Tensor:
        """The critic's 6 features: the true course, the belief in the `target` or 0, and the time."""
        right = right if self.settings.belief_critic else torch.zeros_like(right)
        clock = torch.arange(right.shape[1], device=right.device)[:, None, None] / self.task.horizon
        return self.course(seen, target, right, clock.expand_as(right))

    def _speak(self, steps: int, memory: Memory) -> tuple[Tensor, Memory]:
        """Symbol logits for the next `steps`. A speaker that hears itself takes them one by one."""
        (copies, _, _, rows), step = memory.goal.shape, memory.step

        def blank(count: int) -> Tensor:
            return memory.goal.new_zeros(copies, count, self.task.vocabulary, rows)

        if step >= self.task.speech_steps:  # nothing said is heard any more
            return blank(steps), memory
        if self.hears_itself:
            logits, state = self.speaker(memory.goal, memory.said if step else blank(steps), memory.speaking)
            return logits, replace(memory, speaking=state)
        logits = memory.speech[:, step : step + steps]
        if (spoken := logits.shape[1]) < steps:
            logits = torch.cat([logits, blank(steps - spoken)], 1)
        return logits, memory

    def _as_heard(self, symbols: Tensor) -> Tensor:
        """Actions [steps, rows, ...] as the channel carries them, [copies, steps, vocabulary, rows]."""
        if self.task.actions.continuous:
            return to_columns(symbols.clamp(0, 1), self.copies)
        return to_columns(nn.functional.one_hot(symbols, self.task.vocabulary).float(), self.copies)

    def _part(self, seen: Tensor, name: str) -> Tensor:
        columns = self.task.parts.columns[name]
        part = seen.narrow(2, columns.start, columns.stop - columns.start)
        return part if part.stride(3) == 1 else part.contiguous()


def _by_row(numbers: Tensor) -> Tensor:
    """[copies, steps, 1, rows of a copy] -> [steps, rows]"""
    return numbers.transpose(0, 1).flatten(1)


def _last(steps: Tensor) -> Tensor:
    return steps if steps.shape[1] == 1 else steps[:, -1:]
