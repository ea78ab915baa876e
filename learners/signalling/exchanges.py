"""One speaker's episodes with one listener, and their loss under each kind of feedback.

Unless stated, tensors are [copies, episodes]. Episode e is of scene e % scenes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from learners.core.ppo import clipped_objective
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress, speech_ramp
from learners.language.at_once import NO_SYMBOL, Choices, one_hot
from learners.signalling.crowd import Crowd
from learners.signalling.pair import Pair, SignallingLearner

Role = Pair | Crowd


class Rounds(Protocol):
    """What training asks of the game."""

    repeats: int
    right_answers: np.ndarray  # [scenes, parts]
    noise: np.ndarray  # [episodes, length]: the channel's replacements, or NO_SYMBOL

    @property
    def target_features(self) -> np.ndarray: ...
    @property
    def candidate_features(self) -> np.ndarray: ...
    def transmit(self, said: np.ndarray) -> np.ndarray: ...
    def judge(self, said: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...


class Scenes:
    """The `rounds` of each copy, as tensors in columns."""

    def __init__(self, rounds: Sequence[Rounds], device: torch.device) -> None:
        self.rounds, self.repeats, self._device = rounds, rounds[0].repeats, device
        self.meanings = self._columns([each.target_features for each in rounds])[:, None]
        candidates = np.stack([each.candidate_features for each in rounds])
        self.candidates = torch.as_tensor(candidates, device=device) if candidates.size else None
        self.episodes = self.meanings.shape[3] * self.repeats

    @property
    def right_answers(self) -> Tensor:
        """[copies, parts, episodes]. Learning from reward never reads these."""
        return self._columns([each.right_answers for each in self.rounds]).tile(self.repeats)

    @property
    def noise(self) -> Tensor:
        return self._columns([each.noise for each in self.rounds])

    def transmit(self, said: Tensor) -> Tensor:
        pairs = zip(self.rounds, said.mT.cpu().numpy(), strict=True)
        return self._columns([each.transmit(own) for each, own in pairs])

    def judge(self, said: Tensor, answers: Tensor) -> "Outcome":
        triples = zip(self.rounds, said.mT.cpu().numpy(), answers.mT.cpu().numpy(), strict=True)
        found = np.array([each.judge(*own) for each, *own in triples], np.float32)
        return Outcome(*torch.as_tensor(found, device=self._device).unbind(1))

    def _columns(self, arrays: list[np.ndarray]) -> Tensor:
        return torch.as_tensor(np.stack([each.T for each in arrays]), device=self._device).contiguous()


@dataclass
class Outcome:
    right: Tensor  # the share of the answer
    cost: Tensor
    length: Tensor


class Exchange:
    """Making one plays the episodes: sampled, or greedily if there is no `rng`. Symbols are hard.

    The pass that plays is also the first that learns, so one epoch needs no replay.
    """

    def __init__(
        self, learner: SignallingLearner, speaker: Role, listener: Role, scenes: Scenes, rng: BatchRNG | None
    ) -> None:
        self._learner, self._speaker, self._listener, self._scenes = learner, speaker, listener, scenes
        copies, parts = len(scenes.rounds), len(learner.task.attributes) or 1
        draws = [
            rng.uniform((copies, steps, scenes.episodes)) if rng else None
            for steps in (learner.task.sizes.length, parts)
        ]
        self.word, self.heard, self.logits, self.answer = self._play(*draws)
        self.outcome = scenes.judge(self.word.chosen, self.answer.chosen)

    def credit(self, progress: Progress) -> None:
        """The speaker's and the listener's advantages."""
        learner, outcome = self._learner, self.outcome
        earned = self._belief(self.logits.detach()) if learner.feedback.belief_credit else outcome.right
        cost = outcome.cost * speech_ramp(progress, learner.speech.ramp_again)
        rewards = torch.stack([earned - cost, outcome.right])
        # The baseline is the mean of the scene's other episodes or, if it has none, of all others.
        count = self._scenes.repeats if self._scenes.repeats > 1 else self._scenes.episodes
        groups = rewards.unflatten(2, (count, -1))
        advantages = ((groups - groups.mean(2, keepdim=True)) * (count / (count - 1))).flatten(2)
        if learner.ppo.normalise_advantages:
            advantages = advantages / (advantages.square().mean(2, keepdim=True).sqrt() + 1e-6)
        self._advantages = advantages

    def loss(self, epoch: int, progress: Progress) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and its parts and diagnostics, each [copies]."""
        word, heard, logits, answer = (
            self._play(self.word.chosen, self.answer.chosen)
            if epoch
            else (self.word, self.heard, self.logits, self.answer)
        )
        told, spoken = self._learner.feedback.belief_loss, heard != NO_SYMBOL
        log_ratios = [((word.log_probs - self.word.log_probs.detach()) * spoken).sum(1)]
        entropy = (word.entropy * spoken).sum(1)
        if not told:  # the listener's answer is an action too
            log_ratios.append((answer.log_probs - self.answer.log_probs.detach()).sum(1))
            entropy = entropy + answer.entropy.sum(1)
        log_ratio = torch.stack(log_ratios)
        objective, ratio, held = clipped_objective(
            log_ratio, self._advantages[: len(log_ratios)], self._learner.ppo.clip
        )
        parts = {"policy_loss": -objective.sum(0).mean(1), "entropy": entropy.mean(1)}
        loss = parts["policy_loss"] - _entropy_weight(self._learner, progress) * parts["entropy"]
        if told:
            parts["belief_loss"] = -self._belief(logits).mean(1)
            loss = loss + parts["belief_loss"]
        if self._learner.ppo.epochs > 1:  # in one, every ratio is 1
            parts["approx_kl"] = (ratio - 1 - log_ratio).sum(0).mean(1)
            parts["clipfrac"] = (ratio != held).float().mean((0, 2))
        return loss, parts

    def _play(self, words: Tensor | None, answers: Tensor | None) -> tuple[Choices, Tensor, Tensor, Choices]:
        scenes = self._scenes
        word = self._speaker.say(scenes.meanings, words, scenes.repeats)
        heard = scenes.transmit(word.chosen)
        logits = self._listener.answer_logits(self._listener.hear(heard), scenes.candidates)
        told = self._learner.feedback.belief_loss  # and so learns nothing from its own answer
        return word, heard, logits, Choices.of(logits.detach() if told else logits, answers)

    def _belief(self, logits: Tensor) -> Tensor:
        return _log_belief(logits, self._scenes.right_answers)


