"""What the games that are played step by step share: the walking games, and any PettingZoo game."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from analysis.core.errors import InputError
from experiment.core.seeds import EVALUATION_SEED
from experiment.iterated.part_checks import check_stepwise
from experiment.iterated.scenario import ONE_SYMBOL, Agent, Draw, Scenario, Training, Word
from learners.core.channels import Channel
from learners.core.episode_trainer import EpisodeTrainer
from learners.core.learner import Learner
from learners.core.randomness import BatchRNG
from learners.core.wire import Lexicon, Wire
from scenarios.talk import Talk


class StepwiseScenario(Scenario):
    """Its worlds are a vector environment, and a `Wire` around them carries and records what is said."""

    speech_turns: int  # the most steps in which a speaker speaks
    stacks_seats = False  # whether an agent's networks train as one stack, which a batch of seeds rules out

    @abstractmethod
    def vectorise(
        self,
        kinds: Sequence[Any],
        worlds: int,
        workers: int = 0,
        device: Any = "cpu",
        generation: int | None = None,
    ) -> VectorEnv:
        """So many `worlds` for each run, in which only that run's `kinds` are talked about."""

    @abstractmethod
    def wire(self, envs: Any, lexicons: Sequence[Lexicon] = (), device: Any = "cpu") -> Wire:
        """A wire with this game's channels, for one episode in each world of `envs`."""

    @abstractmethod
    def _scoring_episodes(self, count: int, draw: Draw) -> Iterator[tuple[Any, range]]:
        """`count` episodes to score, some at a time: a wire on which those have begun, and their numbers."""

    @abstractmethod
    def _utterances(self, agent: Agent) -> list[list[Word]]:
        """For every kind, the first speaker's greedy words in several scenes."""

    @abstractmethod
    def _beliefs(self, agent: Agent, words: Sequence[Word], channels: Sequence[Channel]) -> np.ndarray | None:
        """Log-probabilities [words, all kinds] of what the `words` mean, after the `channels`."""

    @contextmanager
    def trainer(self, learner: Learner, training: Training) -> Iterator[EpisodeTrainer]:
        # A target KL stops each network alone, and a score's own training keeps its order of random draws.
        stacks = self.stacks_seats and training.generation and not learner.ppo.target_kl
        rates = training.rate_shares if stacks else ()
        players = self.seats.players(training.agents, training.seating, training.as_one, rates)
        worlds = len(training.seating), training.workers, players.device, training.generation
        with closing(self.vectorise(training.kinds, *worlds)) as envs:
            make_wire = partial(self.wire, envs, device=players.device)
            how = players, training.rate_shares, training.objective
            yield EpisodeTrainer(learner, *how, envs, make_wire if self.talk else None)

    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        """Each kind's most frequent word in several scenes, padded with silence if the game has any."""
        words = [Counter(tries).most_common(1)[0][0] for tries in self._utterances(agent)]
        if (silence := self._talk.silence) is not None:
            places = (place for word in words for place, symbol in enumerate(word, 1) if symbol != silence)
            longest = max(places, default=0)
            words = [(*word, *[silence] * longest)[:longest] for word in words]
        return [words[kind] for kind in kinds]

    def word_probabilities(self, agent: Agent, kinds: Sequence[int]) -> np.ndarray:
        """The mean over several scenes."""
        talk = self._talk
        if self.turns or self._has_real_symbols or self.speech_turns * len(self.task.symbols) > 1:
            raise InputError(f"{ONE_SYMBOL} Sample its messages in their place.")
        found = np.zeros((len(kinds), talk.vocabulary))
        for total, kind in zip(found, kinds, strict=True):
            for wire, numbers in self._scoring_episodes(max(2, self.scenes_per_word), Draw(targets=(kind,))):
                turns = wire.turns(self.seats.players([[agent]], self.seats.alone(len(numbers))))
                logits = torch.stack([turn.logits[self.task.symbols[0]].cpu() for turn in turns])
                rows = (wire.kinds == kind).nonzero()[:, 0]
                total += logits[wire.first_speech[rows], rows].double().softmax(1).sum(0).numpy()
        return found / found.sum(1, keepdims=True)

    def listen(self, agent: Agent, words: Sequence[Word], kinds: Any) -> np.ndarray | None:
        beliefs = self._beliefs(agent, words, ())
        return None if beliefs is None else beliefs[:, kinds]

    def decode(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        beliefs = self._beliefs(agent, words, self.channels)
        return None if beliefs is None else beliefs.argmax(1)

    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        kinds, points = [], []
        for wire, numbers in self._scoring_episodes(self.measured, Draw()):
            players, last = self.seats.players([[agent]], self.seats.alone(len(numbers))), np.zeros(1)
            rng = BatchRNG([EVALUATION_SEED + numbers[0]], players.device)
            for turn in wire.turns(players, rng, shows_memory=True):
                if (features := players.features(turn.memory)) is None:
                    return None
                last = np.where(turn.active[:, None], features.detach().cpu().numpy(), last)
            speakers = wire.listeners.argsort(stable=True)
            speakers = speakers[wire.kinds[speakers] >= 0]
            kinds.append(wire.kinds[speakers].numpy())
            points.append(last[wire.listeners[speakers].numpy()])
        return np.concatenate(kinds), np.concatenate(points)

    def check_words(self, lexicon: Lexicon) -> None:
        talk = self._talk
        if self.turns and not all(turn.knows_meaning for turn in self.turns):
            raise InputError(
                "Words cannot be taught in a dialogue, where a reply depends on its question. "
                "Give lineage.teach an agent as the teacher."
            )
        if self._has_real_symbols:
            raise InputError(
                "Words can be taught only in a game whose symbols are discrete. These are real numbers."
            )
        sizes = max(map(talk.vocabularies, talk.symbols), key=len) * self.speech_turns
        is_fixed = talk.silence is None and talk.steps is not None
        for kind, word in lexicon.items():
            subject = f"The word {tuple(word)} for {talk.kinds.name(kind)}"
            if len(word) > len(sizes) or (is_fixed and len(word) < len(sizes)):
                raise InputError(
                    f"{subject} has {len(word)} symbols, but words in this game have "
                    f"{'exactly' if is_fixed else 'at most'} {len(sizes)}. Give one that fits."
                )
            for symbol, size in zip(word, sizes, strict=False):
                if not 0 <= symbol < size:
                    raise InputError(f"{subject} has the symbol {symbol}. Use symbols from 0 to {size - 1}.")

    def _check_parts(self) -> None:
        """Refuses the user's parts that cannot work here. A subclass calls it once it knows its talk."""
        if self.talk is None:
            return  # the settings refuse them all
        for name in "channel", "losses":
            if getattr(self.settings.parts, name) and self._has_real_symbols:
                raise InputError(
                    f"--{name} needs discrete symbols, but this game's are real numbers. Choose discrete "
                    f"actions, or leave --{name} out."
                )
        for channel in self.channels if self.channels and self.speech_turns > 1 else ():
            per_turn = max(len(self._talk.vocabularies(seat)) for seat in self._talk.symbols)
            check_stepwise(channel, per_turn * self.speech_turns, self._talk.vocabulary)

    def _sampling(
        self, agents: Sequence[Agent], sampled: bool, seed: int = EVALUATION_SEED
    ) -> BatchRNG | None:
        """The random numbers of play outside training, unless it is greedy."""
        return BatchRNG([seed], next(agents[0].parameters()).device) if sampled else None

    @property
    def _has_real_symbols(self) -> bool:
        return any(map(self._talk.is_continuous, self._talk.symbols))

    @property
    def _talk(self) -> Talk:
        assert self.talk is not None
        return self.talk
