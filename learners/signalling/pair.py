"""An agent of a signalling game: a speaker and a listener, and nothing else.

Tensors are in columns, [copies, steps, size, rows], so that a stack of many is computed as one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from learners.core.heads import RULED_OUT
from learners.core.learner import Learner, Task
from learners.core.policy import Policy
from learners.core.settings import PPOSettings, SpeechSettings
from learners.language import at_once
from learners.language.branching import can_branch
from learners.language.parts import Listener, Sizes, Speaker
from learners.signalling.settings import ExchangeSettings

_TEMPERATURES = 0.05, 20.0  # within which a learnt one stays


@dataclass(frozen=True, kw_only=True)
class SignallingTask(Task):
    sizes: Sizes  # the speaker's
    attributes: tuple[int, ...]  # to name; empty if a candidate is to be picked
    has_end: bool  # whether symbol 0 ends a word
    speech_cost: float


@dataclass(frozen=True)
class Feedback:
    """What training uses besides the reward."""

    belief_loss: bool  # the listener is told the answer
    belief_credit: bool  # the speaker is rewarded by the listener's belief in it
    gumbel: bool  # the listener's gradient passes through the channel


class Pair(Policy):
    """With a `temperature`, it learns one from there."""

    def __init__(
        self, task: SignallingTask, speaker: Speaker, listener: Listener, temperature: float | None
    ) -> None:
        super().__init__()
        self.task, self.speaker, self.listener = task, speaker, listener
        # A tree of words saves more than a stack would, and each network's has a shape of its own.
        self.stackable = all(part.stackable and not can_branch(part) for part in (speaker, listener))
        if temperature is not None:
            self.log_temperature = nn.Parameter(torch.tensor([math.log(temperature)]))

    def say(self, meanings: Tensor, given: Tensor | None = None, repeats: int = 1) -> at_once.Choices:
        return at_once.say(self.speaker, self.task.sizes, meanings, given, repeats)

    def hear(self, symbols: Tensor) -> Tensor:
        return at_once.hear(self.listener, symbols, self.task.sizes.vocabulary)

    def say_softly(self, meanings: Tensor, noise: Tensor, temperature: float, hard: bool) -> list[Tensor]:
        """Symbols, their logits, and the temperature [copies, rows], which may be one that it has learnt."""
        own = meanings.new_full((self.copies, 1, 1, 1), temperature)
        if hasattr(self, "log_temperature"):
            own = self.log_temperature.exp().clamp(*_TEMPERATURES).view_as(own)
        said, logits = at_once.say_softly(self.speaker, meanings, noise, own, hard)
        return [said, logits, own.detach()[:, 0, 0].expand(-1, meanings.shape[3])]

    def hear_softly(self, heard: Tensor) -> Tensor:
        """The query after each step at which a word may end: [copies, steps, features, rows]."""
        padded = at_once.after_blank(heard)
        if self.task.has_end:
            return self.listener(padded, None)[0][:, 1:]
        return self.listener.at_end(padded, torch.full_like(heard[:, 0, 0], heard.shape[1]).long())

    def answer_logits(self, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """`queries` [copies, 1, features, rows] -> [copies, parts of an answer, choices, rows]

        `candidates` are [copies, scenes, candidates, features], and row r is of scene r % scenes.
        """
        if candidates is not None:
            by_scene = queries[:, 0].unflatten(2, (-1, candidates.shape[1])).permute(0, 3, 1, 2)
            return (candidates @ by_scene.contiguous()).permute(0, 2, 3, 1).flatten(2)[:, None]
        counts = self.task.attributes
        if len(set(counts)) == 1:
            return queries[:, 0].unflatten(1, (len(counts), -1))
        padded = [
            nn.functional.pad(part, (0, 0, 0, max(counts) - part.shape[2]), value=RULED_OUT)
            for part in queries.split(list(counts), 2)
        ]
        return torch.cat(padded, 1)


class SignallingLearner(Learner):
    """It is trained by a `SignallingTrainer`."""

    task: SignallingTask

    def __init__(
        self,
        task: SignallingTask,
        ppo: PPOSettings,
        speech: SpeechSettings,
        settings: ExchangeSettings,
        feedback: Feedback,
        make_speaker: Callable[[], Speaker],
        make_listener: Callable[[], Listener],
        lesson_scenes: int,
    ) -> None:
        super().__init__(task, ppo)
        self.speech, self.settings, self.feedback = speech, settings, feedback
        self._makers, self.lesson_scenes = (make_speaker, make_listener), lesson_scenes

    def make_policy(self) -> Pair:
        make_speaker, make_listener = self._makers
        learnt = self.settings.temperature if self.settings.learn_temperature else None
        return Pair(self.task, make_speaker(), make_listener(), learnt)
