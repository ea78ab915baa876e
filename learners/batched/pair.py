"""An agent of a batched game: a speaker for each message of the game, and a listener for each answer.

Tensors are in columns, [copies, steps, size, rows], so that a stack of many is computed as one.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from learners.batched.settings import ExchangeSettings
from learners.core.columns import TwoLayers
from learners.core.heads import RULED_OUT
from learners.core.learner import Learner, Task
from learners.core.policy import Network
from learners.core.settings import PPOSettings, SpeechSettings
from learners.language import at_once
from learners.language.branching import can_branch
from learners.language.choices import Choices
from learners.language.encoders import Encoder
from learners.language.parts import Listener, Sizes, Speaker
from learners.language.whole_words import MLPListener, VerbatimListener

_TEMPERATURES = 0.05, 20.0  # within which a learnt one stays
_STACKED_UP_TO = 256 * 64  # episodes x units, at which a stack of GRUs is 1.3 times as fast as their trees


class Move(Protocol):
    """A message or an answer in a game's script. `scenarios.batched.players.Move` describes each field."""

    number: int
    role: str
    to: str | None
    choices: tuple[int, ...]
    picks: bool
    vocabulary: int
    seen: int
    images: tuple[int, ...]
    knows_meaning: bool
    heard: tuple[int, ...]
    said: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class BatchedTask(Task):
    sizes: Sizes  # of a meaning or an encoded image, and of a message with the largest vocabulary
    moves: Sequence[Move]
    roles: Sequence[str]  # by seat. The first is the speaker
    word: Sequence[int]  # the moves that make a meaning's word
    has_end: bool  # whether symbol 0 ends a word
    speech_cost: float

    def context(self, move: Move) -> int:
        """How many features a move reads: what its role has seen and said and, to speak, has heard."""
        messages = [*move.said, *move.heard] if move.to else move.said
        symbols = self.sizes.length * sum(self.moves[number].vocabulary for number in messages)
        return move.seen + len(move.images) * self.sizes.features + symbols

    def sizes_of(self, move: Move) -> Sizes:
        """The sizes of the speaker of a message."""
        return Sizes(self.context(move), move.vocabulary, self.sizes.length)

    def form(self, move: Move) -> Hashable:
        """Equal for the messages of a role that are made of the same inputs, as after it has forgotten."""
        if not move.to:
            return move.number
        said, heard = (
            tuple((each.role, each.to, each.vocabulary) for each in map(self.moves.__getitem__, numbers))
            for numbers in (move.said, move.heard)
        )
        return move.role, move.to, move.vocabulary, move.seen, move.images, said, heard


@dataclass(frozen=True)
class Feedback:
    """What training uses besides the reward."""

    belief_loss: bool  # the listener is told the answer
    belief_credit: bool  # the speaker is rewarded by the listener's belief in it
    gumbel: bool  # the listener's gradient passes through the channel


@dataclass
class BatchedLearner(Learner):
    """Builds a `Pair`, which a `BatchedTrainer` trains."""

    task: BatchedTask
    ppo: PPOSettings
    speech: SpeechSettings
    settings: ExchangeSettings
    feedback: Feedback
    make_speaker: Callable[[Sizes], Speaker]
    make_listener: Callable[[Sizes], Listener]
    width: int  # of the layer that joins what a listener heard with what it saw
    lesson_scenes: int
    episodes: int  # that one agent plays in an update
    make_encoder: Callable[[], Encoder] | None = None  # in a game of images

    def make_policy(self) -> Any:
        return Pair(self)


