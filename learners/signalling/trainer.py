"""Training in a signalling game: each speaker meets each listener in one pass over their episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from learners.core.heads import RULED_OUT
from learners.core.joint_policy import JointPolicy, Member
from learners.core.learner import Lesson
from learners.core.optimiser import step_together
from learners.core.policy import Policy
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.trainer import LineageTrainer, RolloutStats, Update
from learners.language.at_once import NO_SYMBOL, after_blank, one_hot
from learners.signalling.crowd import Crowd
from learners.signalling.exchanges import Exchange, GumbelExchange, Role, Rounds, Scenes
from learners.signalling.pair import Pair, SignallingLearner


class Dealer(Protocol):
    def deal(self, run: int, seed: Sequence[int], scenes: int, repeats: int) -> Rounds: ...


@dataclass(frozen=True)
class Meeting:
    """A speaker and a listener, which play for the same runs. A whole population is one meeting."""

    runs: slice
    scenes: int
    share: float  # of a run's scenes
    members: tuple[Member, ...] = ()  # the two, unless it is a population


class SignallingTrainer(LineageTrainer):
    """Its rollout is an exchange for each meeting."""

    learner: SignallingLearner

    def __init__(
        self, learner: SignallingLearner, players: JointPolicy, rate_shares: Any, objective: Any, envs: Dealer
    ) -> None:
        super().__init__(learner, players, rate_shares, objective)
        self._envs = envs
        worlds = Counter(map(tuple, players.seats.view(-1, 2).tolist()))
        scenes = {pair: max(2, count // learner.settings.repeats) for pair, count in worlds.items()}
        if players.as_one:
            # Its loss is a mean over all agents, which would leave each with gradients below Adam's epsilon.
            self._meetings = [Meeting(slice(0, 1), worlds.total() // learner.settings.repeats, 1.0)]
            self._scale = sum(len(member.indices) for member in players.members)
        else:
            self._scale, self._meetings = (
                1,
                [
                    Meeting(
                        speaker.runs, scenes[pair], scenes[pair] / sum(scenes.values()), (speaker, listener)
                    )
                    for speaker in players.members
                    for listener in players.members
                    if (pair := (speaker.index, listener.index)) in scenes and speaker.runs == listener.runs
                ],
            )

    def collect(self, rng: BatchRNG) -> list[Any]:
        kind = GumbelExchange if self.learner.feedback.gumbel else Exchange
        exchanges, repeats = [], self.learner.settings.repeats
        for meeting in self._meetings:
            roles: list[Role] = [_pair(member) for member in meeting.members]
            speaker, listener = roles or [Crowd(self.players, seat, repeats) for seat in (0, 1)]
            purpose = [member.index for member in meeting.members] or [1]
            scenes = self._deal(meeting.runs, rng.seeds, purpose, meeting.scenes, repeats)
            exchanges.append(kind(self.learner, speaker, listener, scenes, rng.of(meeting.runs)))
        return exchanges

    def credit(self, rollout: list[Any], progress: Progress) -> list[Any]:
        for exchange in rollout:
            exchange.credit(progress)
        return rollout

    def update(self, batches: list[Any], progress: Progress, rng: BatchRNG) -> list[dict[str, float]]:
        optimisers, epochs = list(self._optimisers.values()), self.learner.ppo.epochs
        rate = max(optimiser.schedule(progress.fall()) for optimiser in optimisers)
        diagnostics: list[dict[str, Tensor]] = []
        for epoch in range(epochs):
            losses, parts = zip(*(exchange.loss(epoch, progress) for exchange in batches), strict=True)
            weighed = [meeting.share * loss for meeting, loss in zip(self._meetings, losses, strict=True)]
            step_together(optimisers, self._scale * torch.cat(weighed).sum())
            diagnostics += parts
        return [{**own, "learning_rate": rate} for own in self._by_run(diagnostics, epochs)]

    def statistics(self, rollout: list[Any]) -> list[RolloutStats]:
        charts = [
            {
                "episodic_return": (outcome.right - outcome.cost).mean(1),
                "success": outcome.right.floor().mean(1),
                "message_length": outcome.length.mean(1),
            }
            for outcome in (exchange.outcome for exchange in rollout)
        ]
        scenes = sum(meeting.scenes for meeting in self._meetings if meeting.runs.start == 0)
        episodes = scenes * self.learner.settings.repeats
        steps = episodes * (self.learner.task.sizes.length + 1)
        return [RolloutStats(steps, episodes, own) for own in self._by_run(charts)]

    def train(self, progress: Progress, rng: BatchRNG) -> Update:
        rollout = self.collect(rng)
        losses = self.update(self.credit(rollout, progress), progress, rng)
        successes = torch.cat([each.outcome.right[0].floor() for each in rollout])
        return Update(self.statistics(rollout), losses, successes[:, None].expand(-1, 2))

    def lessons(
        self, pupils: JointPolicy, seeds: Sequence[int], smoothing: Sequence[float | None], words: Any = None
    ) -> list[tuple[Policy, Lesson]]:
        """In the teacher's words, and in what the teacher takes them to mean, right or wrong."""
        found: list[tuple[Policy, Lesson]] = []
        for meeting in self._meetings:
            speaker, listener = map(_pair, meeting.members)
            scenes = self._deal(meeting.runs, seeds, (), self.learner.lesson_scenes, 1)
            with torch.no_grad():
                shown = Exchange(self.learner, speaker, listener, scenes, None)
            for teacher, loss in zip(meeting.members, (_speaking_loss, _listening_loss), strict=True):
                pupil = _pair(pupils.members[self.players.members.index(teacher)])
                found.append((pupil, partial(loss, pupil, scenes, shown, smoothing[0] or 0.0)))
        return found

    def _deal(
        self, runs: slice, seeds: Sequence[int], purpose: Sequence[int], scenes: int, repeats: int
    ) -> Scenes:
        dealt = [
            self._envs.deal(run, [seeds[run], *purpose], scenes, repeats) for run in range(len(seeds))[runs]
        ]
        return Scenes(dealt, self.device)

    def _by_run(self, parts: Sequence[dict[str, Tensor]], count: int = 1) -> list[dict[str, float]]:
        """The means of figures [copies], given for each meeting in turn, `count` times over."""
        totals = np.zeros((self.players.runs, len(parts[0])))
        for meeting, own in zip(self._meetings * count, parts, strict=True):
            figures = torch.stack(list(own.values())).numpy(force=True).T
            totals[meeting.runs] += meeting.share / count * figures
        return [dict(zip(parts[0], own, strict=True)) for own in totals.tolist()]


