"""Speech in an outside game. What passes through the channels replaces the symbols in its actions."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.channels import as_symbols, force, noise, one_hot, transmit
from learners.core.heads import RULED_OUT
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.policy import Assessment
from learners.core.wire import Wire
from scenarios.adapter.actions import Actions
from scenarios.adapter.talking import NO_MEANING
from scenarios.talk import Talk


class OutsideWire(Wire):
    """What is said, heard or dictated is a list of action entries: symbols, or else real numbers.

    `noise` is the chance that a symbol is replaced, or the deviation of what is added to a real number.
    """

    def __init__(self, *arguments: Any, talk: Talk, actions: Actions, noise: float) -> None:
        super().__init__(*arguments)
        self._talk, self._format, self.noise = talk, actions, noise
        self._columns = {seat: actions.columns[seat][entries] for seat, entries in talk.symbols.items()}
        self.silence = talk.silence
        self._seats = np.arange(self.num_envs) % self.task.agents
        # By step and seat, the symbols [worlds, length] that take the place of those said.
        self.forced: dict[tuple[int, int], np.ndarray] = {}
        self._turns = np.zeros(self.num_envs, int)  # of speech, so far
        self._playing, self._masks = list[np.ndarray](), list[np.ndarray]()  # before each step
        # Of each step: the actions as chosen and as the game got them, and which rows spoke.
        self._chosen, self._actions, self._spoke = (list[np.ndarray]() for _ in range(3))

    def reset_each(self, seeds: Sequence[int]) -> Self:
        """Begin with a seed for each world."""
        return self.begin(self.envs.reset(seeds), seeds[:1], seeds)

    def begin(self, opening: tuple[Any, Any], seeds: Sequence[int], world_seeds: Sequence[int] = ()) -> Self:
        world_seeds = world_seeds or range(seeds[0], seeds[0] + self.num_envs // self.task.agents)
        self._noise_draws = [np.random.default_rng([seed, 1]) for seed in world_seeds if self.noise]
        self._note(opening[1])
        return super().begin(opening, seeds)

    def said(self, row: int) -> list[Any]:
        """The entries that a row has said, in a form that can be dictated."""
        turns = (actions[row] for actions, spoke in zip(self._chosen, self._spoke, strict=True) if spoke[row])
        return [entry for own in turns for entry in own[self._columns[row % self.task.agents]].tolist()]

    def training_interaction(self) -> Interaction:
        """Where its mask leaves a speaker one symbol, as after the end of a word, it has not spoken."""

        def spoken() -> Tensor:
            allowed = self._allowed(np.stack(self._masks) & np.stack(self._active)[..., None]).to(self.device)
            return (self.sent != NO_SYMBOL) & (self._in_speech(allowed, slice(None)).sum(-1) > 1)

        played = super().training_interaction()
        return played if any(map(self._talk.is_continuous, self._columns)) else played.replace(spoken=spoken)

    def logits(self, view: Assessment, rows: Tensor) -> Tensor:
        logits = [head.logits for head in view.heads]
        return self._in_speech(_side_by_side(logits, self.task.discrete_symbols, RULED_OUT), rows)

    def answer_logits(self, view: Assessment, rows: Tensor) -> Tensor | None:
        if not self.task.answers:
            return None
        logits = _side_by_side([head.logits for head in view.heads], self.task.answers, RULED_OUT)
        return logits[self._last_turns[rows], torch.arange(len(rows))]

    def right_answers(self) -> Tensor:
        talk, contexts = self._talk, self._contexts[self.listeners.cpu()]
        values = np.take_along_axis(self._meanings[self.kinds.cpu()], talk.asked_in(contexts), 1)
        return self._tensor(values + talk.first_values(contexts) * talk.answers_among_all)

    def dialogue(self, rows: Tensor) -> dict[str, Any]:
        """What a dialogue adds to the record of these `rows`: its `turns`, and any answer as a column."""
        found: dict[str, Any] = {"turns": [self._turn(rows.numpy(), *each) for each in self._talk.messages]}
        if (answers := self._answers()) is not None:  # each numbered among the values of all attributes
            starts = self._talk.first_values(self._contexts[self.listeners.cpu()])
            found["columns"] = {
                "answer": (answers + self._tensor(starts) * (not self._talk.answers_among_all))[rows]
            }
        return found

    def _turn(self, rows: np.ndarray, step: int, seat: int) -> Interaction:
        """What a `seat` said in one `step` of the episodes of these `rows`."""
        speakers, last = rows - rows % self.task.agents + seat, min(step, len(self._chosen) - 1)
        sent, heard = (
            self._talk.transcribe(seat, actions[last][np.ix_(speakers, self._columns[seat])])
            for actions in (self._chosen, self._actions)
        )
        spoken = np.repeat((self._spoke[last][speakers] & (step == last))[:, None], sent.shape[1], 1)
        return Interaction(
            kinds=self.kinds[speakers].where(self.kinds[speakers] >= 0, self.kinds[rows]),
            context=self._contexts[speakers][:, None][:, : int(seat in self._talk.contexts)],
            sent=sent * spoken,
            spoken=spoken,
            heard=np.where(spoken, heard, NO_SYMBOL),
            reaction=np.array(
                [[hash(self._reaction(row, step))] for row in self.listeners[speakers].tolist()]
            ),
        )

    def _reaction(self, row: int, step: int) -> tuple[Any, ...]:
        """What a `row` did after a `step`: its speech, and its answer or else any other actions."""
        seat, later = row % self.task.agents, range(step + 1, len(self._chosen))
        speech = [self._chosen[n][row, self._columns[seat]] for n in later if self._spoke[n][row]]
        acted = [n for n in later if self._playing[n][row]]
        if seat in self._talk.answers:
            others = [self._chosen[n][row, list(self.task.answers)] for n in acted[-1:]]
        else:
            # Out of turn, the entries of speech matter only if the listener has nothing else to do.
            entries = np.arange(len(self._talk.sizes[seat]))
            rest = np.setdiff1d(entries, self._talk.symbols.get(seat, []))
            columns = self._format.columns[self.task.agents + seat][rest if len(rest) or speech else entries]
            others = [self._chosen[n][row, columns] for n in acted]
        return tuple(each.tobytes() for each in (*speech, *others))

    def extra_rewards(self, extra: Tensor) -> Tensor:
        """A speaker's listener gains as much. One who takes part in several messages gains their mean."""
        speaks = (self.kinds >= 0).to(extra)
        totals, counts = (each.index_add(0, self.listeners, each) for each in (extra, speaks))
        return self._spread(totals / counts.clamp(min=1), self.rewards)

    @property
    def first_speech(self) -> Tensor:
        return self._steps[:, 0]

    @property
    def playing(self) -> np.ndarray:
        """[rows]: who acts in the next step."""
        return self._playing[-1]

    @cached_property
    def _last_turns(self) -> Tensor:
        """[rows]: the last step in which each acted."""
        return self._tensor((np.stack(self._playing, 1) * np.arange(len(self._playing))).max(1))

    def _read_roles(self, observations: Tensor, infos: dict[str, Any]) -> tuple[Any, Any]:
        if "meaning" not in infos:  # a game without talk
            return np.full(self.num_envs, NO_MEANING), self._seats
        self._contexts = np.asarray(infos["context"])
        return infos["meaning"], infos["listener"]

    def _exchange(self, actions: np.ndarray) -> tuple[Any, ...]:
        has_turn = self._talk.has_turn(len(self._chosen))[self._seats] if self._columns else False
        heard, speaks = actions.copy(), self.playing & has_turn & (self._turns != self._talk.steps)
        is_changed = self.dictated or self.forced or self.noise or self.channels
        speakers = defaultdict(list)  # by their seat and the number of their turn
        for row in np.flatnonzero(speaks).tolist() if is_changed else ():
            seat, turn = row % self.task.agents, int(self._turns[row])
            speakers[seat, turn].append((row, self._dictation(row, seat, turn), self._draw_noise(row, seat)))
        for (seat, turn), own in speakers.items():
            rows, dictated, drawn = map(np.array, zip(*own, strict=True))
            places = np.ix_(rows, self._columns[seat])
            if self._talk.is_continuous(seat):
                said = np.where(dictated == NO_SYMBOL, actions[places], dictated).astype(actions.dtype)
                heard[places] = (said + drawn).clip(0, 1)
            else:
                heard[places] = self._transmit(actions[places], dictated, drawn, rows, turn)
        result = self.envs.step(heard)
        self._turns += speaks
        self._chosen.append(actions)
        self._actions.append(heard)
        self._spoke.append(speaks)
        self._note(result[-1])
        return result

    def _note(self, infos: dict[str, Any]) -> None:
        self._playing.append(infos["playing"])
        self._masks.append(infos["action_mask"])

    def _dictation(self, row: int, seat: int, turn: int) -> list[Any]:
        """The entries that are dictated to a speaker for one turn, or -1 for each if none are."""
        if (forced := self.forced.get((len(self._chosen), seat))) is not None:
            return self._talk.utter(seat, forced[row // self.task.agents]).tolist()
        if row not in self.dictated:
            return [NO_SYMBOL] * len(self._columns[seat])
        silence = self._talk.utter(seat, [self.silence or 0] * len(self._talk.vocabularies(seat)))
        own = self.dictated[row][turn * len(silence) : (turn + 1) * len(silence)]
        return [*own, *silence[len(own) :]]

    def _draw_noise(self, row: int, seat: int) -> np.ndarray:
        """For one turn of a speaker: what is added to its real numbers, or the symbols that `noise` takes."""
        count, is_real = len(self._columns[seat]), self._talk.is_continuous(seat)
        if not self.noise:
            return np.full(count, 0 if is_real else NO_SYMBOL)
        random = self._noise_draws[row // self.task.agents]
        if is_real:
            return self.noise * random.standard_normal(count)
        replacements = random.integers(self._talk.vocabularies(seat))
        return np.where(random.random(count) < self.noise, replacements, NO_SYMBOL)

    def _transmit(self, symbols: Any, dictated: Any, drawn: Any, rows: np.ndarray, turn: int) -> np.ndarray:
        """What the game gets of one turn's `symbols`. They are [rows, entries], as are the next two."""
        (generator,), count, vocabulary = self._generators, symbols.shape[1], self._talk.vocabulary
        sent = one_hot(torch.as_tensor(symbols), vocabulary)
        allowed = self._allowed(self._masks[-1][rows])[:, :count]
        arrived = transmit([force(torch.as_tensor(dictated)), noise(lambda *shape: drawn)], sent, generator)
        arrived = arrived.where((arrived * allowed).any(-1, keepdim=True), sent)  # and never a masked symbol
        heard = as_symbols(transmit(self.channels, arrived, generator, turn * count))
        if self.silence is not None:
            heard = heard.where(heard != NO_SYMBOL, self.silence)
        is_playable = (one_hot(heard, vocabulary) * allowed).any(-1)
        at_random = (torch.rand(allowed.shape, generator=generator) + allowed).argmax(-1)
        return heard.where(is_playable, at_random).numpy()

    def _allowed(self, masks: np.ndarray) -> Tensor:
        """[..., choices of all heads] -> [..., symbols of a turn, vocabulary]"""
        by_head = torch.as_tensor(masks).split(list(self._format.sizes), -1)
        return _side_by_side(by_head, self.task.symbols, False)

    def _answers(self) -> Tensor | None:
        actions = self._tensor(np.stack(self._actions))[self._last_turns[self.listeners], self.listeners]
        return actions[:, list(self.task.answers)].long() if self.task.answers else None

    def _sent(self) -> Tensor:
        return self._transcribe(self._chosen)

    def _heard(self) -> Tensor:
        return self._transcribe(self._actions)

    def _transcribe(self, actions: list[np.ndarray]) -> Tensor:
        """[rows, length], in which every turn takes as many places as the widest."""
        talk, seats, steps = self._talk, self.task.agents, self._steps.cpu().numpy()
        width = max((len(talk.vocabularies(seat)) for seat in talk.symbols), default=0)
        symbols = np.full((*steps.shape, width), NO_SYMBOL)
        by_turn = np.take_along_axis(np.stack(actions, 1), steps[..., None], 1)
        for seat, columns in self._columns.items():
            own = talk.transcribe(seat, by_turn[seat::seats, :, columns])
            symbols[seat::seats, :, : own.shape[2]] = own
        symbols[np.arange(steps.shape[1]) >= self._turns[:, None]] = NO_SYMBOL
        return self._tensor(symbols).flatten(1)

    @cached_property
    def _steps(self) -> Tensor:
        """[rows, turns]: the steps in which each row spoke, and then 0."""
        steps = np.argsort(~np.stack(self._spoke, 1), 1, kind="stable")[:, : self._turns.max()]
        return self._tensor(steps * (np.arange(steps.shape[1]) < self._turns[:, None]))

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
