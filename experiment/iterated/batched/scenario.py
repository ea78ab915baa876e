"""A game that is one function over a batch, such as the signalling game, as a scenario."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.settings import Values
from experiment.iterated.batched.learner import describe_game, make_learner
from experiment.iterated.batched.listening import Listening
from experiment.iterated.batched.rules import rules_of
from experiment.iterated.batched.splits import ReferentSplits, SampledSplits, group_referents
from experiment.iterated.interventions import Trials
from experiment.iterated.scenario import BRIEF_STEPS, Agent, Draw, Scenario, Training, Word
from experiment.iterated.settings import Settings
from experiment.iterated.splits import NeverSeen, Splits
from learners.batched.crowd import Crowd
from learners.batched.exchanges import Deal, Exchange
from learners.batched.pair import BatchedTask
from learners.batched.trainer import BatchedTrainer
from learners.core.channels import (
    Channel,
    force,
    noise,
    one_hot,
    scramble,
)
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.learner import Learner
from learners.core.randomness import BatchRNG, isolated
from learners.core.wire import Lexicon
from learners.language.choices import Choices
from scenarios.batched.drawing import draw_episode
from scenarios.batched.game import END, RULES, BatchedGame
from scenarios.batched.players import Table
from scenarios.batched.pools import Pool, as_pool
from scenarios.batched.scenes import Scenes
from scenarios.batched.script import rehearse
from scenarios.signalling.env import SignallingEnv
from scenarios.signalling.game import CentredGame, Game
from scenarios.talk import Talk

_AT_ONCE = 1000  # episodes or words
_SCORED = ("kinds", "meanings", "speaker", "listener", "sent", "spoken", "heard", "success")
_DESCRIBED = sorted({*RULES} - {"attributes", "referents", "task"})
_STEP_FRAMES, _ANSWER_FRAMES = 3, 12  # for which each is shown


class BatchedScenario(Scenario):
    task: BatchedTask
    talk: Talk

    @staticmethod
    def takes(env: Any, settings: Settings) -> bool:
        learner = settings.network.learner
        return type(env) is SignallingEnv and learner != "recurrent" and ":" not in learner

    def __init__(self, settings: Settings, env: SignallingEnv | BatchedGame) -> None:
        super().__init__(settings)
        game = env if isinstance(env, BatchedGame) else env.game
        if game.has_vectors and settings.lineage.before_format_3:
            game = CentredGame(**{rule: getattr(game, rule) for rule in RULES})
        self.game, self.referents, self.script = game, game.referents, rehearse(game)
        self.name, self.rules, self._kinds = game.name, rules_of(game), game.kinds
        self.talk, self.task = describe_game(game, self.script, settings.exchange.repeats)
        if game.candidates:
            self.has_hard_draws, self.lacking_scores = True, frozenset({"normalised_return"})
        self.fewest_kinds, self.repeats = game.candidates or 1, settings.exchange.repeats
        self.guess = game.guess
        self.batches = not game.has_vectors  # each run standardises vectors without its own never-seen ones

    @property
    def facts(self) -> Values:
        referents = self.referents
        return super().facts | {
            "game": "batched",
            "referents": referents is not None,
            "labels": bool(referents and referents.attributes),
            "vectors": self.game.has_vectors,
            "images": bool(referents and referents.pictures is not None),
        }

    @property
    def size(self) -> Values:
        kinds, members = self._kinds, self.settings.members.population
        return {"kinds": len(kinds), "attribute_count": len(kinds.attributes), "members": members}

    def make_learner(self) -> Learner:
        return make_learner(self.settings, self.task, self.script)

    def split(self, per_generation: int | None, never_seen: NeverSeen, seed: int) -> Splits:
        counts, referents = (per_generation, never_seen, seed, self.fewest_kinds), self.referents
        chain = self.settings.lineage
        splits: Splits
        if referents is not None:
            grouping = group_referents(self.game, self.settings)
            splits = ReferentSplits(referents, grouping, *counts, chain.cover_values, chain.before_format_3)
            referents.standardise(without=splits.never_seen)
        elif self.listing.is_sampled:
            splits = SampledSplits(self._kinds, *counts, chain.cover_values and not chain.before_format_3)
        else:
            splits = Splits(self._kinds, *counts, chain.cover_values)
        self.listing.include(splits.never_seen)
        return splits

    def chance(self, train_kinds: Collection[int]) -> float | None:
        return self.game.chance_on(train_kinds)

    def frequencies(self) -> np.ndarray | None:
        if not (self.game.power_law and self.game.variable_length):
            return None
        return (np.array(self.listing.kinds) + 1.0) ** -self.game.power_law

    def describe(self) -> Values:
        # A stored word stops before its end symbol, so it holds no silence.
        found, game = {**(super().describe() or {}), "silence": None}, self.game
        if not isinstance(game, Game):  # not the signalling game, whose rules are among the settings
            found["rules"] = {rule: np.asarray(getattr(game, rule)).item() for rule in _DESCRIBED}
            found["speaks_at_once"] = self.script.speaks_at_once
        if not self.listing.is_sampled and game.referents is None:
            return found
        listed: Values = {
            "count": len(self._kinds),
            "numbers": self.listing.kinds,
            "values": self.listing.values,
        }
        if game.has_vectors:
            listed["names"] = list(map(self._kinds.name, self.listing.kinds))
        if not self._kinds.attributes:
            found["attributes"] = [{"name": "referent", "values": listed["names"]}]
        return found | {"kinds": listed}

    @contextmanager
    def trainer(self, learner: Any, training: Training) -> Iterator[BatchedTrainer]:
        hard = False if training.generation == 1 and self.settings.lineage.random_start else None
        pools = list(map(self._pool, training.kinds))

        def deal(run: int, seed: Sequence[int], count: int, repeats: int) -> Deal:
            in_turn = training.shows_each_kind and len(pools[run]) <= count
            targets = np.resize(pools[run].listed, count) if in_turn else None
            scenes = Scenes(self.game, seed, count, pools[run], targets, hard, repeats)
            return self._deal(scenes, hash(tuple(seed)) % 2**63, players.device, is_training)

        players = self.seats.players(training.agents, training.seating, training.as_one)
        is_training = any(training.rate_shares)  # and not a lesson, which may be about fewer kinds
        with isolated():
            yield BatchedTrainer(learner, players, training.rate_shares, training.objective, deal)

    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        parts = []
        for number, seats in enumerate(seating.tensor_split(-(-len(seating) // _AT_ONCE))):
            scenes = self._scenes(draw, EVALUATION_SEED + number, len(seats))
            exchange = self._exchange(agents, seats, scenes, number, sampled, scrambling is not None)
            parts.append(self._record(exchange, scenes))
        return Interaction.joined(parts).replace(episode=torch.arange(len(seating)))

    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        parts = (np.array(kinds[start : start + _AT_ONCE]) for start in range(0, len(kinds), _AT_ONCE))
        words = (word for part in parts for word in self._words(agent, part).tolist())
        return [tuple(filter(NO_SYMBOL.__ne__, word) if NO_SYMBOL in word else word) for word in words]

    def check_words(self, lexicon: Lexicon) -> None:
        game, moves = self.game, self.script.moves
        if sum(bool(move.to) for move in moves) > 1 or not all(move.to or move.has_answer for move in moves):
            raise InputError(
                "Words can be taught only in a game with one message, in which every choose has an answer. "
                "Give lineage.teach an agent as the teacher."
            )
        for kind, word in lexicon.items():
            subject = f"The word {word} for {self._kinds.name(kind)}"
            if game.variable_length and END in word:
                raise InputError(f"{subject} has the symbol {END}, which ends a word. Use symbols from 1.")
            if not game.variable_length and len(word) != game.length:
                raise InputError(f"{subject} has {len(word)} symbols, but a word here has {game.length}.")

    def listen(self, agent: Agent, words: Sequence[Word], kinds: Any) -> np.ndarray | None:
        if not self.script.is_one_shot:
            return None
        listening = self._listening(agent)
        return log_softmax(listening.logits(listening.as_sent(words), kinds), axis=1)

    def decode(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        return self._listening(agent).decode(words) if self.script.is_one_shot else None

    def identify(self, kinds: np.ndarray) -> np.ndarray:
        referents = self.referents
        return kinds if referents is None or self.game.candidates else referents.labels[kinds]

    @torch.no_grad()
    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """The first symbol is forced, and the rest of the word is kept."""
        game, count = self.game, max(2, self.measured // 5)
        if not self.script.is_one_shot or (self.listing.is_sampled and not game.candidates):
            return None
        scenes = self._scenes(Draw(), EVALUATION_SEED, count)
        message: Any = self._first_message(agent, scenes.targets)
        first = Trials.of(message.logits[0, 0].T.cpu().double().softmax(1).numpy())
        listening, words = (
            self._listening(agent),
            torch.as_tensor(message.chosen[0].T.repeat(first.own.shape[1], 0), device=_device(agent)),
        )
        forced = torch.full_like(words, NO_SYMBOL)
        forced[:, 0] = torch.tensor(first.symbols.ravel())
        heard = listening.arriving(one_hot(words, game.vocabulary), force(forced)).chunk(count)
        answers = np.unique(self.identify(np.array(self.listing.kinds)))
        among = scenes.candidates if game.candidates else [answers] * count
        logits = np.stack(list(map(listening.logits, heard, among)))
        return first, torch.as_tensor(logits).double().softmax(2).numpy()

    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        if not self.script.is_one_shot or (listening := self._listening(agent)).listener.sees_candidates:
            return None
        kinds = np.random.default_rng(EVALUATION_SEED).choice(self.listing.kinds, self.measured)
        return kinds, listening.outputs(
            listening.arriving(listening.as_sent(self.speak(agent, kinds.tolist())))
        )

    def frames(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        seeds: range,
        sampled: bool = False,
        brief: bool = False,
    ) -> Iterator[np.ndarray]:
        for seed in seeds:
            scenes = self._scenes(draw, seed, 1)
            played = self._record(self._exchange(agents, seating, scenes, seed, sampled), scenes)
            said, heard = played.sent.where(played.spoken, NO_SYMBOL)[0].numpy(), played.heard[0].numpy()
            spoken = range(int(played.spoken.sum()) + 1)
            for steps in evenly_spaced(spoken, BRIEF_STEPS) if brief else spoken:
                yield from [draw_episode(scenes, said[:steps], heard[:steps])] * _STEP_FRAMES
            answer = played.columns["answer"][0].numpy()
            yield from [draw_episode(scenes, said, heard, answer, bool(played.success))] * _ANSWER_FRAMES

    def picture(self, kind: int) -> np.ndarray | None:
        referents = self.referents
        return None if referents is None or referents.pictures is None else referents.pictures[kind]

    def _pool(self, kinds: Collection[int] | None) -> Pool:
        return as_pool(kinds, len(self._kinds))

    def _scenes(self, draw: Draw, seed: int, count: int) -> Scenes:
        targets = None if draw.targets is None else self._pool(draw.targets)
        return Scenes(self.game, seed, count, self._pool(draw.only), targets, draw.hard)

    def _deal(
        self,
        scenes: Scenes,
        seed: int,
        device: torch.device,
        is_training: bool = False,
        scrambled: bool = False,
    ) -> Deal:
        channels: list[Channel] = [scramble] * scrambled
        if self.game.channel_noise:
            channels.append(noise(scenes.draw_noise, keeps_end=self.game.variable_length))
        table = Table(scenes, self.script.moves, keeps_to_kinds=is_training)
        return Deal(table, [*channels, *self.channels], seed, device)

    @torch.no_grad()
    def _exchange(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        scenes: Scenes,
        seed: int = EVALUATION_SEED,
        sampled: bool = False,
        scrambled: bool = False,
    ) -> Exchange:
        device = _device(agents[0])
        seats = [
            Crowd(
                [(agent[seat % len(agent)], [number]) for number, agent in enumerate(agents)],
                players.to(device),
            )
            for seat, players in enumerate(seating.T)
        ]
        rng = BatchRNG([EVALUATION_SEED], device) if sampled else None
        deal = self._deal(scenes, seed, device, scrambled=scrambled)
        with isolated(seed):  # so that a game that draws from np.random has a baseline in the same episodes
            return Exchange(self.task, seats, [deal], device, rng)

    def _record(self, exchange: Exchange, scenes: Scenes) -> Interaction:
        """What scores and transcripts read of an `exchange`, on the CPU."""
        played = exchange.interaction(exchange.turns)
        reward = exchange.outcomes[0].rewards[self.script.roles[0]]
        reward = torch.as_tensor(reward) - self.game.speech_cost * played.length.cpu().double()
        answers = [turn.choices.chosen[0].T for turn in exchange.turns if not turn.move.to]
        return Interaction(
            **{name: getattr(played, name).cpu() for name in _SCORED},
            reward=reward,
            last_reward=reward,
            end_symbol=played.end_symbol,
            columns={"answer": np.hstack(answers)}
            | ({"candidates": scenes.candidates} if self.game.candidates else {}),
        )

    def _words(self, agent: Agent, kinds: np.ndarray) -> Tensor:
        """[kinds, length], with -1 after each word."""
        if self.script.speaks_at_once:
            said = torch.from_numpy(self._first_message(agent, kinds).chosen[0].T)
            return said.where(((said == END) & self.game.variable_length).cumsum(1) == 0, NO_SYMBOL)
        # Each kind has its own batch, so that all get the same draws, such as the question that is asked.
        words = []
        for targets in np.stack([kinds, kinds], 1):  # of one episode, a game's squeeze() would drop the axis
            scenes = Scenes(self.game, EVALUATION_SEED, 2, self._pool(None), targets, hard=False)
            words.append(self._record(self._exchange([agent], self.seats.alone(2), scenes), scenes).words[0])
        return torch.stack(words)

    @torch.no_grad()
    def _first_message(self, agent: Agent, kinds: np.ndarray) -> Choices:
        """Greedy, from a speaker that sees only the target."""
        pair: Any = agent[0]
        move = next(move for move in self.script.moves if move.role == self.script.roles[0] and move.to)
        features = torch.as_tensor(self._kinds.features_of(kinds).T[None, None], device=_device(agent))
        return pair.say(move, features.contiguous(), None)

    def _listening(self, agent: Agent) -> Listening:
        listener: Any = agent[1 % len(agent)].listener
        return Listening(listener, self.game, self.channels)


def _device(agent: Agent) -> torch.device:
    return next(agent.parameters()).device