def _speaking_loss(pupil: Pair, scenes: Scenes, shown: Exchange, smoothing: float, _: list[bool]) -> Tensor:
    words = one_hot(shown.word.chosen, pupil.task.sizes.vocabulary)
    previous = after_blank(words[:, :-1]) if pupil.speaker.hears_itself else None
    losses = _copying_loss(pupil.speaker(scenes.meanings, previous, None)[0], words, smoothing)
    return (losses * (shown.heard != NO_SYMBOL)).mean((1, 2)).sum()


def _listening_loss(pupil: Pair, scenes: Scenes, shown: Exchange, smoothing: float, _: list[bool]) -> Tensor:
    logits = pupil.answer_logits(pupil.hear(shown.heard), scenes.candidates)
    return _copying_loss(logits, one_hot(shown.answer.chosen, logits.shape[2]), smoothing).mean((1, 2)).sum()


def _copying_loss(logits: Tensor, choices: Tensor, smoothing: float) -> Tensor:
    """Both are [copies, steps, choices, rows]."""
    allowed = (logits != RULED_OUT).float()
    example = choices.lerp(allowed / allowed.sum(2, keepdim=True), smoothing)
    return -(example * logits.log_softmax(2)).sum(2)


def _pair(member: Member) -> Pair:
    assert isinstance(member.network, Pair)
    return member.network
