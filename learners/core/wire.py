"""The speech of a game that is played step by step: its way through the channels, and its record."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from learners.core.channels import Channel, channel_generator
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Task
from learners.core.objective import cost_of_length
from learners.core.policy import Assessment
from learners.core.randomness import BatchRNG
from learners.core.rollout import Rollout, Turn, by_step, turns

Lexicon = Mapping[int, Sequence[int]]  # a word for each of some kinds


class Wire(ABC):
    """Stands in for the vector environment `envs` during one episode in each of its worlds.

    `meanings` [kinds, attributes] are the value numbers of each kind. Given a lexicon for each run, speakers
    say its words in place of their own. They pay the `speech_cost` for each symbol but silence, which the
    worlds must not charge too. A subclass knows where its family of games keeps the symbols.
    """

    kinds: Tensor  # [rows]: what each row has to convey, or -1
    listeners: Tensor  # [rows]: the row that each addresses
    silence: int | None  # the symbol that says nothing. It follows a dictated word, or else symbol 0 does
    speech_steps: int | None = None  # the first steps of an episode, if all speech is in those

    def __init__(
        self,
        envs: Any,
        task: Task,
        meanings: np.ndarray,
        channels: Sequence[Channel] = (),
        lexicons: Sequence[Lexicon] = (),
        device: torch.device | str = "cpu",
        speech_cost: float = 0.0,
    ) -> None:
        self.speech_cost = speech_cost
        self.envs, self.task, self.channels, self.device = envs, task, channels, device
        self.num_envs, self._meanings, self._lexicons = envs.num_envs, meanings, lexicons
        self.dictated: dict[int, Sequence[Any]] = {}  # what a row says in place of its own symbols
        self._rewards, self._active = list[Any](), [np.ones(self.num_envs, bool)]

    def reset(self, seed: Any) -> tuple[Any, dict[str, Any]]:
        """`seed` is a number, or an array with one for each run."""
        return self.begin(self.envs.reset(seed=seed), np.atleast_1d(seed).tolist())._opening

    def begin(self, opening: tuple[Any, dict[str, Any]], seeds: Sequence[int]) -> Self:
        """Start from what a reset of the worlds returned, with a seed for each run's channel."""
        self._opening, seen = opening, torch.as_tensor(opening[0])
        self._generators = [channel_generator(seed, seen.device) for seed in seeds]
        self.kinds, listener_seats = map(self._tensor, self._read_roles(seen, opening[1]))
        rows = torch.arange(self.num_envs, device=self.device)
        self.listeners = rows - rows % self.task.agents + listener_seats
        for row, kind in enumerate(self.kinds.tolist() if self._lexicons else ()):
            if kind in (lexicon := self._lexicons[row * len(seeds) // self.num_envs]):
                self.dictated[row] = lexicon[kind]
        return self

    def step(self, actions: Any) -> tuple[Any, ...]:
        with torch.no_grad():
            result = _, rewards, terminated, truncated, infos = self._exchange(actions)
        self._rewards.append(rewards)
        self._active.append(self._active[-1] & ~(terminated | truncated))
        self._successes, self._last_observations = infos["success"], infos["final_obs"]
        return result

    def turns(
        self, players: JointPolicy, rng: BatchRNG | None = None, shows_memory: bool = False
    ) -> Iterator[Turn]:
        """Play the episodes that have begun; greedily if there is no `rng`."""
        return turns(self, players, self._opening, rng, shows_memory)

    def interaction(self) -> Interaction:
        """The episodes that were played. It has every row of the worlds, whether that speaks or not."""
        rows = torch.arange(self.num_envs, device=self.device)
        return Interaction(
            speaker=rows % self.task.agents,
            listener=self.listeners % self.task.agents,
            kinds=self.kinds,
            meanings=lambda: self._tensor(self._meanings)[self.kinds],
            sent=lambda: self.sent.clamp(min=0),
            spoken=lambda: self.sent != NO_SYMBOL,
            heard=self._heard,
            reward=self._returns,
            success=lambda: self._tensor(self._successes)[self.listeners],
        )

    def training_interaction(self) -> Interaction:
        """The `interaction` as losses and rewards get it."""
        return self.interaction().replace(
            answers=self._answers, right_answers=self.right_answers, length=self._lengths
        )

    @cached_property
    def active(self) -> Tensor:
        """[steps, rows]: whose episode had not ended before each step."""
        return self._tensor(np.stack(self._active[:-1]))

    @cached_property
    def rewards(self) -> Tensor:
        """[steps, rows]: the game's."""
        return by_step(self._rewards, self.device) * self.active

    @cached_property
    def costs(self) -> Tensor:
        """[rows]: what each pays for its speech."""
        return cost_of_length(self.training_interaction(), self.speech_cost)

    @cached_property
    def net_rewards(self) -> Tensor:
        """[steps, rows]: the game's rewards, less the cost of speech."""
        return self.rewards - self._charges() if self.speech_cost else self.rewards

    def charged(self, rollout: Rollout) -> Rollout:
        """The `rollout` of these episodes, with the cost of speech."""
        return replace(rollout, rewards=self.net_rewards) if self.speech_cost else rollout

    def dictated_symbols(self) -> Tensor:
        """[rows, length]: the dictated words with the silence after them, and -1 where none was said."""
        symbols = np.full(self.sent.shape, NO_SYMBOL)
        for row, word in self.dictated.items():
            symbols[row] = [*word, *[self.silence or 0] * symbols.shape[1]][: symbols.shape[1]]
        return self._tensor(symbols).where(self.sent != NO_SYMBOL, NO_SYMBOL)

    def as_dictated(self, rollout: Rollout) -> Rollout:
        """The `rollout` for speakers that are replayed on their own earlier symbols."""
        return rollout

    @property
    def first_speech(self) -> Tensor:
        """[rows]: the step in which each first spoke."""
        return torch.zeros_like(self.kinds)

    @cached_property
    def sent(self) -> Tensor:
        """[rows, length]: each row's symbols over the steps of its speech, and then -1."""
        return self._sent()

    @abstractmethod
    def logits(self, view: Assessment, rows: Tensor) -> Tensor:
        """[rows, length, vocabulary]: the symbol logits in a network's `view` of these `rows`."""

    @abstractmethod
    def answer_logits(self, view: Assessment, rows: Tensor) -> Tensor | None:
        """[rows, parts, choices]: the logits of what those `rows` last took a message to mean, if known."""

    @abstractmethod
    def right_answers(self) -> Tensor:
        """[rows, parts]: the choices that each row's listener should make."""

    @abstractmethod
    def extra_rewards(self, extra: Tensor) -> Tensor:
        """[steps, rows]: what everybody gains if each speaker's return grows by `extra` [rows]."""

    @abstractmethod
    def _read_roles(self, observations: Tensor, infos: dict[str, Any]) -> tuple[Any, Any]:
        """From a reset, the kind that each row has to convey, and the seat of its listener."""

    @abstractmethod
    def _exchange(self, actions: Any) -> tuple[Any, ...]:
        """Step the worlds, with what is said passing through the channels."""

    @abstractmethod
    def _answers(self) -> Tensor | None:
        """[rows, parts]: the last choices of each row's listener, if it makes any."""

    @abstractmethod
    def _sent(self) -> Tensor: ...

    @abstractmethod
    def _heard(self) -> Tensor:
        """[rows, length]: what each row's listener got of `sent`."""

    def _returns(self) -> Tensor:
        """[rows]: what each earned as a speaker, before any cost of speech."""
        return self.rewards.sum(0)

    def _charges(self) -> Tensor:
        """[steps, rows]: what everybody loses by the speakers' `costs`."""
        return self.extra_rewards(self.costs)

    @cached_property
    def _is_voiced(self) -> Tensor:
        """[rows, length]: where each said a symbol other than silence. A dictated word counts as said."""
        said = self.sent
        if self.dictated:
            dictated = self.dictated_symbols()
            said = said.where(dictated == NO_SYMBOL, dictated)
        return (said != NO_SYMBOL) & (said != self.silence)

    def _lengths(self) -> Tensor:
        return self._is_voiced.sum(1).float()

    def _spread(self, amounts: Tensor, rewards: Tensor) -> Tensor:
        """[steps, rows]: the `amounts` [rows], shared among the steps as the sizes of the `rewards` are.

        A row that was never rewarded gets all in its last step.
        """
        is_last = self.active & ~self._tensor(np.stack(self._active[1:]))
        sizes = rewards.abs().where(rewards.any(0), is_last)
        return amounts * (sizes / sizes.sum(0))

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)
