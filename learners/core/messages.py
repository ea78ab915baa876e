"""The losses and the reward that read an `Interaction`, in a game that is played step by step."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from random import Random
from typing import Any

import torch
from torch import Tensor

from learners.core.heads import Categorical
from learners.core.interaction import Interaction
from learners.core.joint_policy import JointPolicy, Stack
from learners.core.objective import Objective, message_entropy
from learners.core.policy import Assessment
from learners.core.randomness import global_generator
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.core.wire import Wire

# Logits for every row of the worlds, [rows, ...], which are computed only if they are read.
_Table = Callable[[], Any]


class Messages:
    """The messages of a `rollout`, which the `objective` gets for one speaking network of one run at a time.

    `views` are each stack's replay of its rows, before any update. `seeds` are each run's for this update.
    """

    def __init__(
        self,
        objective: Objective,
        players: JointPolicy,
        wire: Wire,
        rollout: Rollout,
        hindsight: Tensor,
        views: Sequence[Assessment],
        progress: Progress,
        seeds: Sequence[int],
    ) -> None:
        self._objective, self._players, self._wire = objective, players, wire
        self._rollout, self._hindsight, self._views = rollout, hindsight, views
        # Nothing kept here may refer back to this object, or the episodes would wait for the collector.
        self._played = wire.training_interaction().replace(
            generation=objective.generation, progress=progress.fraction
        )
        self._seeds = list(map(Random, seeds))
        # By run and name, each value of a loss with its number of messages.
        self._values: dict[tuple[int, str], list[tuple[Tensor, int]]] = defaultdict(list)

    def rewarded(self) -> Rollout:
        """The rollout, with each speaker's return replaced by the user's reward."""
        if self._objective.reward is None:
            return self._rollout
        extra = torch.zeros_like(self._played.reward)
        for _, rows, interaction in self._by_speaker(
            self._speakers, lambda: self._logits, lambda: self._answers
        ):
            extra[rows] = self._objective.reward(interaction) - self._played.reward[rows]
        return replace(self._rollout, rewards=self._rollout.rewards + self._wire.extra_rewards(extra))

    def loss(self, stack: Stack, entropy_weight: float, batch: Any, view: Assessment) -> Tensor | float:
        """The losses on messages in a gradient step of `stack`, whose `view` is of the minibatch `batch`."""
        total = self._users_losses(stack, batch.rows[0], view) if self._objective.losses else 0.0
        if entropy_weight and self._wire.task.discrete_symbols:
            total = total - entropy_weight * self._entropy(stack, batch, view)
        return total

    def means(self, run: int) -> dict[str, float]:
        """The mean of each loss in this `run`, over the messages for which it gave a value."""
        return {
            name: sum(value.item() * count for value, count in found) / sum(count for _, count in found)
            for (own_run, name), found in self._values.items()
            if own_run == run
        }

    def _entropy(self, stack: Stack, batch: Any, view: Assessment) -> Tensor:
        """The `message_entropy` for each step in which there may be speech, summed over the stack's copies.

        It reads each episode by itself, so one call serves all the speakers.
        """
        wire, rows, copies = self._wire, batch.rows[0], stack.network.copies
        spoken = self._played[rows].replace(entropy=Categorical(wire.logits(view, rows)).entropy)
        steps = batch.active[: wire.speech_steps].unflatten(1, (copies, -1)).sum((0, 2))
        return (message_entropy(spoken).view(copies, -1).sum(1) / steps.clamp(min=1)).sum()

    def _users_losses(self, stack: Stack, rows: Tensor, view: Assessment) -> Tensor | float:
        """The user's losses in a gradient step of `stack`, whose `view` is of these `rows` of the worlds.

        They get the messages that those rows speak or hear. The weights make the gradient that of the sum
        over speakers of each one's mean loss, however the rows are divided.
        """
        wire, speakers, total = self._wire, self._speakers, 0.0
        is_live = torch.zeros_like(wire.kinds, dtype=torch.bool).index_fill(0, rows, True)
        speakers = speakers[(is_live | is_live[wire.listeners])[speakers]]

        def live(table: _Table, read: Callable[..., Any]) -> Tensor | None:
            return None if (own := read(view, rows)) is None else table().index_copy(0, rows, own)

        tables = (
            partial(live, lambda: self._logits, wire.logits),
            partial(live, lambda: self._answers, wire.answer_logits),
        )
        for network, own, interaction in self._by_speaker(speakers, *tables):
            weight = len(own) / self._message_counts[network] * len(stack.rows) / len(rows)
            for name, value in self._objective.terms(interaction).items():
                self._values[network % self._players.runs, name].append((value.detach(), len(own)))
                total = total + weight * value  # type: ignore[assignment]
        return total

    @cached_property
    def _speakers(self) -> Tensor:
        """The rows that have a meaning to convey, in the order of their networks."""
        by_network = self._players.seating.argsort(stable=True)
        return by_network[self._wire.kinds[by_network] >= 0]

    @cached_property
    def _message_counts(self) -> list[int]:
        return self._players.seating[self._speakers].bincount().tolist()

    def _by_speaker(
        self, speakers: Tensor, logits: _Table, answers: _Table
    ) -> Iterator[tuple[int, Tensor, Interaction]]:
        """Each network that plays some of the rows `speakers`, with those rows and their interaction."""
        if not len(speakers):
            return
        found = self._players.seating[speakers].unique_consecutive(return_counts=True)
        networks, counts = (each.tolist() for each in found)
        hearers = self._wire.listeners[speakers]
        own_logits = cache(lambda: logits().index_select(0, speakers))
        together = self._played[speakers].replace(
            logits=own_logits,
            teacher_logits=lambda: None if (table := self._teacher_logits) is None else table[speakers],
            entropy=lambda: Categorical(own_logits()).entropy(),
            answer_logits=lambda: None if (table := answers()) is None else table.index_select(0, hearers),
        )
        for network, rows, interaction in zip(
            networks, speakers.split(counts), together.split(counts), strict=True
        ):
            # A part that draws random numbers gets the same after a resume, and in a batch.
            global_generator(rows.device).manual_seed(self._seeds[network % len(self._seeds)].getrandbits(63))
            yield network, rows, interaction

    @cached_property
    def _logits(self) -> Any:
        return self._as_played(self._wire.logits)

    @cached_property
    def _answers(self) -> Tensor | None:
        return self._as_played(self._wire.answer_logits)

    @torch.no_grad()
    def _as_played(self, read: Callable[[Assessment, Tensor], Tensor | None]) -> Tensor | None:
        stacks = zip(self._players.stacks, self._views, strict=True)
        shares: list[Any] = [read(self._masked(view, each.rows), each.rows) for each, view in stacks]
        return None if shares[0] is None else self._players.join([each[None] for each in shares])[0].detach()

    @cached_property
    @torch.no_grad()
    def _teacher_logits(self) -> Tensor | None:
        if not (teachers := self._objective.teachers):
            return None
        logits, seating = torch.zeros_like(self._logits), self._players.seating
        for network in seating[self._speakers].unique().tolist():
            (index, run), rows = divmod(network, self._players.runs), (seating == network).nonzero()[:, 0]
            teacher: Any = teachers[run][index]
            view = teacher.assess(self._rollout.observations[:, rows], self._hindsight[:, rows])
            logits[rows] = self._wire.logits(self._masked(view, rows), rows)
        return logits

    def _masked(self, view: Assessment, rows: Tensor) -> Assessment:
        return view if self._rollout.masks is None else view.masked(self._rollout.masks[:, rows])
