"""Speech in an outside game. Dictation, noise and a channel replace the symbols in its actions."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.channels import as_symbols, one_hot, transmit
from learners.core.heads import RULED_OUT
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.policy import Assessment
from learners.core.wire import Wire
from scenarios.adapter.actions import Actions
from scenarios.adapter.talking import NO_MEANING
from scenarios.core.vector import join_openings
from scenarios.talk import Talk


class OutsideWire(Wire):
    """What is said, heard or dictated is a list of action entries: symbols, or else real numbers.

    `noise` is the chance that a symbol is replaced, or the deviation of what is added to a real number.
    `symbol_cost` is what the game is known to charge for each symbol but silence.
    """

    def __init__(
        self, *arguments: Any, talk: Talk, actions: Actions, noise: float, symbol_cost: float
    ) -> None:
        super().__init__(*arguments)
        self._talk, self._format, self.noise, self._symbol_cost = talk, actions, noise, symbol_cost
        self._columns = {seat: actions.columns[seat][entries] for seat, entries in talk.symbols.items()}
        self.silence = talk.silence
        self.said, self._delivered = ([list[np.ndarray]() for _ in range(self.num_envs)] for _ in range(2))
        self._speech_steps: list[list[int]] = [[] for _ in range(self.num_envs)]  # in which each row spoke
        self._infos: list[dict[str, Any]] = []  # before each step
        self._actions: list[np.ndarray] = []

    def reset_each(self, seeds: Sequence[int]) -> Self:
        """Begin with a seed for each world."""
        openings = [world.reset(seed) for world, seed in zip(self.envs.vec_envs, seeds, strict=True)]
        return self.begin(join_openings(openings), seeds[:1], seeds)

    def begin(self, opening: tuple[Any, Any], seeds: Sequence[int], world_seeds: Sequence[int] = ()) -> Self:
        world_seeds = world_seeds or range(seeds[0], seeds[0] + self.num_envs // self.task.agents)
        self._noise_draws = [np.random.default_rng([seed, 1]) for seed in world_seeds if self.noise]
        self._note(opening[1])
        return super().begin(opening, seeds)

    def training_interaction(self) -> Interaction:
        """Where its mask leaves a speaker one symbol, as after the end of a word, it has not spoken."""

        def spoken() -> Tensor:
            masks = self._tensor(np.stack([each["action_mask"] for each in self._infos]))
            allowed = _side_by_side(masks.split(list(self._format.sizes), -1), self.task.symbols, False)
            return (self.sent != NO_SYMBOL) & (self._in_speech(allowed, slice(None)).sum(-1) > 1)

        played = super().training_interaction()
        return played if any(map(self._talk.is_continuous, self._columns)) else played.replace(spoken=spoken)

    def logits(self, view: Assessment, rows: Tensor) -> Tensor:
        logits = [head.logits for head in view.heads]
        return self._in_speech(_side_by_side(logits, self.task.symbols, RULED_OUT), rows)

    def answer_logits(self, view: Assessment, rows: Tensor) -> Tensor | None:
        if not self.task.answers:
            return None
        logits = _side_by_side([head.logits for head in view.heads], self.task.answers, RULED_OUT)
        return logits[self._last_turns[rows], torch.arange(len(rows))]

    def right_answers(self) -> Tensor:
        return self._tensor(self._meanings)[self.kinds]

    def extra_rewards(self, extra: Tensor) -> Tensor:
        """A speaker's listener gains as much. One who takes part in several messages gains their mean."""
        speaks = (self.kinds >= 0).to(extra)
        totals, counts = (each.index_add(0, self.listeners, each) for each in (extra, speaks))
        return self._spread(totals / counts.clamp(min=1), self.rewards)

    @property
    def playing(self) -> np.ndarray:
        """[rows]: who acts in the next step."""
        return self._infos[-1]["playing"]

    @cached_property
    def _last_turns(self) -> Tensor:
        """[rows]: the last step in which each acted."""
        playing = np.stack([each["playing"] for each in self._infos])
        return self._tensor((playing * np.arange(len(playing))[:, None]).max(0))

    def _read_roles(self, observations: Tensor, infos: dict[str, Any]) -> tuple[Any, Any]:
        if "meaning" not in infos:  # a game without talk
            return np.full(self.num_envs, NO_MEANING), np.arange(self.num_envs) % self.task.agents
        return infos["meaning"], infos["listener"]

    def _note(self, infos: dict[str, Any]) -> None:
        self._infos.append({name: infos[name] for name in ("playing", "action_mask")})

    def _exchange(self, actions: np.ndarray) -> tuple[Any, ...]:
        heard, masks = actions.copy(), self._infos[-1]["action_mask"]
        speakers = defaultdict(list)  # rows, by their seat and the number of their turn
        for row in np.flatnonzero(self.playing).tolist():
            (world, seat), turn = divmod(row, self.task.agents), len(self.said[row])
            if (columns := self._columns.get(seat)) is None or turn == self._talk.steps:
                continue
            speakers[seat, turn].append(row)
            self.said[row].append(actions[row, columns])
            self._speech_steps[row].append(len(self._rewards))
            if row in self.dictated:
                heard[row, columns] = self._dictation(self.dictated[row], seat, turn)
            if self.noise:
                heard[row, columns] = self._noisy(heard[row, columns], seat, self._noise_draws[world])
            if self.noise or row in self.dictated:  # neither makes a move that the game forbids
                heard[row] = np.where(self._format.allows(masks[row], heard[row]), heard[row], actions[row])
        for (seat, turn), rows in speakers.items():
            places = np.ix_(np.array(rows), self._columns[seat])
            if self.channels:
                heard[places] = self._transmit(heard[places], masks[rows], turn)
            for row, entries in zip(rows, heard[places], strict=True):
                self._delivered[row].append(entries)
        result = self.envs.step(heard)
        self._actions.append(heard)
        self._note(result[-1])
        return result

    def _dictation(self, entries: Sequence[Any], seat: int, turn: int) -> list[Any]:
        silence = self._talk.utter(seat, [self.silence or 0] * len(self._talk.vocabularies(seat)))
        own = entries[turn * len(silence) : (turn + 1) * len(silence)]
        return [*own, *silence[len(own) :]]

    def _noisy(self, entries: np.ndarray, seat: int, random: np.random.Generator) -> np.ndarray:
        if self._talk.is_continuous(seat):
            return (entries + self.noise * random.standard_normal(len(entries))).clip(0, 1)
        replacements = random.integers(self._talk.vocabularies(seat))
        return np.where(random.random(len(entries)) < self.noise, replacements, entries)

    def _transmit(self, symbols: np.ndarray, masks: np.ndarray, turn: int) -> np.ndarray:
        """What the game gets of one turn's `symbols` [speakers, symbols of a turn]."""
        (generator,), count = self._generators, symbols.shape[1]
        sent = one_hot(torch.as_tensor(symbols), self._talk.vocabulary)
        heard = as_symbols(transmit(self.channels, sent, generator, turn * count))
        if self.silence is not None:
            heard = heard.where(heard != NO_SYMBOL, self.silence)
        by_head = torch.as_tensor(masks).split(list(self._format.sizes), -1)
        allowed = _side_by_side(by_head, self.task.symbols, False)[:, :count]
        is_playable = (one_hot(heard, self._talk.vocabulary) * allowed).any(-1)
        at_random = (torch.rand(allowed.shape, generator=generator) + allowed).argmax(-1)
        return heard.where(is_playable, at_random).numpy()

    def _answers(self) -> Tensor | None:
        actions = self._tensor(np.stack(self._actions))[self._last_turns[self.listeners], self.listeners]
        return actions[:, list(self.task.answers)].long() if self.task.answers else None

    def _sent(self) -> Tensor:
        return self._transcribe(self.said)

    def _heard(self) -> Tensor:
        return self._transcribe(self._delivered)

    def _returns(self) -> Tensor:
        return self.rewards.sum(0) + (self._symbol_cost and self._symbol_cost * self._lengths())

    def _transcribe(self, speech: list[list[np.ndarray]]) -> Tensor:
        """[rows, length], in which every turn takes as many places as the widest."""
        talk = self._talk
        width = max((len(talk.vocabularies(seat)) for seat in talk.symbols), default=0)
        symbols = np.full((*self._steps.shape, width), NO_SYMBOL)
        for row, turns in enumerate(speech):
            for turn, entries in enumerate(turns):
                own = talk.transcribe(row % self.task.agents, entries)
                symbols[row, turn, : len(own)] = own
        return self._tensor(symbols).flatten(1)

    @cached_property
    def _steps(self) -> Tensor:
        """[rows, turns]: the steps in which each row spoke, and then 0."""
        longest = max(map(len, self._speech_steps))
        return self._tensor([[*own, *[0] * (longest - len(own))] for own in self._speech_steps]).long()

    def _in_speech(self, values: Tensor, rows: Any) -> Tensor:
        """[steps, rows, symbols of a turn, vocabulary] -> [rows, length, vocabulary]"""
        return values[self._steps[rows], torch.arange(values.shape[1])[:, None]].flatten(1, 2)


def _side_by_side(by_head: Sequence[Tensor], heads: Sequence[int], filler: float) -> Tensor:
    """These `heads` of `by_head` as [..., heads, choices], with `filler` for the choices that one lacks."""
    most = max(by_head[head].shape[-1] for head in heads)
    steps = min(len(by_head[head]) for head in heads)
    padded = [
        nn.functional.pad(by_head[h][:steps], (0, most - by_head[h].shape[-1]), value=filler) for h in heads
    ]
    return torch.stack(padded, -2)
