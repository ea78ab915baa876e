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
from learners.core.imitation import study
from learners.core.joint_policy import JointPolicy, Member
from learners.core.optimiser import step_together
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.trainer import LineageTrainer, RolloutStats
from learners.language.at_once import NO_SYMBOL, after_blank, one_hot
from learners.signalling.exchanges import Exchange, GumbelExchange, Rounds, Scenes
from learners.signalling.pair import Pair, SignallingLearner

_LESSON_SCENES = 256


class Dealer(Protocol):
    def deal(self, run: int, seed: Sequence[int], scenes: int, repeats: int) -> Rounds: ...


@dataclass(frozen=True)
class Meeting:
    """A speaker and a listener, which play for the same runs."""

    speaker: Member
    listener: Member
    scenes: int
    share: float  # of a run's scenes


class SignallingTrainer(LineageTrainer):
    """Its rollout is an exchange for each meeting."""

    learner: SignallingLearner

    def __init__(
        self, learner: SignallingLearner, players: JointPolicy, envs: Dealer, rate_shares: Sequence[float]
    ) -> None:
        super().__init__(learner, players, envs, rate_shares)
        worlds = Counter(map(tuple, players.seats.view(-1, 2).tolist()))
        scenes = {pair: max(2, count // learner.settings.repeats) for pair, count in worlds.items()}
        self._meetings = [
            Meeting(speaker, listener, scenes[pair], scenes[pair] / sum(scenes.values()))
            for speaker in players.members
            for listener in players.members
            if (pair := (speaker.index, listener.index)) in scenes and speaker.runs == listener.runs
        ]

    def collect(self, rng: BatchRNG) -> list[Any]:
        kind, repeats = (
            GumbelExchange if self.learner.feedback.gumbel else Exchange,
            self.learner.settings.repeats,
        )
        exchanges = []
        for meeting in self._meetings:
            speaker, listener = meeting.speaker, meeting.listener
            scenes = self._deal(
                speaker.runs, rng.seeds, (speaker.index, listener.index), meeting.scenes, repeats
            )
            exchanges.append(
                kind(self.learner, _pair(speaker), _pair(listener), scenes, rng.of(speaker.runs))
            )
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
            step_together(optimisers, torch.cat(weighed).sum())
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
        scenes = sum(meeting.scenes for meeting in self._meetings if meeting.speaker.runs.start == 0)
        episodes = scenes * self.learner.settings.repeats
        steps = episodes * (self.learner.task.sizes.length + 1)
        return [RolloutStats(steps, episodes, own) for own in self._by_run(charts)]

    def successes(self, rollout: list[Any], seats: Tensor) -> list[float]:
        return [float(right == 1) for exchange in rollout for right in exchange.outcome.right[0].tolist()]

    def teach(
        self,
        pupils: JointPolicy,
        seeds: Sequence[int],
        steps: Sequence[int],
        smoothing: Sequence[float | None],
        rate: float,
    ) -> None:
        """A pupil copies its teacher's words, and what the teacher takes them to mean, right or wrong."""
        for meeting in self._meetings:
            speaker, listener = meeting.speaker, meeting.listener
            scenes = self._deal(speaker.runs, seeds, (), _LESSON_SCENES, 1)
            with torch.no_grad():
                shown = Exchange(self.learner, _pair(speaker), _pair(listener), scenes, None)
            learners = [
                _pair(pupils.members[self.players.members.index(each)]) for each in (speaker, listener)
            ]
            lessons = (
                partial(_speaking_loss, learners[0], scenes, shown, smoothing[0] or 0.0),
                partial(_listening_loss, learners[1], scenes, shown, smoothing[0] or 0.0),
            )
            for pupil, lesson in zip(learners, lessons, strict=True):
                study(pupil, lesson, steps[:1], rate)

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
            totals[meeting.speaker.runs] += meeting.share / count * figures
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
