"""Playing a batched game: each move that its function makes is computed by a network, and recorded.

This is the only place where such a game is played, for training, lessons and scores alike. Each run of a
batch plays at a table of its own, and their moves are computed as one. Tensors are [copies, ..., episodes].
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from learners.batched.crowd import Alone, Seat
from learners.batched.pair import BatchedTask, Move, Pair
from learners.core.channels import Channel, channel_generator, transmit
from learners.core.heads import RULED_OUT
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.lockstep import in_lockstep, jointly
from learners.core.randomness import BatchRNG
from learners.language.at_once import as_vectors, one_hot, said_at_once
from learners.language.choices import Choices

END = 0  # the symbol that ends a word, in a game that has one


class Table(Protocol):
    """One run's episodes: see `scenarios.batched.players.Table`."""

    kinds: np.ndarray
    meanings: np.ndarray

    def play(self, act: Any) -> Any: ...


@dataclass
class Deal:
    """One run's share of an exchange."""

    table: Table
    channels: Sequence[Channel]
    seed: int
    device: torch.device
    words: Mapping[int, Sequence[int]] | None = None  # to say for each kind, whereupon answers are right
    # By the number of a move, a channel that its message passes before the others.
    first_channels: Mapping[int, Channel] = field(default_factory=dict)

    def channels_of(self, move: Move) -> list[Channel]:
        first = self.first_channels.get(move.number)
        return [first, *self.channels] if first else list(self.channels)

    @cached_property
    def generator(self) -> torch.Generator:
        """For the channels, and for a user's losses and reward."""
        return channel_generator(self.seed, self.device)


@dataclass
class Turn:
    """A move, as it was made."""

    move: Move
    inputs: tuple[Any, ...]  # of the network
    choices: Choices
    counts: np.ndarray  # [copies, steps, episodes]: whether each choice has an effect
    answer: Any = None  # an array [copies, parts, episodes]: the right one, if the game says
    # Of a message: symbols with -1 for none or, where they are soft, [copies, length, vocabulary, episodes].
    said: Any = None
    heard: Any = None
    figures: dict[str, Tensor] = field(default_factory=dict)  # each [copies, episodes]
    unheard: Any = None  # the soft symbols that would have followed the end
    context: Any = None  # for each copy, the columns [episodes] of categories that the role has been shown
    lengths: Any = None  # of the words, without an end symbol, as an array [copies, episodes]

    @cached_property
    def belief(self) -> Tensor:
        """[copies, episodes]: the log-probability of the right answer."""
        if "belief" in self.figures:
            return self.figures["belief"]
        return self.choices.log_probs(self.answer).mean(1)