class GumbelExchange:
    """The listener is told the answer, and its gradient reaches the speaker through soft symbols."""

    def __init__(
        self,
        learner: SignallingLearner,
        speaker: Role,
        listener: Role,
        scenes: Scenes,
        rng: BatchRNG,
    ) -> None:
        self._learner, self._speaker, self._listener, self._scenes = learner, speaker, listener, scenes
        sizes = learner.task.sizes
        uniform = rng.uniform((len(scenes.rounds), sizes.length, sizes.vocabulary, scenes.episodes))
        self._noise = uniform.clamp_(min=1e-20).log_().neg_().log_().neg_()

    def credit(self, progress: Progress) -> None:
        """Plays the episodes, since the temperature depends on `progress`."""
        learner, scenes, listener = self._learner, self._scenes, self._listener
        settings = learner.settings
        first, final = settings.temperature, settings.final_temperature or settings.temperature
        said, logits, self._temperature = self._speaker.say_softly(
            scenes.meanings.tile(scenes.repeats),
            self._noise,
            first * (final / first) ** progress.fraction,
            settings.straight_through,
        )
        queries = listener.hear_softly(self._through_channel(said))
        # [copies, steps, episodes]: the weight of each step being spoken, and of its being the last.
        spoken, last = torch.ones_like(said[:, :, 0]), torch.ones_like(said[:, :1, 0])
        if learner.task.has_end:
            goes_on = (1 - said[:, :, 0]).cumprod(1)
            spoken = torch.cat([last, goes_on[:, :-1]], 1)
            last = torch.cat([(spoken - goes_on)[:, :-1], spoken[:, -1:]], 1)
            self._cost = learner.task.speech_cost * goes_on.sum(1)
        else:
            self._cost = torch.zeros_like(last[:, 0])
        answers = [listener.answer_logits(each, scenes.candidates) for each in queries.split(1, dim=1)]
        right = scenes.right_answers
        self._belief = (last * torch.stack([_log_belief(each, right) for each in answers], 1)).sum(1)
        log_probs = logits.log_softmax(2)
        self._entropy = -((log_probs.exp() * log_probs).sum(2) * spoken.detach()).sum(1)
        guesses = torch.stack([each.detach().max(2).indices for each in answers], 1)
        ending = last.max(1).indices[:, None, None].expand(-1, 1, guesses.shape[2], -1)
        self.outcome = scenes.judge(said.detach().max(2).indices, guesses.gather(1, ending)[:, 0])

    def loss(self, epoch: int, progress: Progress) -> tuple[Tensor, dict[str, Tensor]]:
        learner = self._learner
        parts = {"belief_loss": -self._belief.mean(1), "entropy": self._entropy.mean(1)}
        cost = speech_ramp(progress, learner.speech.ramp_again) * self._cost.mean(1)
        loss = parts["belief_loss"] + cost - _entropy_weight(learner, progress) * parts["entropy"]
        return loss, parts | {"temperature": self._temperature.mean(1)}

    def _through_channel(self, said: Tensor) -> Tensor:
        noise = self._scenes.noise
        if (noise == NO_SYMBOL).all():
            return said
        replaced = one_hot(noise, said.shape[2])
        if self._learner.task.has_end:  # the end symbol keeps its weight
            replaced = torch.cat([said[:, :, :1], replaced[:, :, 1:] * (1 - said[:, :, :1])], 2)
        return torch.where(noise[:, :, None] == NO_SYMBOL, said, replaced)


def _log_belief(logits: Tensor, answers: Tensor) -> Tensor:
    """The log-probability of the `answers` [copies, parts, episodes], as a mean over their parts."""
    return logits.log_softmax(2).gather(2, answers[:, :, None])[:, :, 0].mean(1)


def _entropy_weight(learner: SignallingLearner, progress: Progress) -> float:
    return learner.speech.symbol_entropy * progress.fall(end=0.8)