class Pair(Network):
    """Its networks are `speaker` and `listener`, and for later moves `speaker_2` and so on.

    Each role that sees images has an encoder: `speaker_encoder`, or else `listener_encoder_` and its seat.
    """

    def __init__(self, learner: BatchedLearner) -> None:
        super().__init__()
        self.task, names = learner.task, dict[Hashable, str]()
        for move in self.task.moves:
            if (form := self.task.form(move)) not in names:
                kind = "speaker" if move.to else "listener"
                earlier = sum(name.startswith(kind) for name in names.values())
                names[form] = f"{kind}_{earlier + 1}" if earlier else kind
                self._add_networks(names[form], move, learner)
            if learner.make_encoder and (move.images or move.picks) and self.encoder(move.role) is None:
                self.add_module(self._encoder_name(move.role), learner.make_encoder())
        self._names = [names[self.task.form(move)] for move in self.task.moves]
        parts = [part for part in self.children() if isinstance(part, Speaker | Listener | Encoder)]
        # Where a step is large, a tree of words saves more than a stack would.
        is_small = learner.width * learner.episodes <= _STACKED_UP_TO
        self.stackable = all(part.stackable and (is_small or not can_branch(part)) for part in parts)
        if learner.settings.learn_temperature:
            self.log_temperature = nn.Parameter(torch.tensor([math.log(learner.settings.temperature)]))

    def part(self, move: Move, suffix: str = "") -> Any:
        """The speaker or the listener that makes this `move`."""
        return getattr(self, self._names[move.number] + suffix, None)

    def encoder(self, role: str) -> Encoder | None:
        return getattr(self, self._encoder_name(role), None)

    def perceive(self, move: Move, context: Any) -> Any:
        """What a move's network reads of its `context` [copies, 1, features, rows], if it has any.

        Each set of images becomes the mean of their features.
        """
        if not (count := sum(move.images)):
            return context
        encoder: Any = self.encoder(move.role)
        images = encoder(context[:, 0, : 2 * count].unflatten(1, (count, 2)))
        sets = [each.mean(1, keepdim=True) for each in images.split(list(move.images), 1)]
        return torch.cat([*sets, context[:, :, 2 * count :]], 2)

    def say(self, move: Move, context: Tensor, given: Tensor | None, repeats: int = 1) -> Choices:
        sizes = self.task.sizes_of(move)
        return at_once.say(self.part(move), sizes, self.perceive(move, context), given, repeats)

    def say_softly(
        self, move: Move, context: Tensor, noise: Tensor, temperature: float, hard: bool
    ) -> list[Tensor]:
        """Symbols, their logits, and the temperature [copies, rows], which may be one that it has learnt."""
        own = context.new_full((self.copies, 1, 1, 1), temperature)
        if hasattr(self, "log_temperature"):
            own = self.log_temperature.exp().clamp(*_TEMPERATURES).view_as(own)
        said, logits = at_once.say_softly(self.part(move), self.perceive(move, context), noise, own, hard)
        return [said, logits, own.detach()[:, 0, 0].expand(-1, context.shape[3])]

    def symbol_logits(self, move: Move, context: Tensor, words: Tensor) -> Tensor:
        """The logits of each symbol, given the earlier ones of `words`, as for `as_vectors`."""
        speaker, words = self.part(move), at_once.as_vectors(words, move.vocabulary)
        previous = at_once.after_blank(words[:, :-1]) if speaker.hears_itself else None
        return speaker(self.perceive(move, context), previous, None)[0]

    def answer_logits(
        self,
        move: Move,
        heard: Tensor | None,
        lengths: Tensor | None,
        context: Tensor | None,
        candidates: Tensor | None,
    ) -> Tensor:
        """[copies, 1, parts of the answer, choices, rows], after words of these `lengths` [copies, rows].

        Without `lengths`, there is an answer after every step of what was `heard`.
        `candidates` are [copies, candidates, features, scenes], and row r is of scene r % scenes.
        """
        listener, context = self.part(move), self.perceive(move, context)
        if candidates is not None and (encoder := self.encoder(move.role)):
            candidates = encoder(candidates)
        if heard is None:
            return self._as_answer(move, self.part(move, "_head")(context), candidates)
        seen = []
        if listener.sees_candidates and candidates is not None:
            seen = [candidates.tile(heard.shape[-1] // candidates.shape[3])]
        if lengths is None:
            outputs = listener(at_once.after_blank(heard), None, *seen)[0][:, 1:]
        else:
            outputs = at_once.hear(listener, heard, lengths, self.task.sizes.vocabulary, *seen)
        if seen:
            return outputs[:, :, None]
        if context is not None:
            both = torch.cat([outputs, context.expand(-1, outputs.shape[1], -1, -1)], 2)
            gain = VerbatimListener.gain if isinstance(listener, VerbatimListener) else 1
            outputs = self.part(move, "_head")(gain * both)
        return self._as_answer(move, outputs, candidates)

    def _encoder_name(self, role: str) -> str:
        seat = self.task.roles.index(role)
        return f"listener_encoder_{seat}" if seat else "speaker_encoder"

    def _add_networks(self, name: str, move: Move, learner: BatchedLearner) -> None:
        sizes, context = self.task.sizes, self.task.context(move)
        if move.to:
            self.add_module(name, learner.make_speaker(self.task.sizes_of(move)))
            return
        outputs, length = sizes.features if move.picks else sum(move.choices), sizes.length * len(move.heard)
        heard, width = learner.width * bool(move.heard), learner.width
        if move.heard:
            own = replace(sizes, features=learner.width if context else outputs, length=length)
            listener = learner.make_listener(own)
            if context and learner.settings.joint_listener and isinstance(listener, MLPListener):
                width, listener = listener.meanings.shape[-1], VerbatimListener(own)
                heard = listener.size
            self.add_module(name, listener)
        if context:
            self.add_module(f"{name}_head", TwoLayers(context + heard, width, outputs, nn.Tanh()))

    @staticmethod
    def _as_answer(move: Move, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """[copies, steps, size, rows] -> [copies, steps, parts, choices, rows]"""
        if candidates is not None:
            by_scene = queries.unflatten(3, (-1, candidates.shape[3])).permute(0, 1, 4, 2, 3).contiguous()
            logits = candidates.permute(0, 3, 1, 2)[:, None] @ by_scene
            return logits.permute(0, 1, 3, 4, 2).flatten(3)[:, :, None]
        if len(set(move.choices)) == 1:
            return queries.unflatten(2, (len(move.choices), -1))
        padded = [
            nn.functional.pad(part, (0, 0, 0, max(move.choices) - part.shape[2]), value=RULED_OUT)
            for part in queries.split(list(move.choices), 2)
        ]
        return torch.stack(padded, 2)