class Exchange:
    """Making one plays the episodes: sampled, or greedily if there is no `rng`. Symbols are hard."""

    def __init__(
        self,
        task: BatchedTask,
        seats: Sequence[Seat],
        deals: Sequence[Deal],
        device: torch.device,
        rng: BatchRNG | None = None,
    ) -> None:
        self.task, self._seats, self.deals = task, dict(zip(task.roles, seats, strict=True)), deals
        self._device, self._rng = device, rng
        self.copies, self.episodes, self.turns = len(deals), len(deals[0].table.kinds), list[Turn]()

        def act(move: Move, inputs: Any) -> np.ndarray:
            return jointly(self._make, (move, inputs))

        self.outcomes = in_lockstep(lambda deal: deal.table.play(act), deals)

    def rewards(self, role: str) -> np.ndarray:
        """[copies, episodes]: what the game paid to a `role`."""
        return np.array([outcome.rewards[role] for outcome in self.outcomes], np.float32)

    def mean_lengths(self) -> list[float]:
        """For each copy, of the words of an episode together."""
        return (
            np.hstack([turn.lengths for turn in self.turns if turn.move.to]).sum(1) / self.episodes
        ).tolist()

    def again(self) -> list[Turn]:
        """The same choices, with their probabilities under the present weights."""
        return [
            replace(turn, choices=self._choose(turn.move, turn.inputs, self._tensor(turn.choices.chosen)))
            for turn in self.turns
        ]

    def interaction(
        self, turns: Sequence[Turn], teacher_logits: Callable[[Turn], Tensor] | None = None, **fields: Any
    ) -> Interaction:
        """The record of all copies' episodes, one copy after another. Its message is the meaning's word."""
        tables = [deal.table for deal in self.deals]
        messages = [turn for turn in turns if turn.move.to]
        answers = [turn for turn in turns if not turn.move.to]
        shared = fields | {
            "kinds": lambda: self._tensor([table.kinds for table in tables]).flatten(),
            "meanings": lambda: self._tensor([table.meanings for table in tables]).flatten(0, 1),
            "success": lambda: self._tensor([each.success for each in self.outcomes]).flatten().float(),
            "end_symbol": END if self.task.has_end else None,
        }

        def record(own: list[Turn]) -> Interaction:
            def joined(part: Callable[[Turn], Any]) -> Callable[[], Tensor]:
                return lambda: episodes_first(_in_a_row(list(map(part, own))))

            # The hearer's last answer or, if it only passes the word on, the game's.
            answer: Any = ([turn for turn in answers if turn.move.role == own[0].move.to] or answers)[-1]
            return Interaction(
                **shared,
                answers=lambda: episodes_first(self._tensor(answer.choices.chosen)),
                answer_logits=lambda: episodes_first(answer.choices.logits),
                right_answers=lambda: (
                    None if answer.answer is None else episodes_first(self._tensor(answer.answer))
                ),
                sent=joined(lambda turn: self._tensor(turn.choices.chosen * turn.counts)),
                spoken=joined(lambda turn: self._tensor(turn.counts)),
                heard=joined(lambda turn: symbols_of(turn.heard)),
                logits=joined(lambda turn: turn.choices.logits),
                teacher_logits=teacher_logits and joined(teacher_logits),
                entropy=joined(lambda turn: turn.choices.entropy),
                length=lambda: sum(map(self._length, own)).flatten(),  # type: ignore[union-attr]
                reward=lambda: self._tensor(self.rewards(own[0].move.role)).flatten(),
                speaker=lambda: self._seat_of(own[0].move.role),
                listener=lambda: self._seat_of(own[0].move.to),
            )

        whole = record([turn for turn in messages if turn.move.number in self.task.word])
        if len(messages) == 1:  # an interaction is then its own only turn
            return whole
        return whole.replace(turns=lambda: [record([turn]) for turn in messages])

    def _make(self, calls: list[tuple[Move, Any]]) -> list[np.ndarray]:
        """One move at every table."""
        move, inputs = calls[0][0], [each for _, each in calls]
        context = self._context(move, [each.seen for each in inputs])
        if move.to:
            turn = self._say(move, context)
            shown = turn.choices.chosen
            if self.task.has_end:
                shown = np.where(turn.counts & (shown != END), shown, NO_SYMBOL)
            turn.lengths = (shown != NO_SYMBOL).sum(1, dtype=np.float32)
        else:
            candidates = (
                self._tensor([each.candidates for each in inputs]).movedim(1, -1) if move.picks else None
            )
            answer = None if inputs[0].answer is None else np.array([each.answer.T for each in inputs])
            heard = self._heard(move)
            context = None if context is None else context.tile(self.episodes // context.shape[3])
            turn = self._answer(move, (heard, self._lengths(move, heard), context, candidates), answer)
            shown = turn.choices.chosen
        turn.context = [each.context for each in inputs]
        self.turns.append(turn)
        # In memory the episodes stay last, where NumPy too is fastest.
        return [each.T for each in shown.copy()]

    def _say(self, move: Move, context: Any) -> Turn:
        choices = self._choose(move, (context,), self._dictated() if self.deals[0].words else None)
        spoken = self._until_end(choices.chosen)
        said = self._tensor(np.where(spoken, choices.chosen, NO_SYMBOL))
        return Turn(move, (context,), choices, spoken, said=said, heard=self._transmit(move, said))

    def _answer(self, move: Move, inputs: tuple[Any, ...], answer: np.ndarray | None) -> Turn:
        choices = self._choose(move, inputs, self._tensor(answer) if self.deals[0].words else None)
        return Turn(move, inputs, choices, np.ones(choices.chosen.shape, bool), answer)

    def _choose(self, move: Move, inputs: tuple[Any, ...], given: Tensor | None) -> Choices:
        """The move's choices: those `given`, if any."""
        if given is None and self._rng:
            given = self._rng.uniform(
                (self.copies, len(move.choices) or self.task.sizes.length, self.episodes)
            )
        if not move.to:
            return Choices(self._answer_logits(move, inputs).squeeze(1), given)
        seat, [context] = self._seats[move.role], inputs
        repeats = self.episodes // context.shape[3]
        if isinstance(seat, Alone):
            return seat.networks[0].say(move, context, given, repeats)
        if not any(pair.part(move).hears_itself for pair in seat.networks):
            [logits] = seat(
                lambda pair, own: pair.part(move)(pair.perceive(move, own), None, None)[:1], context
            )
            return said_at_once(logits, given, repeats)

        def by_row(pair: Pair, context: Tensor, given: Tensor | None) -> list[Tensor]:
            choices = pair.say(move, context, given, repeats)
            return [choices.logits, self._tensor(choices.chosen)]

        logits, chosen = seat(by_row, context, given)
        return Choices(logits, chosen)

    def _answer_logits(self, move: Move, inputs: tuple[Any, ...]) -> Tensor:
        return self._seats[move.role](lambda pair, *own: [pair.answer_logits(move, *own)], *inputs)[0]

    def _context(self, move: Move, seen: list[list[np.ndarray]]) -> Tensor | None:
        """[copies, 1, features, rows]. It has a row per scene if a scene's episodes all have the same."""
        parts = [self._tensor([own.T for own in each]) for each in zip(*seen, strict=True)]
        messages = [(self.turns[n].said, n) for n in move.said]
        messages += [(self.turns[n].heard, n) for n in move.heard if move.to]
        parts += [as_vectors(each, self.task.moves[n].vocabulary).flatten(1, 2) for each, n in messages]
        if len(parts) > 1:
            parts = [torch.cat([part.tile(self.episodes // part.shape[2]) for part in parts], 1)]
        return parts[0][:, None] if parts else None

    def _transmit(self, move: Move, said: Tensor) -> Tensor:
        """Each run's symbols through its channels. Nothing is heard after an end symbol arrives."""
        if not (self.deals[0].channels or move.number in self.deals[0].first_channels):
            return said
        vocabulary = move.vocabulary
        pairs = zip(self.deals, as_vectors(said, vocabulary).permute(0, 3, 1, 2), strict=True)
        heard = torch.stack(
            [transmit(deal.channels_of(move), own, deal.generator).permute(1, 2, 0) for deal, own in pairs]
        )
        if self.task.has_end:
            heard = heard * self._tensor(self._until_end(symbols_of(heard).numpy(force=True)))[:, :, None]
        if said.is_floating_point():
            return heard
        # If what arrived is still one-hot, a product finds its symbols far sooner than a maximum would.
        numbers = torch.arange(1.0, vocabulary + 1, device=self._device)
        symbols = (numbers @ heard).long().clamp(0, vocabulary) - 1
        return symbols if torch.equal(one_hot(symbols, vocabulary), heard) else heard

    def _heard(self, move: Move) -> Tensor | None:
        """The messages that a listener has heard, one after another."""
        messages, vocabulary = [self.turns[number].heard for number in move.heard], self.task.sizes.vocabulary
        if len(messages) > 1 and any(each.is_floating_point() for each in messages):
            messages = [as_vectors(each, vocabulary) for each in messages]
        return _in_a_row([widened(each, vocabulary) for each in messages]) if messages else None

    def _lengths(self, move: Move, heard: Tensor | None) -> Tensor | None:
        if heard is None:
            return None
        if self.task.has_end and len(move.heard) == 1:
            return word_lengths(heard)
        return self._tensor(np.full((self.copies, self.episodes), heard.shape[1]))

    def _until_end(self, symbols: np.ndarray) -> np.ndarray:
        """Which of the `symbols` [copies, steps, episodes] are spoken."""
        if not self.task.has_end:
            return np.ones(symbols.shape, bool)
        return (symbols == END).cumsum(1) <= (symbols == END)

    def _length(self, turn: Turn) -> Tensor:
        """That of a soft word has a gradient."""
        return turn.figures["length"] if "length" in turn.figures else self._tensor(turn.lengths)

    def _dictated(self) -> Tensor:
        def padded(words: Any, kind: int) -> list[int]:
            return [*words[kind], *[END] * (self.task.sizes.length - len(words[kind]))]

        return self._tensor(
            [list(map(partial(padded, d.words), d.table.kinds.tolist())) for d in self.deals]
        ).mT

    def _seat_of(self, role: Any) -> Tensor:
        return torch.full((self.copies * self.episodes,), self.task.roles.index(role), device=self._device)

    def _tensor(self, arrays: Any) -> Tensor:
        return torch.from_numpy(np.array(arrays)).to(self._device)


def widened(messages: Tensor, vocabulary: int, filler: float = 0.0) -> Tensor:
    """Symbols as they are, or else [copies, length, any vocabulary, rows] at this `vocabulary`."""
    if messages.ndim < 4 or messages.shape[2] == vocabulary:
        return messages
    return nn.functional.pad(messages, (0, 0, 0, vocabulary - messages.shape[2]), value=filler)


def _in_a_row(messages: list[Tensor]) -> Tensor:
    """Several messages, or their logits, as one. Symbols that a vocabulary lacks are ruled out."""
    if len(messages) == 1:
        return messages[0]
    vocabulary = max(each.shape[2] for each in messages)
    return torch.cat([widened(each, vocabulary, RULED_OUT) for each in messages], 1)


def symbols_of(messages: Tensor) -> Tensor:
    """[copies, length, rows], with -1 for none. Of a soft symbol, it is the strongest."""
    if not messages.is_floating_point():
        return messages
    strongest, symbols = messages.detach().abs().max(2)
    return symbols.where(strongest > 0, NO_SYMBOL)


def word_lengths(heard: Tensor) -> Tensor:
    """[copies, rows]: the steps up to the last symbol that arrived.

    The length that was sent would tell a listener something even through a dead channel.
    """
    steps = torch.arange(1, heard.shape[1] + 1, device=heard.device)[:, None]
    return ((symbols_of(heard) != NO_SYMBOL) * steps).amax(1)


def episodes_first(columns: Tensor) -> Tensor:
    """[copies, ..., episodes] -> [copies x episodes, ...]"""
    return columns.movedim(-1, 1).flatten(0, 1)
